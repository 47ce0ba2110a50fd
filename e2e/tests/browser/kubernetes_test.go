//go:build browser

package browser_test

import (
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/libs/candidate/fence"
)

func TestWithOnlyKubernetesItShowsLeasesAndWhatItMayNotSee(t *testing.T) {
	f := newFixture(t)
	server := programs.StartAPIServer(f.Scope, apiserver.Default)
	admin := f.UseAPIServer(server, server.Admin)
	f.Start("controller", "election-controller", f.Route(server.ElectionController).Flags...)
	start := func(name, version string) *harness.Process {
		return f.Start(name, "tenure-demo", append([]string{"workload", "--name=" + name, "--binary-version=" + version}, f.Route(server.Candidate).Flags...)...)
	}
	newer := start("newer", "1.1.0").AwaitLog("msg=working")
	f.Must(server.Client.Create(f.Ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "abandoned"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("gone"), LeaseDurationSeconds: new(int32(1)), RenewTime: new(metav1.NowMicro()), AcquireTime: new(metav1.NowMicro())},
	}))

	_, url := f.startConsole(append([]string{"--only=kubernetes"}, admin.Flags...)...)
	page := f.open(url)
	page.await("#leases", "newer was chosen", "not fenced")
	page.click(`.label a[aria-label$="/abandoned"]`)
	page.await("#details", "gone", "no sign of life")

	older := start("older", "1.0.0").AwaitLog("msg=working")
	page.await("#leases", "older was chosen", "1.0.0", "1.1.0")
	page.await(".marks a", "older was chosen over "+newer.Name)
	page.click(`.label a[aria-label$="/workload"]`)
	page.await("#holder", "older")
	token := page.text("#token")
	f.Require(strings.HasSuffix(older.Logged("msg=working"), "token="+token) || strings.Contains(older.Logged("msg=working"), "token="+token+" "), "the page has the token %s", token)
	page.click(`#details nav a`)
	page.await("#details", "newer", "stepped down for a better candidate")

	objects, err := fence.Fence{Namespace: f.Namespace, Lease: "workload", ServiceAccount: "workload"}.Objects()
	f.Must(err)
	f.Must(server.Client.Create(f.Ctx, objects.Binding))
	page.await("#leases", "fenced by pod")
	page.screenshot("kubernetes")

	admin.Hang("/readyz")
	page.await("#banners", "Kubernetes does not answer", "s old")
	page.screenshot("kubernetes-silent")
	admin.Hang("/nothing")
	page.awaitNone("#banners p")

	_, url = f.startConsole(append([]string{"--only=kubernetes"}, f.Route(server.Candidate).Flags...)...)
	page = f.open(url)
	page.await("#banners", "may not watch", "disaggregatedsets")
	page.await("#leases", "older", "fence not known")
	page.screenshot("kubernetes-forbidden")
}
