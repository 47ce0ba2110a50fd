//go:build kind

package kind_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/kind"
	"github.com/tenure/tenure/e2e/harness/traces"
)

// A fixture is one test's view of the shared cluster, with an admin's client.
type fixture struct {
	*testing.T
	*harness.Scope
	client.WithWatch
}

// newFixture returns a fixture that saves the cluster's logs, events and spans if the test fails.
func newFixture(t *testing.T) *fixture {
	t.Cleanup(func() {
		if t.Failed() && suite.Err() == nil {
			save(t.Name(), repeat(t), t.Logf)
		}
	})
	return newSubtestFixture(t)
}

// newSubtestFixture is for a subtest, whose parent does the saving.
func newSubtestFixture(t *testing.T) *fixture {
	s := harness.NewScope(t, 15*time.Minute)
	s.PollInterval = 200 * time.Millisecond
	stop := context.AfterFunc(suite, func() { s.Abort(context.Cause(suite)) })
	s.Defer(func() { stop() })
	return &fixture{t, s, cluster.Client}
}

func repeat(t *testing.T) string { return "make e2e TESTFLAGS='-run " + t.Name() + " -keep'" }

func save(name, command string, logf func(string, ...any)) {
	ctx := context.WithoutCancel(suite)
	spans, _ := collected(ctx) // The collector may not be running yet.
	dir, err := cluster.Save(ctx, name, spans)
	if err != nil {
		logf("some diagnostics were not saved: %v", err)
	}
	logf("pod logs, events and spans are in %s\nrepeat it with: %s", dir, command)
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: kind.Namespace, Name: name}
}

// change patches a workload, and waits for its rollout.
func (f *fixture) change(workload client.Object, patch string) {
	f.Must(f.Patch(f.Ctx, workload, client.RawPatch(types.JSONPatchType, []byte(patch))))
	f.Must(cluster.AwaitRollout(f.Ctx, workload))
}

func (f *fixture) scale(name string, replicas int) {
	f.change(&appsv1.StatefulSet{ObjectMeta: named(name)}, fmt.Sprintf(`[{"op":"replace","path":"/spec/replicas","value":%d}]`, replicas))
}

// tenure runs the CLI on the host, with the settings that the demo gives its user.
func (f *fixture) tenure(args ...string) []byte {
	var progress strings.Builder
	cmd := exec.CommandContext(f.Ctx, filepath.Join(cluster.Checkout, "bin", "tenure"), args...) //nolint:gosec // The test's own arguments.
	cmd.Env, cmd.Stderr = slices.Concat(os.Environ(), access.Env), &progress
	output, err := cmd.Output()
	f.Require(err == nil, "tenure %q: %v\n%s", args, err, &progress)
	return output
}

// ask runs a command of the CLI, and decodes its JSON output.
func ask[Answer any](f *fixture, args ...string) (answer Answer) {
	f.Must(json.Unmarshal(f.tenure(append(args, "-o", "json")...), &answer))
	return answer
}

// awaitSpan waits until the platform has sent a span that matches.
func (f *fixture) awaitSpan(what string, match func(traces.Spans, traces.Span) bool) {
	f.Until("the collector has "+what, func() bool {
		all, err := collected(f.Ctx)
		f.Must(err)
		return slices.ContainsFunc(all, func(s traces.Span) bool { return match(all, s) })
	})
}
