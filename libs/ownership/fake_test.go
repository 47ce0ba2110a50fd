package ownership_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/tenure/tenure/libs/ownership"
)

// TestUnitTestsCanUseTheFakeClient shows only that the calls work. The fake checks no UID.
func TestUnitTestsCanUseTheFakeClient(t *testing.T) {
	f := &fixture{T: t, ctx: t.Context(), namespace: "default"}
	f.owner = &corev1.ConfigMap{ObjectMeta: f.meta("owner")}
	f.owner.UID = "owner-1"
	f.admin = fake.NewClientBuilder().WithObjects(f.owner, f.secret("foreign")).Build()
	f.guard = ownership.NewGuard(ownership.Config{Client: f.admin, APIReader: f.admin, ChildKinds: []client.Object{&corev1.Secret{}}, OwnerLabel: ownerLabel})

	child, role := f.secret("child"), f.role()
	f.ok(f.client().Create(f.ctx, child))
	f.ok(f.client().Create(f.ctx, role))
	if err := f.client().Create(f.ctx, f.secret("child")); !apierrors.IsAlreadyExists(err) {
		t.Errorf("a second create gave %v", err)
	}
	f.refused(f.client().Create(f.ctx, f.secret("foreign")), ownership.Foreign)
	f.ok(f.client().Update(f.ctx, child))
	f.ok(f.client().Patch(f.ctx, child, raw(types.MergePatchType, `{"metadata":{"labels":{"a":"b"}}}`)))
	f.ok(f.client().Patch(f.ctx, f.owner, raw(types.MergePatchType, `{"metadata":{"finalizers":["example.com/hold"]}}`)))
	for _, value := range []string{"1", "2"} {
		f.ok(f.client().Apply(f.ctx, corev1ac.Secret("applied", f.namespace).WithLabels(map[string]string{"a": value}), client.FieldOwner("test")))
		f.lists(f.client(), &corev1.SecretList{}, []string{"applied"}, client.MatchingLabels{"a": value})
	}
	f.ok(f.client().Release(f.ctx, child))
	f.ok(f.client().Prune(f.ctx, nil, &corev1.SecretList{}))
	f.lists(f.admin, &corev1.SecretList{}, []string{"child", "foreign"})
	f.ok(f.client().DeleteLabeledChildren(f.ctx, &rbacv1.ClusterRoleList{}))
	f.lists(f.admin, &rbacv1.ClusterRoleList{}, nil)
}

func TestKindThatTheServerLacksIsStillReportedAsSuch(t *testing.T) {
	f := newFixture(t)
	unknown := f.widget("child")
	unknown.SetKind("Unknown")
	for _, namespace := range []string{f.namespace, ""} {
		unknown.SetNamespace(namespace)
		if err := f.client().Create(f.ctx, unknown); !meta.IsNoMatchError(err) {
			t.Errorf("in the namespace %q it gave %v", namespace, err)
		}
	}
}
