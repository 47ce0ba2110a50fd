//go:build kind

package onkind_test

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

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/kind"
	"github.com/tenure/tenure/e2e/traces"
)

type fixture struct {
	*testing.T
	client.WithWatch
	ctx context.Context
}

func newFixture(t *testing.T) *fixture {
	ctx, cancel := context.WithCancel(suite)
	t.Cleanup(cancel)
	t.Cleanup(func() {
		if t.Failed() && suite.Err() == nil {
			save(t.Name(), repeat(t), t.Logf)
		}
	})
	return &fixture{t, cluster.Client, ctx}
}

func repeat(t *testing.T) string { return "make e2e TESTFLAGS='-run " + t.Name() + " -keep'" }

func save(name, command string, logf func(string, ...any)) {
	ctx := context.WithoutCancel(suite)
	spans, _ := collected(ctx) // It may not run yet.
	dir, err := cluster.Save(ctx, name, spans)
	if err != nil {
		logf("not all was saved: %v", err)
	}
	logf("pod logs, events and spans are in %s\nrepeat it with: %s", dir, command)
}

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) until(what string, cond func() bool) {
	f.Helper()
	f.ok(kind.Until(f.ctx, what, func() (bool, error) { return cond(), nil }))
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: kind.Namespace, Name: name}
}

// change patches a workload, and waits for its rollout.
func (f *fixture) change(workload client.Object, patch string) {
	f.Helper()
	f.ok(f.Patch(f.ctx, workload, client.RawPatch(types.JSONPatchType, []byte(patch))))
	f.ok(cluster.AwaitRollout(f.ctx, workload))
}

func (f *fixture) scale(name string, replicas int) {
	f.Helper()
	f.change(&appsv1.StatefulSet{ObjectMeta: named(name)}, fmt.Sprintf(`[{"op":"replace","path":"/spec/replicas","value":%d}]`, replicas))
}

// tenure runs the CLI on the host, with the settings that the demo gives its user.
func (f *fixture) tenure(args ...string) []byte {
	f.Helper()
	var progress strings.Builder
	cmd := exec.CommandContext(f.ctx, filepath.Join(cluster.Checkout, "bin", "tenure"), args...) //nolint:gosec // The test's own arguments.
	cmd.Env, cmd.Stderr = slices.Concat(os.Environ(), access.Env), &progress
	output, err := cmd.Output()
	if err != nil {
		f.Fatalf("tenure %q: %v\n%s", args, err, &progress)
	}
	return output
}

func ask[Answer any](f *fixture, args ...string) (answer Answer) {
	f.Helper()
	f.ok(json.Unmarshal(f.tenure(append(args, "-o", "json")...), &answer))
	return answer
}

// awaitSpan waits until the platform has sent one that matches.
func (f *fixture) awaitSpan(what string, match func(traces.Spans, traces.Span) bool) {
	f.Helper()
	f.until("the collector has "+what, func() bool {
		all, err := collected(f.ctx)
		f.ok(err)
		return slices.ContainsFunc(all, func(s traces.Span) bool { return match(all, s) })
	})
}
