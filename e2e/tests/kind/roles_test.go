//go:build kind

package kind_test

import (
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/e2e/samples/sets"
	candidatev1 "github.com/tenure/tenure/libs/candidate/v1alpha1"
	"github.com/tenure/tenure/operators/api/v1alpha1"
)

// This needs a whole cluster, because kube-controller-manager aggregates the roles.
func TestBuiltInRolesCoverSetsAndCandidates(t *testing.T) {
	f, namespace := newNamespace(t, "roles")
	binding := func(role string) *rbacv1.RoleBinding {
		return &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: role},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role}},
		}
	}
	for _, role := range []string{"admin", "edit", "view"} {
		f.Must(f.Create(f.Ctx, binding(role)))
		config, err := clientcmd.BuildConfigFromFlags("", cluster.Path("kubeconfig"))
		f.Must(err)
		config.Impersonate.UserName = role
		user, err := apiserver.NewClient(config)
		f.Must(err)
		lift := f.Limit(time.Minute)
		f.Until(role+" can list sets and candidates", func() bool {
			return user.List(f.Ctx, &v1alpha1.DisaggregatedSetList{}, client.InNamespace(namespace)) == nil &&
				user.List(f.Ctx, &candidatev1.LeaseCandidateList{}, client.InNamespace(namespace)) == nil
		})
		lift()

		set := sets.Set(namespace, role, 0, 0)
		err = user.Create(f.Ctx, set)
		if role == "view" {
			f.Require(apierrors.IsForbidden(err), "view creates a set: got %v", err)
			continue
		}
		f.Must(err)
		err = user.Status().Update(f.Ctx, set)
		f.Require(apierrors.IsForbidden(err), "%s writes a status: got %v", role, err)
		f.Must(user.Delete(f.Ctx, set))
		if role == "admin" {
			f.Must(user.Create(f.Ctx, binding("lease-candidate")))
		}
	}
}
