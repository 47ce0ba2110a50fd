package operator_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/e2e/samples/sets"
	"github.com/tenure/tenure/operators/api/v1alpha1"
	"github.com/tenure/tenure/operators/disaggregated"
)

// setEmptyDirMode sets a field that the pinned LeaderWorkerSet CRD lacks.
func setEmptyDirMode(role *v1alpha1.Role) {
	role.Spec.LeaderWorkerTemplate.WorkerTemplate.Spec.Volumes = []corev1.Volume{
		{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Mode: new(int32(0o700))}}},
	}
}

const unknownMode = `unknown field "spec.leaderWorkerTemplate.workerTemplate.spec.volumes[0].emptyDir.mode"`

func TestFieldThatLeaderWorkerSetLacksRollsNothing(t *testing.T) {
	f, _ := withOperator(t)
	set := sets.Set(f.Namespace, "llm", 1, 1)
	for i := range set.Spec.Roles { // With these limits, an update begins by deleting the old children.
		set.Spec.Roles[i].Spec.RolloutStrategy.RollingUpdateConfiguration = &v1alpha1.RollingUpdateConfiguration{}
	}
	setEmptyDirMode(&set.Spec.Roles[1])
	f.Must(f.Create(f.Ctx, set))
	f.Until("the set is seen", func() bool { f.reread(set); return set.Status.ObservedGeneration > 0 })
	if children := f.children(); len(children) != 1 {
		t.Fatalf("a new set has %d children, want only the valid role's", len(children))
	}
	f.awaitDegraded(set, "UnsupportedField", unknownMode)

	// Strict validation must not refuse what Go's types add by themselves, such as a claim's status.
	sets.Edit(f.Testbed, set, func() {
		template := &set.Spec.Roles[1].Spec.LeaderWorkerTemplate
		template.WorkerTemplate.Spec.Volumes, template.LeaderTemplate = nil, &template.WorkerTemplate
		template.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{
			ObjectMeta: metav1.ObjectMeta{Name: "data", Labels: map[string]string{"a": "b"}},
			Spec:       corev1.PersistentVolumeClaimSpec{Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{"storage": resource.MustParse("1024Mi")}}},
		}}
	})
	f.requireChildren(set, "0-R-decode=1 0-R-prefill=1")
	before := f.specVersions()

	sets.Edit(f.Testbed, set, func() { setEmptyDirMode(&set.Spec.Roles[1]) })
	f.awaitDegraded(set, "UnsupportedField", unknownMode)
	if after := f.specVersions(); !maps.Equal(before, after) || !meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.Available) {
		t.Errorf("the objects went from %v to %v, and the conditions are %v", before, after, set.Status.Conditions)
	}
	f.awaitEvent(set, "UnsupportedField", "Role decode")
}

func TestFullQuotaDoesNotStopAnUpdateThatFreesIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.route = f.Route(server.Operator) // The fixture's own route fails the test if a request is forbidden.
	sets.SimulateGroups(f.Testbed, 0)
	f.startOperator()
	set := sets.Set(f.Namespace, "llm", 1, 1)
	for i := range set.Spec.Roles {
		set.Spec.Roles[i].Spec.RolloutStrategy.RollingUpdateConfiguration = &v1alpha1.RollingUpdateConfiguration{}
	}
	f.Must(f.Create(f.Ctx, set))
	f.await(set, v1alpha1.Ready)
	two := corev1.ResourceList{"count/leaderworkersets.leaderworkerset.x-k8s.io": resource.MustParse("2")}
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "full"}, Spec: corev1.ResourceQuotaSpec{Hard: two}}
	f.Must(f.Create(f.Ctx, quota))
	quota.Status = corev1.ResourceQuotaStatus{Hard: two, Used: two}
	f.Must(f.Status().Update(f.Ctx, quota))
	f.Until("the quota is in effect", func() bool {
		err := f.Create(f.Ctx, sets.Child(f.Namespace, "probe", 0, nil), client.DryRunAll)
		return err != nil && strings.Contains(err.Error(), "exceeded quota")
	})

	// No controller recounts the quota here, so the new children are still refused.
	sets.Edit(f.Testbed, set, func() { sets.SetImage(set, "v2") })
	f.awaitDegraded(set, "WriteFailed", "exceeded quota")
	if children := f.children(); len(children) > 0 {
		t.Errorf("%d old children are left", len(children))
	}
}

// createAsReleased creates the children that the first release would have made for a set of one
// slice: without strict validation, and without annotations.
func (f *fixture) createAsReleased(set *v1alpha1.DisaggregatedSet) {
	revision := disaggregated.Revision(set)
	for _, role := range set.Spec.Roles {
		child := sets.Child(f.Namespace, disaggregated.ChildName(set.Name, 0, revision, role.Name), *role.Spec.Replicas, set)
		child.Labels = map[string]string{v1alpha1.SetLabel: set.Name, v1alpha1.SliceLabel: "0", v1alpha1.RevisionLabel: revision, v1alpha1.RoleLabel: role.Name}
		child.Spec.LeaderWorkerTemplate = role.Spec.LeaderWorkerTemplate
		child.Spec.LeaderWorkerTemplate.WorkerTemplate.Labels = child.Labels
		f.Must(f.Create(f.Ctx, child))
	}
}

func TestStoredSetThatLostAFieldIsReportedAndKeepsRunning(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	set := sets.Set(f.Namespace, "llm", 1, 1)
	setEmptyDirMode(&set.Spec.Roles[1])
	f.Must(f.Create(f.Ctx, set))
	f.createAsReleased(set)
	sets.SimulateGroups(f.Testbed, 0)
	f.startOperator()
	f.awaitDegraded(set, "UnsupportedField", unknownMode)
	for _, child := range f.children() {
		if child.Generation != 1 {
			t.Errorf("the upgrade changed %s", child.Name)
		}
	}

	f.Must(f.Delete(f.Ctx, &f.children()[0]))
	sets.Edit(f.Testbed, set, func() { set.Spec.Slices, set.Spec.Roles[1].Spec.Replicas = 2, new(int32(2)) })
	f.Until("the lost child is back, and the set has grown", func() bool { f.reread(set); return set.Status.ReadyReplicas == 6 })
	f.awaitDegraded(set, "UnsupportedField", unknownMode)
}

// mutateChildren installs a webhook for the namespace's LeaderWorkerSets. mutate must set their
// networkConfig, as LeaderWorkerSet's own webhook does.
func (f *fixture) mutateChildren(mutate func(child *lwsv1.LeaderWorkerSet, creating bool)) {
	hook := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, req admission.Request) admission.Response {
		var child lwsv1.LeaderWorkerSet
		if err := json.Unmarshal(req.Object.Raw, &child); err != nil {
			return admission.Denied(err.Error())
		}
		mutate(&child, req.Operation == "CREATE")
		mutated, err := json.Marshal(child)
		if err != nil {
			return admission.Denied(err.Error())
		}
		return admission.PatchResponseFromRaw(req.Object.Raw, mutated)
	})})
	f.Defer(hook.Close)
	config := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: f.Namespace}, Webhooks: []admissionv1.MutatingWebhook{{
		Name: "children.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone), TimeoutSeconds: new(int32(30)),
		ClientConfig:      admissionv1.WebhookClientConfig{URL: &hook.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw})},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: f.Namespace}},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
			Rule:       admissionv1.Rule{APIGroups: []string{lwsv1.GroupVersion.Group}, APIVersions: []string{"v1"}, Resources: []string{"leaderworkersets"}},
		}},
	}}}
	f.Must(f.Create(f.Ctx, config))
	f.Defer(func() { f.Must(f.Delete(context.WithoutCancel(f.Ctx), config)) })
	f.Until("the webhook is in effect", func() bool {
		probe := sets.Child(f.Namespace, "probe", 0, nil)
		f.Must(f.Create(f.Ctx, probe, client.DryRunAll))
		return probe.Spec.NetworkConfig != nil
	})
}

func TestEditedChildIsReportedButWhatAWebhookChangesIsNot(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var (
		digest   atomic.Int64
		varying  atomic.Bool
		onUpdate atomic.Bool
	)
	f.mutateChildren(func(child *lwsv1.LeaderWorkerSet, creating bool) {
		child.Spec.NetworkConfig = &lwsv1.NetworkConfig{SubdomainPolicy: new(lwsv1.SubdomainShared)}
		pod := &child.Spec.LeaderWorkerTemplate.WorkerTemplate.Spec
		if varying.Load() {
			digest.Add(1)
		}
		switch {
		case child.Labels[v1alpha1.RoleLabel] == "prefill":
			pod.Subdomain = child.Name
		case creating:
			pod.Containers = append(pod.Containers, corev1.Container{Name: "sidecar", Image: fmt.Sprint("proxy@", digest.Load())})
		case onUpdate.Load():
			pod.PriorityClassName = "updated"
		}
	})
	set := sets.Set(f.Namespace, "llm", 1, 1)
	f.Must(f.Create(f.Ctx, set))
	f.createAsReleased(set)
	sets.SimulateGroups(f.Testbed, 0)
	onUpdate.Store(true)
	operator := f.startOperator()
	f.await(set, v1alpha1.Available)
	for _, child := range f.children() {
		if child.Generation != 1 {
			t.Fatalf("the upgrade changed %s", child.Name)
		}
	}
	f.requireChildren(set, "0-R-decode=1 0-R-prefill=1")
	onUpdate.Store(false)

	// From now on, the webhook never adds the same sidecar twice.
	varying.Store(true)
	sets.Edit(f.Testbed, set, func() { sets.SetImage(set, "v2") })
	f.requireChildren(set, "0-R-decode=1 0-R-prefill=1")

	edit := func(op, path, value string) {
		patch := fmt.Sprintf(`[{"op":%q,"path":"/spec/leaderWorkerTemplate/workerTemplate/spec/containers/0/%s","value":%s}]`, op, path, value)
		f.Must(f.Patch(f.Ctx, &f.children()[0], client.RawPatch(types.JSONPatchType, []byte(patch))))
	}
	edit("replace", "image", `"by-hand"`)
	f.awaitDegraded(set, "TemplateDiffers", "-decode differs from role decode at spec.leaderWorkerTemplate.workerTemplate.spec.containers[0].image.")
	if image := f.children()[0].Spec.LeaderWorkerTemplate.WorkerTemplate.Spec.Containers[0].Image; image != "by-hand" || meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.Ready) {
		t.Errorf("the image is %s, and the conditions are %v", image, set.Status.Conditions)
	}
	edit("replace", "image", `"v1"`)
	f.await(set, v1alpha1.Ready)
	edit("add", "args", `["--debug"]`)
	f.awaitDegraded(set, "TemplateDiffers", "containers[0].args.")
	f.Must(f.Delete(f.Ctx, &f.children()[0]))
	f.requireChildren(set, "0-R-decode=1 0-R-prefill=1")

	// A webhook can also change a template when the operator scales the child.
	onUpdate.Store(true)
	sets.Edit(f.Testbed, set, func() { set.Spec.Roles[1].Spec.Replicas = new(int32(2)) })
	f.requireChildren(set, "0-R-decode=2 0-R-prefill=1")
	if line := operator.Logged("Reconciler error"); line != "" {
		t.Error(line)
	}
}
