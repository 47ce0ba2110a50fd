//go:build kind

package kind_test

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

	"github.com/tenure/tenure/e2e/harness/kind"
	"github.com/tenure/tenure/e2e/harness/traces"
)

func (f *fixture) log(pod string) string {
	log, err := cluster.Kube.CoreV1().Pods(kind.Namespace).GetLogs(pod, &corev1.PodLogOptions{}).DoRaw(f.Ctx)
	f.Must(err)
	return string(log)
}

func TestPlatformComesUpWithoutACrashOrAMissingRight(t *testing.T) {
	f := newFixture(t)
	var all corev1.PodList
	f.Must(f.List(f.Ctx, &all, client.InNamespace(kind.Namespace)))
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
	f.Must(err)
	for _, base := range bases {
		if base.IsDir() && !slices.Contains([]string{"charts", "components", "kind", "overlays", "prometheus"}, base.Name()) {
			objects, err := cluster.Render(base.Name())
			f.Must(err)
			f.Must(cluster.Apply(f.Ctx, objects, client.DryRunAll))
		}
	}
}

func TestCLIWorksFromTheHostAndItsTraceReachesTheService(t *testing.T) {
	f := newFixture(t)
	f.awaitVoters(3)
	for _, command := range [][2]string{
		{"status", `scheduling-1\.scheduling`}, {"ts get", `\d{18}`}, {"stores", `(?s)(\bup\b.*){6}`}, {"leases -n tenure", `workload +workload-`},
	} {
		f.Until(fmt.Sprintf("tenure %s shows %s", command[0], command[1]), func() bool {
			return regexp.MustCompile(command[1]).Match(f.tenure(strings.Fields(command[0])...))
		})
	}

	host := traces.Start(t)
	next := ask[struct{ Name string }](f, "transfer", "tso")
	f.awaitSpan("the handover's span under the command's", func(all traces.Spans, s traces.Span) bool {
		const call = " > tenure.host.v1.HostService/Handover"
		return s.Service == "tso" && slices.Concat(all, host.Spans()).Path(s) == "tenure transfer"+call+call
	})
	if again := ask[struct{ Name string }](f, "transfer", "tso"); again.Name == next.Name {
		t.Errorf("%s handed over to itself", next.Name)
	}
}

func TestRollingRestartOfTSOFailsNoCallAndNeverStepsBack(t *testing.T) {
	f := newFixture(t)
	load, err := kind.StartPod(f.Ctx, cluster.Kube, kind.NewPod(kind.Namespace, "load", "tenure-demo", "load", "tso:3379", "--duration=10m"))
	f.Must(err)
	var log strings.Builder
	followed := make(chan struct{})
	go func() {
		defer close(followed)
		_, _ = load.Follow(f.Ctx, &log) // Deleting the pod loses its exit status, so the test checks the log.
	}()
	// The load prints a line whenever every caller has been served again.
	awaitService := func() {
		lines := strings.Count(f.log(load.Name), " a second")
		f.Until("the callers are served", func() bool { return strings.Count(f.log(load.Name), " a second") > lines+1 })
	}

	awaitService()
	began := time.Now()
	f.restart("tso")
	awaitService()
	f.Must(load.Delete(f.Ctx))
	<-followed
	if t.Log(log.String()); !strings.Contains(log.String(), " timestamps: 0 repeated, 0 out of order, 0 calls failed") {
		t.Error("a call failed, or a timestamp was repeated or out of order")
	}

	// A term's span is exported only when the term ends, so end the current one.
	f.tenure("transfer", "tso")
	f.awaitSpan("a term whose predecessor ended by shutdown", func(all traces.Spans, s traces.Span) bool {
		return s.Service == "tso" && s.Name == "election.term" && s.Start.After(began) && len(s.Links) == 1 && all.ByID(s.Links[0]).Attrs["cause"] == "shutdown"
	})
}

func TestEtcdIsUpdatedOneMemberAtATime(t *testing.T) {
	f := newFixture(t)
	before := f.awaitVoters(3)
	changes, err := f.Watch(f.Ctx, &corev1.PodList{}, client.InNamespace(kind.Namespace), client.MatchingLabels{"app.kubernetes.io/name": "etcd"})
	f.Must(err)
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
			case serves(pod):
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
	f.change(&appsv1.StatefulSet{ObjectMeta: named(name)}, `[{"op":"add","path":"/spec/template/metadata/annotations/restart","value":"`+rand.Text()+`"}]`)
}
