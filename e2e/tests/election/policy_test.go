package election_test

import (
	"os"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	eventsv1 "k8s.io/api/events/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/e2e/samples/workload"
)

var optIn = map[string]string{"tenure.example.com/elect": "true"}

// account returns a service account that has a ClusterRole in all namespaces.
func (f *fixture) account(namespace, name, role string) (*rest.Config, client.Client) {
	f.Must(f.Create(f.Ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}},
	}))
	user := rest.CopyConfig(f.Kube.Admin)
	user.Impersonate.UserName = "system:serviceaccount:" + namespace + ":" + name
	c, err := apiserver.NewClient(user)
	f.Must(err)
	f.Until("the role is in force", func() bool { return c.List(f.Ctx, &coordinationv1.LeaseList{}) == nil })
	return user, c
}

func refusedByPolicy(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "election-controller-leases")
}

// applyLeasePolicy applies the policy in deploy/, and returns an account of the controller's that it binds.
func (f *fixture) applyLeasePolicy() (*rest.Config, client.Client) {
	text, err := os.ReadFile("../../../deploy/election-controller/lease-policy.yaml")
	f.Must(err)
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		object := &unstructured.Unstructured{}
		f.Must(yaml.Unmarshal([]byte(document), object))
		f.Must(client.IgnoreAlreadyExists(f.Create(f.Ctx, object)))
	}
	user, c := f.account(f.Namespace, "election-controller", "election-controller")
	f.Until("the policy is in force", func() bool {
		return refusedByPolicy(c.Create(f.Ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", GenerateName: "probe-"}}))
	})
	return user, c
}

// newLease creates a Lease as an admin, and deletes it when the test ends.
func (f *fixture) newLease(namespace, name string, labels map[string]string) *coordinationv1.Lease {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels}}
	f.Must(f.Create(f.Ctx, lease))
	f.Cleanup(func() { f.Must(f.Delete(f.Ctx, lease)) })
	return lease
}

func TestPolicyKeepsTheControllerFromTheClustersOwnLeases(t *testing.T) {
	f := newFixture(t, apiserver.Default)
	_, controller := f.applyLeasePolicy()
	_, renamed := f.account(f.Namespace, "blue-election-controller-v2", "election-controller")
	_, inKubeSystem := f.account("kube-system", "election-controller", "election-controller")
	_, namesake := f.account(f.Namespace, "other-election-controller", "lease-candidate")

	node, scheduler := f.newLease("kube-node-lease", "node", nil), f.newLease("kube-system", "kube-scheduler", nil)
	own := f.newLease("kube-system", "election-controller", nil)
	selfLabelled := scheduler.DeepCopy()
	selfLabelled.Labels = optIn
	for _, tc := range []struct {
		name    string
		user    client.Client
		lease   *coordinationv1.Lease
		refused bool
	}{
		{"a node's Lease", controller, node, true},
		{"the scheduler's", controller, scheduler, true},
		{"one that it labels itself", controller, selfLabelled, true},
		{"under a longer account name", renamed, node, true},
		{"another installation's", controller, own, true},
		{"the scheduler's, from kube-system", inKubeSystem, scheduler, true},
		{"its own in kube-system", inKubeSystem, own, false},
		{"one that an admin has labelled", controller, f.newLease("kube-system", "labelled", optIn), false},
		{"one in an ordinary namespace", controller, f.newLease(f.Namespace, "plain", nil), false},
		{"another product's account", namesake, node, false},
		{"an admin", f.WithWatch, scheduler, false},
	} {
		lease := tc.lease.DeepCopy()
		lease.Spec.HolderIdentity = &tc.name
		if err := tc.user.Update(f.Ctx, lease); refusedByPolicy(err) != tc.refused || !tc.refused && err != nil {
			t.Errorf("%s: got %v", tc.name, err)
		}
	}
}

func TestRefusedControllerReportsOnceWaitsAndElectsWhenAllowed(t *testing.T) {
	const window = time.Second
	f := newFixture(t, apiserver.NativeAPI) // The other test has the default server's kube-system.
	user, _ := f.applyLeasePolicy()
	f.Namespace = "kube-system"
	f.route = f.Route(user)
	lease := f.newLease(f.Namespace, "lease", nil)
	controller := f.startController("--window=" + window.String())

	start := time.Now()
	f.addCandidate(workload.Tenure, "1.0.0")
	f.Until("the controller was refused four times", func() bool {
		// Each change of the Lease wakes the controller.
		lease.Annotations = map[string]string{"changed": time.Now().String()}
		f.Must(f.Update(f.Ctx, lease))
		return len(f.route.Forbidden()) >= 4
	})
	if took := time.Since(start); took < 3*window {
		t.Errorf("four attempts took only %v", took)
	}
	if n := strings.Count(strings.Join(controller.Lines(), "\n"), "denied request"); n != 1 {
		t.Errorf("the refusal was logged %d times", n)
	}
	f.Until("an Event says what to do", func() bool {
		var events eventsv1.EventList
		f.Must(f.List(f.Ctx, &events, client.MatchingFields{"reason": "LeaseForbidden", "regarding.uid": string(lease.UID)}))
		return len(events.Items) > 0 && strings.Contains(events.Items[0].Note, "tenure.example.com/elect=true")
	})

	lease.Labels = optIn
	f.Must(f.Update(f.Ctx, lease))
	f.awaitLeader("1.0.0")
}
