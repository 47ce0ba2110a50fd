package tutorials_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestOwnershipTutorialKeepsTheOldSecretFromTheNewAccount(t *testing.T) {
	t.Parallel()
	p := openPage(t, "ownership", "accounts")
	c, ctx := p.startAPIServer("accounts"), t.Context()
	shop := metav1.ObjectMeta{Namespace: "accounts", Name: "shop"}
	createAccount := func(user string) {
		p.says("kubectl -n accounts create configmap shop --from-literal=user=" + user)
		p.must(c.Create(ctx, &corev1.ConfigMap{ObjectMeta: shop, Data: map[string]string{"user": user}}))
	}
	patchSecret := func(patch string) {
		p.says("kubectl -n accounts patch secret shop -p '" + patch + "'")
		p.must(c.Patch(ctx, &corev1.Secret{ObjectMeta: shop}, client.RawPatch(types.StrategicMergePatchType, []byte(patch))))
	}
	passwordOf := func(user string) string {
		t.Helper()
		secret := &corev1.Secret{ObjectMeta: shop}
		p.must(c.Get(ctx, client.ObjectKeyFromObject(secret), secret))
		if got := string(secret.Data["user"]); got != user {
			t.Fatalf("the Secret belongs to %q, want %q", got, user)
		}
		return string(secret.Data["password"])
	}

	controller := p.run("./accounts")
	createAccount("alice")
	controller.showsNextOutput()
	alicesPassword := passwordOf("alice")

	patchSecret(`{"metadata":{"finalizers":["example.com/keep"]}}`)
	p.says("kubectl -n accounts delete configmap shop")
	p.must(c.Delete(ctx, &corev1.ConfigMap{ObjectMeta: shop}))
	// This API server has no garbage collector, so the test deletes the child in its place.
	p.must(c.Delete(ctx, &corev1.Secret{ObjectMeta: shop}))
	createAccount("bob")
	controller.showsNextOutput()
	if passwordOf("alice") != alicesPassword {
		t.Error("Alice's password was changed")
	}

	patchSecret(`{"metadata":{"finalizers":null}}`)
	controller.showsNextOutput()
	if passwordOf("bob") == alicesPassword {
		t.Error("Bob was given Alice's password")
	}
}
