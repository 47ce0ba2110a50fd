package harness

import (
	"context"
	"errors"

	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness/apiserver"
)

// An Account is a service account that may write anything in the testbed's namespace, and may name
// its term to a fence.
type Account struct {
	Name string
	bed  *Testbed
}

// NewAccount creates an account.
func (b *Testbed) NewAccount(name string) Account {
	meta, clusterWide := metav1.ObjectMeta{Namespace: b.Namespace, Name: name}, metav1.ObjectMeta{Name: b.Namespace + "-" + name}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: b.Namespace, Name: name}}
	role := &rbacv1.ClusterRole{ObjectMeta: clusterWide, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{authenticationv1.GroupName}, Resources: []string{"userextras/tenure.example.com/term"}, Verbs: []string{"impersonate"}},
	}}
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: clusterWide, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name}, Subjects: subjects}
	for _, obj := range []client.Object{
		role, binding, &corev1.ServiceAccount{ObjectMeta: meta},
		&rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"*"}}}},
		&rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name}, Subjects: subjects},
	} {
		b.Must(b.Kube.Client.Create(b.Ctx, obj))
	}
	b.Defer(func() {
		ctx := context.WithoutCancel(b.Ctx)
		b.Must(errors.Join(b.Kube.Client.Delete(ctx, binding), b.Kube.Client.Delete(ctx, role)))
	})
	return Account{name, b}
}

// Pod returns the config that a pod of the account would have: a real token that is bound to that
// pod. It creates the Pod object, which is never scheduled.
func (a Account) Pod(name string) *rest.Config { return a.PodAt(a.bed.Kube, name) }

// PodAt is Pod for a peer of the testbed's server. Each server signs tokens with a key of its own.
func (a Account) PodAt(server *apiserver.Server, name string) *rest.Config {
	b := a.bed
	b.Must(b.Kube.Client.Create(b.Ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: name}, Spec: IdlePodSpec(a.Name)}))
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: name},
		ExpirationSeconds: new(int64(30 * 24 * 60 * 60)), // Nothing renews it, and a soak can be long.
	}}
	b.Must(server.Client.SubResource("token").Create(b.Ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: a.Name}}, request))
	user := rest.AnonymousClientConfig(server.Admin)
	user.BearerToken = request.Status.Token
	c, err := apiserver.NewClient(user)
	b.Must(err)
	b.Until("the account's role is in force", func() bool { return c.List(b.Ctx, &coordinationv1.LeaseList{}, client.InNamespace(b.Namespace)) == nil })
	return user
}

// IdlePodSpec returns the spec of a pod that is never scheduled, within the restricted Pod Security level.
func IdlePodSpec(account string) corev1.PodSpec {
	return corev1.PodSpec{
		ServiceAccountName: account, SchedulingGates: []corev1.PodSchedulingGate{{Name: "tenure.example.com/never"}},
		SecurityContext: &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}},
		Containers: []corev1.Container{{Name: "none", Image: "none", SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		}}},
	}
}
