package bench

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	upstreamv1 "sigs.k8s.io/lws/api/disaggregatedset/v1"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"
	upstream "sigs.k8s.io/lws/pkg/controllers/disaggregatedset"

	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/e2e/samples/sets"
	"github.com/tenure/tenure/operators/api/v1alpha1"
)

// SetupBaselineOperator adds the DisaggregatedSet controller of sigs.k8s.io/lws to a manager.
func SetupBaselineOperator(mgr manager.Manager, _ string) error {
	if err := upstreamv1.AddToScheme(mgr.GetScheme()); err != nil {
		return err
	}
	return (&upstream.DisaggregatedSetReconciler{Client: mgr.GetClient(), Scheme: mgr.GetScheme(), Record: mgr.GetEventRecorder("lws")}).SetupWithManager(mgr)
}

// readyDelay is how long the simulated LeaderWorkerSet controller takes to make one replica ready.
const readyDelay = 200 * time.Millisecond

// operators compares our operator with the DisaggregatedSet controller of sigs.k8s.io/lws.
func operators(r run) {
	r.Kube = r.Programs.StartAPIServer(r.Scope, apiserver.Default)
	compareRequests(r, 4, 2)
	compareRequests(r, 1, 1)

	ours, theirs := tryBothOperators(r, trial.recreateSet)
	r.check("`same-name-owner`: the old set's children that are scaled or adopted",
		fmt.Sprint(ours, " of 2"), fmt.Sprint(theirs, " of 2"), "0", ours == 0)
	manySets(r)
}

// compareRequests gives status writes a row of their own, because the baseline writes no status.
func compareRequests(r run, prefill, decode int32) {
	ours, theirs := tryBothOperators(r, func(t trial) requestCounts { return t.countRequests(prefill, decode) })
	measure := fmt.Sprintf("set of %d+%d replicas: ", prefill, decode)
	r.compareCounts(measure+"requests to converge", ours.converge, theirs.converge, asCount, atMost(1))
	r.compareCounts(measure+"requests to roll out a change", ours.roll, theirs.roll, asCount, atMost(1))
	r.row(measure+"status writes to converge and roll out", asCount(ours.statusWrites), asCount(theirs.statusWrites), "", "", notJudged)
	r.check(measure+"requests to reconcile once settled", asCount(ours.settled), asCount(theirs.settled), "0", ours.settled == 0)
}

// A trial is a running operator, and the API version of the sets that it reconciles.
type trial struct {
	controller
	apiVersion string
}

func tryOurOperator(r run, delay time.Duration, steps func(trial)) {
	r.inNamespace(r.Kube.Admin, func(c controller) {
		sets.SimulateGroups(c.Testbed, delay)
		c.startOurs("ownership-operator").AwaitLog("Starting workers")
		steps(trial{c, v1alpha1.GroupVersion.String()})
	})
}

// tryBothOperators runs steps with our operator, and then with the baseline.
func tryBothOperators[Result any](r run, steps func(trial) Result) (ours, theirs Result) {
	tryOurOperator(r, readyDelay, func(t trial) { ours = steps(t) })
	r.inNamespace(r.Kube.Admin, func(c controller) {
		sets.SimulateGroups(c.Testbed, readyDelay)
		c.Start("baseline", "tenure-bench", append([]string{"lws-operator"}, c.route.Flags...)...).AwaitLog("Starting workers")
		theirs = steps(trial{c, upstreamv1.GroupVersion.String()})
	})
	return ours, theirs
}

// set returns the nth sample set, in the API version that the operator reconciles.
func (t trial) set(n int, prefill, decode int32) *unstructured.Unstructured {
	typed := sets.Set(t.Namespace, fmt.Sprint("set", n), prefill, decode)
	for i := range typed.Spec.Roles {
		typed.Spec.Roles[i].Spec.RolloutStrategy.Type = "RollingUpdate" // The baseline leaves this default to a webhook.
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	t.Must(err)
	set := &unstructured.Unstructured{Object: content}
	set.SetAPIVersion(t.apiVersion)
	set.SetKind("DisaggregatedSet")
	return set
}

// awaitSettled waits until each of n sets has exactly two ready children and their Services, with
// the given image in the prefill role, and until the operator has made no request for longer than
// its timers run. It returns the children.
func (t trial) awaitSettled(n int, image string) []lwsv1.LeaderWorkerSet {
	defer t.Limit(3 * time.Minute)()
	var children lwsv1.LeaderWorkerSetList
	t.Until("the sets have settled", func() bool {
		before := t.route.Total()
		time.Sleep(3 * time.Second)
		var services corev1.ServiceList
		t.Must(t.Kube.Client.List(t.Ctx, &children, client.InNamespace(t.Namespace)))
		t.Must(t.Kube.Client.List(t.Ctx, &services, client.InNamespace(t.Namespace)))
		pending := slices.ContainsFunc(children.Items, func(c lwsv1.LeaderWorkerSet) bool {
			updated := strings.HasSuffix(c.Name, "decode") || c.Spec.LeaderWorkerTemplate.WorkerTemplate.Spec.Containers[0].Image == image
			return !updated || c.Status.ReadyReplicas != *c.Spec.Replicas
		})
		return t.route.Total() == before && !pending && len(children.Items) == 2*n && len(services.Items) == 2*n
	})
	return children.Items
}

// requestCounts are requests per set, by phase. converge and roll leave out status writes, which
// are counted in statusWrites. settled includes status writes, because a settled set must cause no
// request of any kind.
type requestCounts struct{ converge, roll, statusWrites, settled float64 }

func (t trial) countRequests(prefill, decode int32) requestCounts {
	const n = 5
	var before, statusBefore int
	// phase changes every set, and returns the status writes and the other requests that this caused.
	phase := func(image string, change func(*unstructured.Unstructured) error) (status, others float64) {
		for i := range n {
			t.Must(change(t.set(i, prefill, decode)))
		}
		t.awaitSettled(n, image)
		all, writes := t.route.Total()-before, t.route.StatusWrites()-statusBefore
		before, statusBefore = before+all, statusBefore+writes
		return float64(writes) / n, float64(all-writes) / n
	}
	patch := func(ops string) func(*unstructured.Unstructured) error {
		return func(set *unstructured.Unstructured) error {
			return t.Kube.Client.Patch(t.Ctx, set, client.RawPatch(types.JSONPatchType, []byte(ops)))
		}
	}
	const image = "/spec/roles/0/spec/leaderWorkerTemplate/workerTemplate/spec/containers/0/image"
	convergeStatus, converge := phase("v1", func(set *unstructured.Unstructured) error { return t.Kube.Client.Create(t.Ctx, set) })
	rollStatus, roll := phase("v2", patch(`[{"op":"replace","path":"`+image+`","value":"v2"}]`))
	settledStatus, settled := phase("v2", patch(`[{"op":"add","path":"/metadata/annotations","value":{"reconcile":"again"}}]`))
	return requestCounts{converge, roll, convergeStatus + rollStatus, settled + settledStatus}
}

// recreateSet deletes a set and creates a larger one with the same name. It returns how many of the
// old set's two children the operator then scales or adopts.
func (t trial) recreateSet() (changed int) {
	old, successor := t.set(0, 2, 2), t.set(0, 5, 5)
	t.Must(t.Kube.Client.Create(t.Ctx, old))
	t.awaitSettled(1, "v1")
	t.Must(t.Kube.Client.Delete(t.Ctx, old))
	t.Must(t.Kube.Client.Create(t.Ctx, successor))
	for _, child := range t.awaitSettled(1, "v1") {
		if *child.Spec.Replicas != 2 || metav1.IsControlledBy(&child, successor) {
			changed++
		}
	}
	return changed
}
