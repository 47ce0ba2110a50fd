//go:build kind

package onkind_test

import (
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/kind"
	"github.com/tenure/tenure/e2e/pods"
	"github.com/tenure/tenure/e2e/traces"
)

func (f *fixture) log(pod string) string {
	f.Helper()
	log, err := cluster.Kube.CoreV1().Pods(kind.Namespace).GetLogs(pod, &corev1.PodLogOptions{}).DoRaw(f.ctx)
	f.ok(err)
	return string(log)
}

func TestPlatformComesUpWithoutACrashOrAMissingRight(t *testing.T) {
	f := newFixture(t)
	var all corev1.PodList
	f.ok(f.List(f.ctx, &all, client.InNamespace(kind.Namespace)))
	for _, pod := range all.Items {
		for _, container := range pod.Status.ContainerStatuses {
			if container.RestartCount > 0 || strings.Contains(f.log(pod.Name), "is forbidden") {
				t.Errorf("%s restarted %d times, and logged:\n%s", pod.Name, container.RestartCount, f.log(pod.Name))
			}
		}
	}
}

func TestEachBaseAppliesByItself(t *testing.T) {
	f := newFixture(t)
	bases, err := os.ReadDir(cluster.Checkout + "/deploy")
	f.ok(err)
	for _, base := range bases {
		if base.IsDir() && !slices.Contains([]string{"overlays", "kind", "prometheus"}, base.Name()) {
			objects, err := cluster.Render(base.Name())
			f.ok(err)
			f.ok(cluster.Apply(f.ctx, objects, client.DryRunAll))
		}
	}
}

func TestCLIWorksFromTheHostAndItsTraceReachesTheService(t *testing.T) {
	f := newFixture(t)
	f.awaitVoters(3)
	for _, command := range [][2]string{
		{"status", `scheduling-1\.scheduling`}, {"ts get", `\d{18}`}, {"stores", `(?s)(\bup\b.*){6}`}, {"leases -n tenure", `workload +workload-`},
	} {
		f.until(fmt.Sprintf("tenure %s shows %s", command[0], command[1]), func() bool {
			return regexp.MustCompile(command[1]).Match(f.tenure(strings.Fields(command[0])...))
		})
	}

	host := traces.Start(t)
	next := ask[struct{ Name string }](f, "transfer", "tso")
	f.awaitSpan("the handover under the command", func(all traces.Spans, s traces.Span) bool {
		const call = " > tenure.host.v1.HostService/Handover"
		return s.Service == "tso" && slices.Concat(all, host.Spans()).Path(s) == "tenure transfer"+call+call
	})
	if again := ask[struct{ Name string }](f, "transfer", "tso"); again.Name == next.Name {
		t.Errorf("%s handed over to itself", next.Name)
	}
}

func TestRollingRestartOfTSOFailsNoCallAndNeverStepsBack(t *testing.T) {
	f := newFixture(t)
	load, err := pods.Start(f.ctx, cluster.Kube, pods.New(kind.Namespace, "load", "tenure-demo", "load", "tso:3379", "--duration=10m"))
	f.ok(err)
	var log strings.Builder
	followed := make(chan struct{})
	go func() {
		defer close(followed)
		_, _ = load.Follow(f.ctx, &log) // The status goes with the pod, but the log has the verdict.
	}()
	// It prints a line whenever every caller has been served again.
	awaitService := func() {
		lines := strings.Count(f.log(load.Name), " a second")
		f.until("the callers are served", func() bool { return strings.Count(f.log(load.Name), " a second") > lines+1 })
	}

	awaitService()
	began := time.Now()
	f.restart("tso")
	awaitService()
	f.ok(load.Delete(f.ctx))
	<-followed
	if t.Log(log.String()); !strings.Contains(log.String(), " timestamps: 0 repeated, 0 out of order, 0 calls failed") {
		t.Error("the callers did not find all in order")
	}

	// A term is exported when it ends, so end the last.
	f.tenure("transfer", "tso")
	f.awaitSpan("a term that links to one which a shutdown ended", func(all traces.Spans, s traces.Span) bool {
		return s.Service == "tso" && s.Name == "election.term" && s.Start.After(began) && len(s.Links) == 1 && all.ByID(s.Links[0]).Facts["cause"] == "shutdown"
	})
}

func TestEtcdIsUpdatedOneMemberAtATime(t *testing.T) {
	f := newFixture(t)
	before := f.awaitVoters(3)
	changes, err := f.Watch(f.ctx, &corev1.PodList{}, client.InNamespace(kind.Namespace), client.MatchingLabels{"app.kubernetes.io/name": "etcd"})
	f.ok(err)
	replaced := map[string]bool{}
	var watching sync.WaitGroup
	watching.Go(func() {
		down := map[string]bool{} // from a pod's deletion until its successor is ready
		for change := range changes.ResultChan() {
			switch pod, ok := change.Object.(*corev1.Pod); {
			case !ok:
			case pod.DeletionTimestamp != nil:
				if down[pod.Name], replaced[pod.Name] = true, true; len(down) > 1 {
					t.Errorf("these members were down at once: %v", down)
				}
			case slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
				return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
			}):
				delete(down, pod.Name)
			}
		}
	})
	stop := func() { changes.Stop(); watching.Wait() }
	defer stop()

	f.restart("etcd")
	after := f.awaitVoters(3)
	if stop(); len(replaced) != 3 || !maps.Equal(after, before) {
		t.Errorf("the pods %v were replaced; the members were %v, and are %v", replaced, before, after)
	}
	f.tenure("ts", "get")
}

// restart changes a StatefulSet's template, and waits until every pod is replaced.
func (f *fixture) restart(name string) {
	f.Helper()
	f.change(&appsv1.StatefulSet{ObjectMeta: named(name)}, `[{"op":"add","path":"/spec/template/metadata/annotations/restart","value":"`+rand.Text()+`"}]`)
}
