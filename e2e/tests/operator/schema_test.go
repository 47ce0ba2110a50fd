package operator_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/operators/api/v1alpha1"
)

func (f *fixture) read(path string) string {
	text, err := os.ReadFile(path) //nolint:gosec // A sample.
	f.Must(err)
	return string(text)
}

// try creates a manifest as a dry run, and decodes the result.
func (f *fixture) try(manifest string, opts ...client.CreateOption) error {
	u := &unstructured.Unstructured{}
	f.Must(yaml.Unmarshal([]byte(manifest), u))
	u.SetNamespace(f.Namespace)
	if err := f.Create(f.Ctx, u, append(opts, client.DryRunAll)...); err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &v1alpha1.DisaggregatedSet{})
}

const samplePath = "../../../deploy/samples/disaggregatedset.yaml"

func TestManifestsOfTheLWSProjectMoveOver(t *testing.T) {
	f := newFixture(t)
	dir, err := exec.CommandContext(f.Ctx, "go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/lws").Output()
	f.Must(err)
	samples, _ := filepath.Glob(strings.TrimSpace(string(dir)) + "/config/samples/disaggregatedset_*.yaml")
	if len(samples) == 0 {
		t.Fatal("sigs.k8s.io/lws has no samples")
	}
	for _, path := range samples {
		manifest := strings.Replace(f.read(path), "disaggregatedset.x-k8s.io/v1", v1alpha1.GroupVersion.String(), 1)
		if err := f.try(manifest, client.FieldValidation("Strict")); err != nil {
			t.Errorf("%s: %v", filepath.Base(path), err)
		}
	}
}

func TestSchemaRefusesWhatCannotWork(t *testing.T) {
	f := newFixture(t)
	sample := f.read(samplePath)
	const limits, decode = "maxSurge: 1\n            maxUnavailable: 0", "- name: decode"
	for _, tc := range []struct{ from, to, want string }{
		{"name: decode", "name: prefill", "Duplicate value"},
		{"name: decode", "name: prefill-prv", "their Services would collide"},
		{"name: decode", "name: De_code", "should match"},
		{"name: llm", "name: llm.v2", "no dots"},
		{"name: llm", "name: 7b", "start with a letter"},
		{"name: llm", "name: " + strings.Repeat("x", 31), ""}, // 52 characters with "-0-REVISION-prefill-1"
		{"name: llm", "name: " + strings.Repeat("x", 32), "too long together"},
		{"name: llm\nspec:\n  slices: 1", "name: " + strings.Repeat("x", 31) + "\nspec:\n  slices: 11", "too long together"},
		{"slices: 1", "slices: 0", "greater than or equal to 1"},
		{"replicas: 1", "replicas: 0", "zero for all roles or for none"},
		{"size: 2", "size: 0", "size must be at least 1"},
		{limits, "maxUnavailable: 0", "no update could begin"},
		{limits, "maxUnavailable: 49%", "no update could begin"},
		{limits, "maxUnavailable: 50%", ""},
		{limits, "maxSurge: 0%\n            maxUnavailable: 0%", "no update could begin"},
		{limits, "maxSurge: 1%\n            maxUnavailable: 0", ""},
		{limits, "maxSurge: -1", "must be a number from 0"},
		{limits, "maxSurge: 101%", "must be a number from 0"},
		{limits, `maxUnavailable: "1"`, "must be a number from 0"},
		{limits, "partition: 1", "partition is not supported"},
		{limits, "partition: 0", ""},
		{decode, decode + "\n      scaling: {mode: External}", "only the mode Static"},
		{decode, decode + "\n      scaling: {mode: Static}", ""},
		{decode, decode + "\n      metadata: {finalizers: [a]}", "only labels and annotations"},
		{"slices: 1", "placementPolicy: {type: ExclusiveSlice, topology: zone}", "placement policies are not supported"},
		{"slices: 1", "placementPolicy: {type: None}", ""},
	} {
		err := f.try(strings.Replace(sample, tc.from, tc.to, 1))
		if !strings.Contains(sample, tc.from) || (err == nil) != (tc.want == "") || (err != nil && !strings.Contains(err.Error(), tc.want)) {
			t.Errorf("%q: got %v, want %q", tc.to, err, tc.want)
		}
	}
}
