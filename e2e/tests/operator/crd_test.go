package operator_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/e2e/samples/sets"
	"github.com/tenure/tenure/operators/api/v1alpha1"
)

func (f *fixture) readCRD() *unstructured.Unstructured {
	crd := &unstructured.Unstructured{}
	f.Must(yaml.Unmarshal([]byte(f.read("../../../deploy/crds/tenure.example.com_disaggregatedsets.yaml")), crd))
	return crd
}

func TestCRDDescribesOurFieldsAndFitsKubectlApply(t *testing.T) {
	f := newFixture(t)
	crd := f.readCRD()
	var check func(path string, schema map[string]any)
	check = func(path string, schema map[string]any) {
		if items, ok := schema["items"].(map[string]any); ok {
			schema = items
		}
		fields, _ := schema["properties"].(map[string]any)
		for name, field := range fields {
			if field.(map[string]any)["description"] == nil && path+name != "metadata" {
				t.Errorf("%s has no description", path+name)
			}
			if !slices.Contains([]string{"metadata", "leaderTemplate", "workerTemplate", "volumeClaimTemplates"}, name) {
				check(path+name+".", field.(map[string]any))
			}
		}
	}
	versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
	schema, _, _ := unstructured.NestedMap(versions[0].(map[string]any), "schema", "openAPIV3Schema")
	if check("", schema); schema["description"] == nil {
		t.Error("the kind has no description")
	}

	// Without --server-side, kubectl copies the whole manifest into an annotation.
	applied, err := crd.MarshalJSON()
	f.Must(err)
	unapplied := crd.DeepCopy()
	crd.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: string(applied)})
	f.Must(f.Patch(f.Ctx, crd, client.MergeFrom(unapplied), client.DryRunAll))
}

// withRoles returns a set whose first role is x, with two groups of the given size.
func withRoles(f *fixture, size int32, second string) *v1alpha1.DisaggregatedSet {
	set := sets.Set(f.Namespace, "llm", 2, 1)
	set.Spec.Roles[0].Name, set.Spec.Roles[0].Spec.LeaderWorkerTemplate.Size, set.Spec.Roles[1].Name = "x", &size, second
	return set
}

func (f *fixture) collides(set *v1alpha1.DisaggregatedSet) bool {
	probe := set.DeepCopy()
	probe.Name, probe.ResourceVersion = "probe", ""
	err := f.Create(f.Ctx, probe, client.DryRunAll)
	if err != nil && !strings.Contains(err.Error(), "pods or Services would collide") {
		f.Must(err)
	}
	return err != nil
}

func TestRoleCannotHaveTheNameOfAGroup(t *testing.T) {
	f := newFixture(t)
	for _, tc := range []struct {
		size   int32
		second string
		unique int // how many of the roles have a Service for each group
		want   bool
	}{
		{2, "x-0", 0, true}, {2, "x-1", 0, true}, {2, "x-0", 2, true}, {1, "x-0", 1, true},
		{1, "x-0", 0, false}, {1, "x-0", 2, false}, {2, "x-2", 0, false}, {2, "x-01", 0, false}, {2, "x-0-1", 0, false},
		{2, "x-99999999999999999999", 0, false},
	} {
		set := withRoles(f, tc.size, tc.second)
		for i := range tc.unique {
			set.Spec.Roles[i].Spec.NetworkConfig = &lwsv1.NetworkConfig{SubdomainPolicy: new(lwsv1.SubdomainUniquePerReplica)}
		}
		if f.collides(set) != tc.want {
			t.Errorf("%+v: got the opposite", tc)
		}
	}
	set := withRoles(f, 2, "x-2")
	f.Must(f.Create(f.Ctx, set))
	set.Spec.Roles[0].Spec.Replicas = new(int32(3))
	if err := f.Update(f.Ctx, set); err == nil || !strings.Contains(err.Error(), "would collide") {
		t.Errorf("scaling into a collision: %v", err)
	}
}

func TestStoredSetWithCollidingRolesIsReportedAndCanBeEdited(t *testing.T) {
	// Store the set without the rule. This changes the CRD, so the test cannot be parallel.
	f := newFixture(t)
	set, crd := withRoles(f, 2, "x-0"), f.readCRD()
	withRule, err := crd.MarshalJSON()
	f.Must(err)
	f.Must(f.Patch(f.Ctx, crd, client.RawPatch(types.JSONPatchType, []byte(
		`[{"op":"remove","path":"/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/roles/x-kubernetes-validations"}]`))))
	f.Until("the rule is gone", func() bool { return !f.collides(set) })
	f.Must(f.Create(f.Ctx, set))
	f.merge(crd, string(withRule))
	f.Until("the rule is back", func() bool { return f.collides(set) })

	sets.SimulateGroups(f.Testbed, 0)
	f.startOperator()
	sets.Edit(f.Testbed, set, func() { set.Spec.Roles[1].Spec.Replicas = new(int32(2)) })
	f.awaitDegraded(set, "RoleNamesCollide", "Role x-0 needs the same names as group 0 of role x.")
	sets.Edit(f.Testbed, set, func() { set.Spec.Roles[1].Name = "x-2" })
	f.requireChildren(set, "0-R-x=2 0-R-x-2=2")
}
