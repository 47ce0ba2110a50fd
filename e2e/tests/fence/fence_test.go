package fence_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/candidate/fence"
)

const add = "fence add lock --service-account=operator"

func TestServerThatIsBehindDelaysANewLeaderButUnseatsNone(t *testing.T) {
	f := newFixture(t)
	var watches sync.RWMutex
	lagging := f.startPeer(map[string]string{"etcd-servers-overrides": "coordination.k8s.io/leases#http://" + f.startEtcdProxy(&watches)})
	here, there := f.account.Pod("here"), f.account.PodAt(lagging, "there")
	a, b := f.startReplica(here, "a", time.Hour), f.startReplica(here, "b", time.Hour)
	f.offer("a")
	former := await(f, a.terms)
	f.tenure(f.Kube, 0, add+" --by=term")
	f.tenure(lagging, 0, "fence check lock")

	watches.Lock()
	catchUp := sync.OnceFunc(watches.Unlock)
	defer catchUp()
	f.offer("b")
	next := await(f, b.terms)
	// lateWrite is one that left the former leader before it had noticed its loss.
	lateWrite := func(server *rest.Config) error {
		server = former.RESTConfig(server)
		server.WrapTransport = nil
		return f.write(server)
	}
	// The new term has begun, so its own server refuses the former one. The other has not heard.
	f.Require(fence.RefusalIn(lateWrite(here)) != nil, "the former term was admitted")
	f.Must(lateWrite(there))
	refusal, ok := errors.AsType[*fence.Refusal](f.write(next.RESTConfig(there)))
	f.Require(ok && refusal.Holder == "a", "the new term got %v", refusal)
	f.contains(f.tenure(lagging, 1, "fence check lock"), "does not follow the Lease")
	f.Must(next.Check())

	catchUp()
	f.Until("the other server admits the new term", func() bool { return f.write(next.RESTConfig(there)) == nil })
	f.Require(fence.RefusalIn(lateWrite(there)) != nil, "the former term was admitted")
}

func TestServerThatHasStoppedWatchingLeasesIsNoticed(t *testing.T) {
	f := newFixture(t)
	a, b := f.account.Pod("a"), f.account.Pod("b")
	f.offer("a")
	f.contains(f.tenure(f.Kube, 1, "fence check lock"), "has no fence")
	remove := func() {
		f.tenure(f.Kube, 0, "fence remove lock")
		f.Until("the fence is gone", func() bool { return f.write(a) == nil && f.write(b) == nil })
	}

	// With the anchor, a fence can be added again, even if someone has tried to delete that too.
	f.contains(f.tenure(f.Kube, 0, add), "refused")
	f.contains(f.tenure(f.Kube, 0, "leases -o json"), `"holder":"a"`)
	anchor := fence.Anchor().Binding
	f.Must(f.Kube.Client.Delete(f.Ctx, anchor))
	remove()
	f.offer("b")
	f.tenure(f.Kube, 0, add)
	f.contains(f.tenure(f.Kube, 0, "leases -o json"), `"fence":"pod"`)

	// Without it, the server keeps the Lease as it was.
	f.Must(f.Kube.Client.Patch(f.Ctx, anchor, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))
	f.Must(f.Kube.Client.DeleteAllOf(f.Ctx, &admissionv1.ValidatingAdmissionPolicyBinding{}))
	f.Until("the fence is gone", func() bool { return f.write(a) == nil })
	f.offer("a")
	f.contains(f.tenure(f.Kube, 1, add), "restart it")
	var bindings admissionv1.ValidatingAdmissionPolicyBindingList
	f.Must(f.Kube.Client.List(f.Ctx, &bindings))
	f.Require(len(bindings.Items) == 1 && bindings.Items[0].Name == anchor.Name, "the failed add left %v", bindings.Items)
	f.Must(f.write(a))

	// A fence from Git is not tested first. A candidate that it keeps from working says so, and gives way.
	objects, err := fence.Fence{Namespace: f.Namespace, Lease: "lock", ServiceAccount: "operator"}.Objects()
	f.Must(err)
	f.Must(f.Kube.Client.Create(f.Ctx, objects.Binding))
	c := f.account.Pod("c")
	f.offer("c")
	f.Until("the fence refuses the real leader", func() bool { return f.write(c) != nil })
	locked := f.startReplica(c, "c", 6*time.Second)
	await(f, locked.waiting)
	f.Require(fence.RefusalIn(await(f, locked.result)) != nil && len(locked.terms) == 0, "the candidate did not fail on the refusal")

	// A server that has been started anew follows the Lease again.
	f.offer("a")
	f.tenure(f.startPeer(nil), 0, "fence check lock")
}

func TestServerWithoutPoliciesIsNamedAsTooOld(t *testing.T) {
	f := newFixture(t)
	f.account.Pod("a")
	f.offer("a")
	old := f.startPeer(map[string]string{
		"runtime-config":            "admissionregistration.k8s.io/v1/validatingadmissionpolicies=false,admissionregistration.k8s.io/v1/validatingadmissionpolicybindings=false",
		"disable-admission-plugins": "ValidatingAdmissionPolicy,ServiceAccount",
	})
	f.contains(f.tenure(old, 1, add), "Kubernetes 1.30")
	f.tenure(old, 0, "leases")
}

func TestDeployedFencesAreWhatTheCommandPrints(t *testing.T) {
	b := harness.NewTestbed(t, programs, time.Minute)
	for path, arguments := range map[string]string{
		"fences/ownership-operator.yaml": "ownership-operator --service-account=ownership-operator",
		"sample-fences/workload.yaml":    "workload --service-account=workload --by=term",
	} {
		p := b.Start("tenure", "tenure", strings.Fields("fence add -n tenure --dry-run=client "+arguments)...)
		p.AwaitExit()
		deployed, err := os.ReadFile(filepath.Join(harness.Checkout(b.Scope), "deploy", path)) //nolint:gosec // A file of the checkout.
		b.Must(err)
		if len(deployed) == 0 || !strings.HasSuffix(p.Output(), string(deployed)) {
			t.Errorf("deploy/%s is out of date; its kustomization.yaml says how to write it", path)
		}
	}
}
