package operator_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/traces"
	"github.com/tenure/tenure/e2e/samples/sets"
	"github.com/tenure/tenure/operators/api/v1alpha1"
	"github.com/tenure/tenure/operators/disaggregated"
)

func TestReplicasRolesAndSlicesComeAndGo(t *testing.T) {
	f, _ := withOperator(t)
	set := sets.Set(f.Namespace, "llm", 2, 1)
	f.Must(f.Create(f.Ctx, set))
	f.requireChildren(set, "0-R-decode=1 0-R-prefill=2")
	first := set.Status.Revision

	sets.Edit(f.Testbed, set, func() {
		set.Spec.Slices, set.Spec.Roles[1].Spec.Replicas = 2, new(int32(3))
		set.Spec.Roles[0], set.Spec.Roles[1] = set.Spec.Roles[1], set.Spec.Roles[0]
	})
	f.requireChildren(set, "0-R-decode=3 0-R-prefill=2 1-R-decode=3 1-R-prefill=2")
	decode := v1alpha1.RoleStatus{Name: "decode", Counts: v1alpha1.Counts{DesiredReplicas: 6, Replicas: 6, ReadyReplicas: 6, UpdatedReplicas: 6}}
	if s := set.Status; s.Revision != first || s.RoleStatuses[0] != decode || s.ReadyReplicas != 10 || !meta.IsStatusConditionTrue(s.Conditions, v1alpha1.Available) {
		t.Errorf("the status is %+v", s)
	}

	sets.Edit(f.Testbed, set, func() { set.Spec.Slices, set.Spec.Roles[0] = 1, sets.Role("encode", 1) })
	f.requireChildren(set, "0-R-encode=1 0-R-prefill=2")
	sets.Edit(f.Testbed, set, func() {
		set.Spec.Roles[0].Spec.Replicas, set.Spec.Roles[1].Spec.Replicas = new(int32(0)), new(int32(0))
	})
	f.requireChildren(set, "0-R-encode=0 0-R-prefill=0")
}

func TestSettledSetCausesNoRequestsAndLostChildrenComeBack(t *testing.T) {
	f, operator := withOperator(t)
	set := sets.Set(f.Namespace, "llm", 1, 1)
	set.Spec.Roles[0].Metadata.Labels = map[string]string{"queue": "a"}
	f.Must(f.Create(f.Ctx, set))
	f.requireChildren(set, "0-R-decode=1 0-R-prefill=1")
	operator.Terminate()

	before := f.route.Requests()
	operator = f.startOperator("--log-level=debug")
	operator.AwaitLog("msg=reconciled")
	if after := f.route.Requests(); !maps.Equal(before, after) {
		t.Errorf("the requests went from %v to %v", before, after)
	}

	lost := f.children()[0]
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: f.children()[1].Name + "-prv"}}
	f.Must(f.Delete(f.Ctx, &lost))
	f.Must(f.Delete(f.Ctx, service))
	f.Until("both are back", func() bool {
		return len(f.children()) == 2 && f.Get(f.Ctx, client.ObjectKeyFromObject(service), service) == nil
	})
}

func TestWhatIsNotInTheRevisionChangesInPlace(t *testing.T) {
	f, _ := withOperator(t)
	set := sets.Set(f.Namespace, "llm", 1, 1)
	set.Spec.Roles[1].Metadata = metav1.ObjectMeta{Labels: map[string]string{"queue": "a", "dropped": "a"}, Annotations: map[string]string{"dropped": "a"}}
	f.Must(f.Create(f.Ctx, set))
	f.await(set, v1alpha1.Ready)
	before := f.children()[0]
	f.merge(&before, `{"metadata":{"labels":{"theirs":"a"}}}`)

	sets.Edit(f.Testbed, set, func() {
		decode := &set.Spec.Roles[1]
		decode.Metadata = metav1.ObjectMeta{Labels: map[string]string{"queue": "b"}}
		decode.Spec.StartupPolicy, decode.Spec.NetworkConfig = lwsv1.LeaderReadyStartupPolicy, &lwsv1.NetworkConfig{SubdomainPolicy: new(lwsv1.SubdomainShared)}
	})
	f.await(set, v1alpha1.Ready)
	c := f.children()[0]
	if c.UID != before.UID || c.Labels["queue"]+c.Labels["theirs"]+c.Labels["dropped"]+c.Annotations["dropped"] != "ba" ||
		c.Spec.StartupPolicy != lwsv1.LeaderReadyStartupPolicy ||
		c.Spec.LeaderWorkerTemplate.WorkerTemplate.Labels[v1alpha1.RoleLabel] != "decode" {
		t.Errorf("the child is %+v", c)
	}

	// On each of these changes, LeaderWorkerSet would replace the pods itself. So each needs a new child.
	for i, change := range []func(*v1alpha1.Role){
		func(r *v1alpha1.Role) { r.Spec.NetworkConfig.SubdomainPolicy = new(lwsv1.SubdomainUniquePerReplica) },
		func(r *v1alpha1.Role) {
			metav1.SetMetaDataAnnotation(&r.Metadata, lwsv1.ExclusiveKeyAnnotationKey, "zone")
		},
		func(r *v1alpha1.Role) {
			metav1.SetMetaDataAnnotation(&r.Metadata, lwsv1.SubGroupExclusiveKeyAnnotationKey, "rack")
		},
	} {
		sets.Edit(f.Testbed, set, func() { change(&set.Spec.Roles[1]) })
		f.requireChildren(set, "0-R-decode=1 0-R-prefill=1")
		was := c.UID
		if c = f.children()[0]; c.UID == was || c.Spec.NetworkConfig == nil {
			t.Errorf("after change %d the child is %+v", i, c)
		}
	}
}

func TestLegacyChildIsSliceZeroUntilThereAreMore(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	set := sets.Set(f.Namespace, "llm", 2, 1)
	f.Must(f.Create(f.Ctx, set))
	legacy := "llm-" + disaggregated.Revision(set)
	ours, foreign := sets.Child(f.Namespace, legacy+"-prefill", 1, set), sets.Child(f.Namespace, legacy+"-decode", 0, nil)
	f.Must(f.Create(f.Ctx, ours))
	f.Must(f.Create(f.Ctx, foreign))
	sets.SimulateGroups(f.Testbed, 0)
	f.startOperator()
	f.await(set, v1alpha1.Ready)
	if f.Must(f.Get(f.Ctx, client.ObjectKeyFromObject(ours), ours)); *ours.Spec.Replicas != 2 || len(f.children()) != 3 {
		t.Fatalf("the legacy child has %d replicas, among %d children", *ours.Spec.Replicas, len(f.children()))
	}

	sets.Edit(f.Testbed, set, func() { set.Spec.Slices = 2 })
	f.requireChildren(set, "0-R-decode=1 0-R-prefill=2 1-R-decode=1 1-R-prefill=2")
	if f.Must(f.Get(f.Ctx, client.ObjectKeyFromObject(foreign), foreign)); foreign.Generation != 1 {
		t.Error("the child of another owner was changed")
	}
}

func TestHeldNameIsReportedAndTakenAsSoonAsItIsFree(t *testing.T) {
	spans := traces.Start(t)
	f := newFixture(t)
	sets.SimulateGroups(f.Testbed, 0)
	metrics := f.ReservePort()
	operator := f.startOperator("--metrics-bind-address=" + metrics)
	// A dry run fills in the defaults, which count in the revision.
	set, rival := sets.Set(f.Namespace, "llm", 1, 1), sets.Set(f.Namespace, "rival", 0, 0)
	f.Must(f.Create(f.Ctx, rival, client.DryRunAll))
	name := disaggregated.ChildName("llm", 0, disaggregated.Revision(rival), "decode")
	child := sets.Child(f.Namespace, name, 0, rival)
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: name + "-prv"}, Spec: corev1.ServiceSpec{ClusterIP: "None"}}
	f.Must(f.Create(f.Ctx, child))
	f.Must(f.Create(f.Ctx, service))
	f.Must(f.Create(f.Ctx, set))

	for _, held := range []struct {
		by   client.Object
		text string
	}{{child, "held by DisaggregatedSet rival (uid " + string(rival.UID)}, {service, "-prv: it has no controller"}} {
		f.awaitDegraded(set, "NameHeld", held.text)
		f.awaitEvent(set, "NameHeld", held.text)
		f.Until("the other children are ready", func() bool { f.reread(set); return set.Status.ReadyReplicas == set.Status.Replicas })
		f.Must(f.Delete(f.Ctx, held.by))
	}
	f.requireChildren(set, "0-R-decode=1 0-R-prefill=1")
	// The operator must have woken because the name became free. A retry after an error is ruled out
	// here, and the timed retry would come only after the test's deadline.
	if line := operator.Logged("Reconciler error"); line != "" {
		t.Error(line)
	}

	if n, err := harness.Metric(f.Ctx, metrics, `tenure_ownership_refusals_total{kind="Service",reason="foreign",verb="create"}`); n == 0 {
		t.Errorf("no refusal was counted: %v", err)
	}
	operator.Terminate()
	if !slices.ContainsFunc(spans.Named("ownership.create"), func(create traces.Span) bool {
		return create.Has("ownership.refused", traces.Attrs{"owner_uid": string(set.UID), "held_by_uid": string(rival.UID)}) &&
			spans.Spans().Path(create) == "disaggregatedset.reconcile > ownership.create"
	}) {
		t.Error("no reconcile's trace has the refusal with both owners")
	}
}

// In an upgrade, the other operator may create a child first.
func TestChildThatAppearsDuringItsCreationIsNoFailure(t *testing.T) {
	f, operator := withOperator(t)
	create := f.route.Hold(f.Ctx, "POST", "/leaderworkersets")
	set := sets.Set(f.Namespace, "llm", 1, 1)
	f.Must(f.Create(f.Ctx, set))
	f.Must(create.Wait())
	f.createAsReleased(set)
	f.Must(create.Deliver())
	f.requireChildren(set, "0-R-decode=1 0-R-prefill=1")
	if operator.Terminate(); operator.Logged("Reconciler error") != "" {
		t.Error("the operator took it for a failure")
	}
}

func TestChildThatTheServerRefusesIsReported(t *testing.T) {
	f, _ := withOperator(t)
	set := sets.Set(f.Namespace, "llm", 1, 1)
	set.Spec.Roles[0].Metadata.Labels = map[string]string{"bad": strings.Repeat("é", 2000)}
	f.Must(f.Create(f.Ctx, set))
	if c := f.await(set, v1alpha1.Degraded); c.Reason != "WriteFailed" || !strings.Contains(c.Message, "metadata.labels") {
		t.Errorf("the condition is %v", c)
	}
	sets.Edit(f.Testbed, set, func() { set.Spec.Roles[0].Metadata.Labels = nil })
	f.requireChildren(set, "0-R-decode=1 0-R-prefill=1")
}
