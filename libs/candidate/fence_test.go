package candidate_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/libs/candidate/fence"
)

// newAccount creates a service account that may do anything in the namespace but impersonate.
func (f fixture) newAccount(name string) {
	f.ok(admin.Create(f.ctx, &corev1.ServiceAccount{ObjectMeta: f.meta(name)}))
	f.ok(admin.Create(f.ctx, &rbacv1.Role{ObjectMeta: f.meta(name), Rules: []rbacv1.PolicyRule{{
		APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"},
	}}}))
	f.ok(admin.Create(f.ctx, &rbacv1.RoleBinding{
		ObjectMeta: f.meta(name), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: f.namespace, Name: name}},
	}))
	c := f.connect(f.token(name, nil))
	f.until("the role is in force", func() bool { return c.List(f.ctx, &corev1.PodList{}, client.InNamespace(f.namespace)) == nil })
}

// token returns a config with a real token of an account.
func (f fixture) token(account string, boundTo *authenticationv1.BoundObjectReference) *rest.Config {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{BoundObjectRef: boundTo}}
	f.ok(admin.SubResource("token").Create(f.ctx, &corev1.ServiceAccount{ObjectMeta: f.meta(account)}, request))
	cfg := rest.AnonymousClientConfig(server)
	cfg.BearerToken = request.Status.Token
	return cfg
}

func (f fixture) connect(cfg *rest.Config) client.Client {
	c, err := client.New(cfg, client.Options{Scheme: admin.Scheme(), Mapper: admin.RESTMapper()})
	f.ok(err)
	return c
}

var podSpec = corev1.PodSpec{ServiceAccountName: "operator", Containers: []corev1.Container{{Name: "c", Image: "i"}}}

// newPod creates a pod of the account "operator", and returns the config that it would have.
func (f fixture) newPod(name string) *rest.Config {
	f.ok(admin.Create(f.ctx, &corev1.Pod{ObjectMeta: f.meta(name), Spec: podSpec}))
	return f.token("operator", &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: name})
}

func (f fixture) hold(identity string) {
	f.edit(func(lease *coordinationv1.Lease) { lease.Spec.HolderIdentity = &identity })
}

func (f fixture) fences(cfg *rest.Config) *fence.Client {
	c, err := fence.NewClient(cfg)
	f.ok(err)
	return c
}

func (f fixture) fence() fence.Fence {
	return fence.Fence{Namespace: f.namespace, Lease: "lease", ServiceAccount: "operator"}
}

func (f fixture) add(want fence.Fence) fence.Report {
	f.Helper()
	report, err := f.fences(server).Add(f.ctx, want)
	f.ok(err)
	return report
}

// write creates a ConfigMap.
func (f fixture) write(c client.Client) error {
	return c.Create(f.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, GenerateName: "written-"}})
}

// fenceObjects returns the names of the policies and bindings that belong to the namespace.
func (f fixture) fenceObjects() (names []string) {
	for _, kind := range []string{"ValidatingAdmissionPolicyList", "ValidatingAdmissionPolicyBindingList"} {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(admissionv1.SchemeGroupVersion.WithKind(kind))
		f.ok(admin.List(f.ctx, &list))
		for _, item := range list.Items {
			if strings.Contains(item.Name, f.namespace) {
				names = append(names, item.Name)
			}
		}
	}
	return names
}

// fencedWrites returns every kind of write, in an order in which each can succeed.
func (f fixture) fencedWrites(c client.Client) []error {
	labels := map[string]string{"app": "a"}
	child := &appsv1.Deployment{ObjectMeta: f.meta("child"), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podSpec},
	}}
	for _, obj := range []client.Object{child.DeepCopy(), &corev1.Secret{ObjectMeta: f.meta("one-of-all")}} {
		f.ok(client.IgnoreAlreadyExists(admin.Create(f.ctx, obj)))
	}
	patch := func(body string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(body)) }
	return []error{
		f.write(c),
		c.Create(f.ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, GenerateName: "other-"}}),
		c.Update(f.ctx, child.DeepCopy()),
		c.Patch(f.ctx, child.DeepCopy(), patch(`{"spec":{"replicas":2}}`)),
		c.Status().Patch(f.ctx, child.DeepCopy(), patch(`{"status":{"replicas":2}}`)),
		c.SubResource("scale").Update(f.ctx, child.DeepCopy(), client.WithSubResourceBody(&autoscalingv1.Scale{})),
		c.Delete(f.ctx, child),
		c.DeleteAllOf(f.ctx, &corev1.Secret{}, client.InNamespace(f.namespace)),
	}
}

// objectWithoutNamespace returns an object whose namespace was removed by force.
func (f fixture) objectWithoutNamespace() client.Object {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "gone-"}}
	f.ok(admin.Create(f.ctx, namespace))
	obj := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "left"}}
	f.ok(admin.Create(f.ctx, obj))
	f.ok(admin.Delete(f.ctx, namespace))
	f.ok(admin.Get(f.ctx, client.ObjectKeyFromObject(namespace), namespace))
	namespace.Spec.Finalizers = nil
	f.ok(admin.SubResource("finalize").Update(f.ctx, namespace))
	f.until("the server's admission has seen the namespace go", func() bool {
		return apierrors.IsNotFound(admin.Create(f.ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "new"}}, client.DryRunAll))
	})
	return obj
}

func TestFenceByPodAdmitsOnlyTheHoldersWrites(t *testing.T) {
	f := newFixture(t)
	f.newAccount("operator")
	f.newAccount("bystander")
	// The one name begins with the other.
	former, next, unbound := f.connect(f.newPod("op")), f.connect(f.newPod("op-2")), f.connect(f.token("operator", nil))
	f.hold("op_1b4e")
	if report := f.add(f.fence()); report.Holder != "op_1b4e" || len(f.fenceObjects()) != 2 {
		t.Fatalf("it reported %+v, and made %v", report, f.fenceObjects())
	}
	f.ok(errors.Join(f.fencedWrites(former)...))

	f.hold("op-2_77c0")
	f.until("the new holder is admitted", func() bool { return f.write(next) == nil })
	for i, err := range append(f.fencedWrites(former), f.write(unbound)) {
		if refusal := fence.RefusalIn(err); refusal == nil || refusal.Lease != f.namespace+"/lease" || refusal.Holder != "op-2_77c0" {
			t.Errorf("write %d gave %v", i, err)
		}
	}
	f.ok(f.write(f.connect(f.token("bystander", nil))))
	f.ok(admin.Delete(f.ctx, f.objectWithoutNamespace()))
	// This is what a standby does.
	f.ok(former.Update(f.ctx, f.lease()))
	f.ok(former.Create(f.ctx, &corev1.Event{ObjectMeta: f.meta("event"), InvolvedObject: corev1.ObjectReference{Namespace: f.namespace}}))
	f.ok(former.Create(f.ctx, &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: f.namespace}}))
}

func TestFenceFollowsALeaseThatIsReleasedDeletedAndRecreated(t *testing.T) {
	f := newFixture(t)
	f.newAccount("operator")
	a, b := f.connect(f.newPod("a")), f.connect(f.newPod("b"))
	f.hold("a")
	f.add(f.fence())
	refusedFor := func(c client.Client, holder string) func() bool {
		return func() bool {
			refusal := fence.RefusalIn(f.write(c))
			return refusal != nil && refusal.Holder == holder
		}
	}

	f.hold("")
	f.until("a released Lease admits nobody", refusedFor(a, ""))
	for _, holder := range []*string{nil, ptr.To("' || true || '\nb")} { // A line break keeps a holder out of the message.
		f.hold("b")
		f.until("b is admitted", func() bool { return f.write(b) == nil })
		f.edit(func(lease *coordinationv1.Lease) { lease.Spec.HolderIdentity = holder })
		f.until("a missing or odd holder admits nobody", refusedFor(b, ""))
	}

	f.ok(admin.Delete(f.ctx, f.lease()))
	f.until("it fails open", func() bool { return f.write(a) == nil })
	f.ok(f.write(admin))
	f.ok(b.Create(f.ctx, &coordinationv1.Lease{ObjectMeta: f.meta("lease"), Spec: coordinationv1.LeaseSpec{HolderIdentity: ptr.To("b_1")}}))
	f.until("it follows the new Lease", refusedFor(a, "b_1"))
	f.ok(f.write(b))
}

type warningCount struct{ atomic.Int64 }

func (w *warningCount) HandleWarningHeaderWithContext(context.Context, int, string, string) { w.Add(1) }

func TestFenceCanBeTriedEnforcedAndChanged(t *testing.T) {
	f := newFixture(t)
	f.newAccount("operator")
	f.newPod("a")
	var warnings warningCount
	cfg := f.newPod("b")
	cfg.WarningHandlerWithContext = &warnings
	standby, fences, want := f.connect(cfg), f.fences(server), f.fence()
	f.hold("a-controller")

	// It begins as if from Git.
	enforcing, err := want.Objects()
	f.ok(err)
	for _, obj := range []client.Object{fence.Anchor().Policy, fence.Anchor().Binding, enforcing.Policy, enforcing.Binding} {
		f.ok(client.IgnoreAlreadyExists(admin.Create(f.ctx, obj, client.FieldOwner("kubectl"))))
	}
	want.Warn = true
	if report := f.add(want); report.Fence.Separator != "-" {
		t.Errorf("it reported %+v", report)
	}
	if f.ok(f.write(standby)); warnings.Load() != 1 {
		t.Errorf("the standby got %d warnings", warnings.Load())
	}
	if _, err := fences.Check(f.ctx, f.namespace, "lease"); err == nil || !strings.Contains(err.Error(), "only warns") {
		t.Errorf("the check gave %v", err)
	}

	want.Warn = false
	f.add(want)
	want.Except = []string{"secrets", "deployments.apps/scale", "leases.coordination.k8s.io"}
	f.add(want)
	for i, err := range f.fencedWrites(standby) {
		if excepted := i == 1 || i == 5 || i == 7; excepted != (err == nil) {
			t.Errorf("write %d gave %v", i, err)
		}
	}

	f.ok(fences.Remove(f.ctx, f.namespace, "lease"))
	f.until("the standby is admitted", func() bool { return f.write(standby) == nil })
	if err := fences.Remove(f.ctx, f.namespace, "lease"); !errors.Is(err, fence.ErrNotFenced) || len(f.fenceObjects()) > 0 {
		t.Errorf("a second removal gave %v, with %v left", err, f.fenceObjects())
	}
}

func TestFenceThatWouldLockOutTheLeaderIsNotAdded(t *testing.T) {
	f := newFixture(t)
	f.newAccount("operator")
	f.newAccount("other")
	f.newPod("a")
	tokenless := &corev1.Pod{ObjectMeta: f.meta("tokenless"), Spec: podSpec}
	tokenless.Spec.AutomountServiceAccountToken = ptr.To(false)
	f.ok(admin.Create(f.ctx, tokenless))
	for want, test := range map[string]struct {
		holder string
		change func(*fence.Fence)
		user   *rest.Config
	}{
		`"leese" not found`:                  {change: func(f *fence.Fence) { f.Lease = "leese" }},
		`"operater" not found`:               {change: func(f *fence.Fence) { f.ServiceAccount = "operater" }},
		"account operator, not other":        {change: func(f *fence.Fence) { f.ServiceAccount = "other" }},
		"RFC 1123":                           {change: func(f *fence.Fence) { f.ServiceAccount = `a" || true || "` }},
		`no resource "deployments"`:          {change: func(f *fence.Fence) { f.Except = []string{"deployments"} }},
		"has no LeaseCandidate":              {change: func(f *fence.Fence) { f.By = fence.ByTerm }},
		`not by "name"`:                      {change: func(f *fence.Fence) { f.By = "name" }},
		"has no holder":                      {holder: "-"},
		"host's network":                     {holder: "a1-node_7c"},
		`"a-gone_7c" does not begin`:         {holder: "a-gone_7c"},
		"mounts no token":                    {holder: "tokenless_7c"},
		"create validatingadmissionpolicies": {user: f.token("other", nil)},
	} {
		f.hold(strings.TrimPrefix(cmp.Or(test.holder, "a_7c"), "-"))
		asked := f.fence()
		if test.change != nil {
			test.change(&asked)
		}
		if _, err := f.fences(cmp.Or(test.user, server)).Add(f.ctx, asked); err == nil || !strings.Contains(err.Error(), want) || len(f.fenceObjects()) > 0 {
			t.Errorf("want an error with %q; got %v, with %v left", want, err, f.fenceObjects())
		}
	}
	f.edit(func(lease *coordinationv1.Lease) {
		lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: ptr.To("a"), RenewTime: &metav1.MicroTime{Time: time.Now().Add(-time.Hour)}}
	})
	if _, err := f.fences(server).Add(f.ctx, f.fence()); err == nil || !strings.Contains(err.Error(), "last renewed") {
		t.Errorf("an abandoned Lease gave %v", err)
	}
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestInterruptedAddLeavesWhatWasThere(t *testing.T) {
	f := newFixture(t)
	f.newAccount("operator")
	f.newPod("a")
	f.hold("a")
	// addUntil cancels Add once it has written the binding with the given prefix.
	addUntil := func(prefix string, want fence.Fence) {
		ctx, cancel := context.WithCancel(f.ctx)
		defer cancel()
		cfg := rest.CopyConfig(server)
		cfg.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return roundTripFunc(func(req *http.Request) (*http.Response, error) {
				resp, err := next.RoundTrip(req)
				if err == nil && resp.StatusCode < http.StatusMultipleChoices && req.GetBody != nil && strings.Contains(req.URL.Path, "policybindings") {
					body, _ := req.GetBody()
					if sent, _ := io.ReadAll(body); bytes.Contains(sent, []byte(prefix+".")) {
						cancel()
					}
				}
				return resp, err
			})
		})
		if _, err := f.fences(cfg).Add(ctx, want); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
	}
	for _, prefix := range []string{"tenure-fence-trial", "tenure-fence"} {
		if addUntil(prefix, f.fence()); len(f.fenceObjects()) > 0 {
			t.Fatalf("it left %v", f.fenceObjects())
		}
	}

	f.add(f.fence())
	weaker := f.fence()
	weaker.Warn = true
	addUntil("tenure-fence", weaker)
	if _, err := f.fences(server).Check(f.ctx, f.namespace, "lease"); err != nil || len(f.fenceObjects()) != 2 {
		t.Errorf("the check gave %v, with %v", err, f.fenceObjects())
	}

	second := f.fence()
	second.Lease = "second"
	f.ok(admin.Create(f.ctx, &coordinationv1.Lease{ObjectMeta: f.meta("second"), Spec: f.lease().Spec}))
	if _, err := f.fences(server).Add(f.ctx, second); err == nil || !strings.Contains(err.Error(), "already fenced") {
		t.Errorf("a second fence for the account gave %v", err)
	}
}
