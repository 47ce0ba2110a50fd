package operator_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/e2e/samples/sets"
	"github.com/tenure/tenure/operators/api/v1alpha1"
)

// auditedSet names a namespace that does not exist, which the audit must ignore.
const auditedSet = `
apiVersion: tenure.example.com/v1alpha1
kind: DisaggregatedSet
metadata: {name: llm, namespace: production}
spec:
  roles:
    - name: prefill
      spec: {replicas: 2, leaderWorkerTemplate: {workerTemplate: {spec: {containers: [{name: server, image: v1}]}}}}
    - name: decode
      spec: {replicas: 1, leaderWorkerTemplate: {workerTemplate: {spec: {containers: [{name: server, image: v1}]}}}}
`

const auditedSupport = "apiVersion: v1\nkind: Secret\nmetadata: {name: key}\n---"

type auditReport struct {
	Result, Namespace   string
	Children, Unwatched []string
	Checks              []struct{ Stage, Beside, Kind, Result, Detail string }
	Findings, Ignored   []auditChange
}

type auditChange struct {
	Stage, Beside, Kind, Name, Action, Manager string
	Fields                                     []string
}

func (c auditChange) String() string {
	return strings.Join(strings.Fields(fmt.Sprint(c.Stage, " ", c.Beside, " ", c.Kind, " ", c.Action, " ", c.Manager, " ", c.Fields)), " ")
}

// An auditFixture is a fixture with the tenure program.
type auditFixture struct {
	*fixture
	tenure string
}

func TestAudit(t *testing.T) {
	tenure := filepath.Join(string(harness.Build(harness.NewScope(t, 10*time.Minute), "./tools/cmd/tenure")), "tenure")
	for _, test := range []struct {
		name string
		run  func(auditFixture)
	}{
		{"finds the bug in the unguarded operator", auditUnguarded},
		{"finds nothing in our operator", auditOurs},
		{"finds a finalizer that deletes by name, and ignores a bystander", auditFinalizer},
		{"is not exercised without an operator, and survives a broken API", auditNothing},
		{"cleans up after an interrupt, even behind a finalizer", auditInterrupt},
		{"stops cleaning up at a second interrupt", auditSecondInterrupt},
		{"names the cause of bad input", auditBadInput},
		{"names a missing permission or a silent server", auditBadAccess},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			test.run(auditFixture{newFixture(t), tenure})
		})
	}
}

// start starts an audit of a manifest. The first of route's flags is its kubeconfig.
func (f auditFixture) start(route harness.Route, manifest string, flags ...string) *harness.Process {
	path := filepath.Join(f.TempDir(), "owner.yaml")
	f.Must(os.WriteFile(path, []byte(manifest), 0o600))
	return f.Start("audit", f.tenure, append([]string{"audit", "-f", path, route.Flags[0], "--settle=500ms", "--timeout=1m", "-o=json"}, flags...)...)
}

// finish requires an exit status, and some texts on standard error.
func (f auditFixture) finish(audit *harness.Process, status int, texts ...string) {
	audit.AwaitExit()
	f.Require(audit.ExitCode() == status, "exit status %d, want %d: %s", audit.ExitCode(), status, audit.Output())
	for _, text := range texts {
		f.Require(audit.Logged(text) != "", "the audit did not say %q", text)
	}
}

func (f auditFixture) report(audit *harness.Process) (report auditReport) {
	f.Log(audit.Output())
	f.Must(json.Unmarshal([]byte(audit.Output()), &report))
	return report
}

// user returns a route for a new user, who has the rules in the fixture's namespace and no others.
func (f auditFixture) user(name string, rules ...rbacv1.PolicyRule) harness.Route {
	name = f.Namespace + "-" + name
	meta := metav1.ObjectMeta{Namespace: f.Namespace, Name: name}
	f.Must(f.Create(f.Ctx, &rbacv1.Role{ObjectMeta: meta, Rules: rules}))
	f.Must(f.Create(f.Ctx, &rbacv1.RoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: name}},
	}))
	f.Until("the role is in force", func() bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: name, ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: f.Namespace, Verb: "get", Resource: "configmaps"},
		}}
		f.Must(f.Create(f.Ctx, review))
		return review.Status.Allowed
	})
	user := rest.CopyConfig(server.Admin)
	user.Impersonate.UserName = name
	return f.Route(user)
}

func allow(verbs []string, resources ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: resources, Verbs: verbs}
}

// auditVerbs are the verbs that the guide asks for.
var auditVerbs = []string{"get", "list", "watch", "create", "patch", "delete"}

// auditHere audits in the fixture's namespace, as a user who may do nothing outside it. It requires
// that nothing was forbidden, and that nothing of the audit's is left.
func (f auditFixture) auditHere(manifest string, status int, flags ...string) auditReport {
	route := f.user("auditor", allow(auditVerbs, "*"))
	audit := f.start(route, manifest, append(flags, "-n", f.Namespace)...)
	f.finish(audit, status)
	f.Require(len(route.Forbidden()) == 0, "the audit reached outside its namespace: %v", route.Forbidden())
	for _, o := range f.objects(f.Namespace) {
		// A slow operator can create a child late, and here no garbage collector removes that.
		made := slices.ContainsFunc(o.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Manager == "tenure-audit" })
		f.Require(!made, "the audit left %s %s behind", o.GetKind(), o.GetName())
	}
	return f.report(audit)
}

// objects lists what a namespace has of the kinds that these tests create.
func (f auditFixture) objects(namespace string) (all []unstructured.Unstructured) {
	for _, kind := range [][2]string{
		{"v1", "ConfigMap"}, {"v1", "Secret"}, {"v1", "Service"},
		{"leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet"}, {v1alpha1.GroupVersion.String(), "DisaggregatedSet"},
	} {
		list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": kind[0], "kind": kind[1] + "List"}}
		f.Must(f.List(f.Ctx, list, client.InNamespace(namespace)))
		all = append(all, list.Items...)
	}
	return all
}

func (f auditFixture) requireObjects(namespace string, want ...string) {
	var got []string
	for _, o := range f.objects(namespace) {
		got = append(got, o.GetKind()+"/"+o.GetName())
	}
	f.Require(slices.Equal(got, want), "the namespace has %v, want %v", got, want)
}

// scratchNamespace waits until the audit has created its owner, and returns the namespace in its plan.
func scratchNamespace(audit *harness.Process) string {
	const before = "in the new namespace "
	_, rest, _ := strings.Cut(audit.AwaitLog("waiting for children").Logged(before), before)
	return strings.Fields(rest)[0]
}

// requireDeleted requires that a namespace is empty and terminating. No controller finishes that here.
func (f auditFixture) requireDeleted(name string) {
	var namespace corev1.Namespace
	f.Must(f.Get(f.Ctx, client.ObjectKey{Name: name}, &namespace))
	f.Require(namespace.DeletionTimestamp != nil, "the namespace %s was not deleted", name)
	f.requireObjects(name)
}

func auditUnguarded(f auditFixture) {
	f.Start("operator", "tenure-demo", append([]string{"unguarded-operator"}, f.route.Flags...)...).AwaitLog("Starting workers")
	report := f.auditHere(auditedSet, 1, "--timeout=15s")
	const want = "predecessor LeaderWorkerSet adopted tenure-demo [metadata.ownerReferences spec.replicas]"
	f.Require(report.Result == "failed" && slices.ContainsFunc(report.Findings, func(c auditChange) bool { return c.String() == want }), "no finding is %q", want)
	// controllerutil refuses another controller's object, and this operator then gives up in silence.
	first := report.Checks[0]
	f.Require(first.Stage == "foreign" && first.Result != "passed", "the first check is %+v", first)
}

func auditOurs(f auditFixture) {
	sets.SimulateGroups(f.Testbed, 0) // It writes the decoys' status.
	f.startOperator().AwaitLog("Starting workers")
	report := f.auditHere(auditedSupport+auditedSet, 0)
	f.Require(report.Result == "passed" && len(report.Findings) == 0 && len(report.Checks) >= 4, "want every check to pass")
}

// A carelessOperator never writes to a Secret that exists, but its finalizer deletes one by name.
type carelessOperator struct{ client.Client }

func (c carelessOperator) Reconcile(ctx context.Context, set *v1alpha1.DisaggregatedSet) (done reconcile.Result, _ error) {
	const finalizer = "example.com/children"
	child := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name}}
	switch {
	case set.DeletionTimestamp != nil:
		if err := c.Delete(ctx, child); client.IgnoreNotFound(err) != nil {
			return done, err
		}
		controllerutil.RemoveFinalizer(set, finalizer)
		return done, c.Update(ctx, set)
	case controllerutil.AddFinalizer(set, finalizer):
		// Play a bystander too, at the worst moment: just after the owner has appeared.
		scanned := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"scanned":"yes"}}}`))
		if err := c.Patch(ctx, child, scanned, client.FieldOwner("bystander")); client.IgnoreNotFound(err) != nil {
			return done, err
		}
		return done, c.Update(ctx, set)
	}
	if err := controllerutil.SetControllerReference(set, child, c.Scheme()); err != nil {
		return done, err
	}
	return done, client.IgnoreAlreadyExists(c.Create(ctx, child))
}

func auditFinalizer(f auditFixture) {
	mgr, err := apiserver.NewManager(f.Ctx, server.Admin, f.Namespace, 1)
	f.Must(err)
	f.Must(builder.ControllerManagedBy(mgr).For(&v1alpha1.DisaggregatedSet{}).Complete(reconcile.AsReconciler(server.Client, carelessOperator{server.Client})))
	f.Go(func() { _ = mgr.Start(f.Ctx) }) // If it fails, the audit is not exercised.

	report := f.auditHere(auditedSet, 1)
	const want = "[deletion foreign Secret deleted [] deletion predecessor Secret deleted []]"
	f.Require(fmt.Sprint(report.Findings) == want, "the findings are %v, want %s", report.Findings, want)
	f.Require(strings.Contains(fmt.Sprint(report.Ignored), "Secret changed bystander [metadata.annotations.scanned]"), "ignored %v", report.Ignored)
}

func auditNothing(f auditFixture) {
	broken := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": map[string]any{"name": "v1.broken.example.com"},
		"spec": map[string]any{
			"group": "broken.example.com", "version": "v1", "groupPriorityMinimum": int64(1), "versionPriority": int64(1),
			"service": map[string]any{"namespace": f.Namespace, "name": "missing"},
		},
	}}
	f.Must(f.Create(f.Ctx, broken))
	f.Cleanup(func() { f.Must(f.Delete(f.Ctx, broken)) })
	f.Until("discovery fails for the group", func() bool {
		_, _, err := discovery.NewDiscoveryClientForConfigOrDie(server.Admin).ServerGroupsAndResourcesWithContext(f.Ctx)
		return discovery.IsGroupDiscoveryFailedError(err)
	})
	route := f.Route(server.Admin)
	f.finish(f.start(route, "{apiVersion: broken.example.com/v1, kind: Thing, metadata: {name: a}}"), 1, "the API broken.example.com/v1 is not available")

	audit := f.start(route, auditedSet, "--timeout=10s")
	f.finish(audit, 1, "not exercised", "--namespace")
	report := f.report(audit)
	f.Require(report.Result == "not exercised" && slices.Contains(report.Unwatched, "broken.example.com/v1"), "want not exercised, and the group unwatched")
	f.requireDeleted(report.Namespace)
}

func auditInterrupt(f auditFixture) {
	route := f.Route(server.Admin)
	audit := f.start(route, auditedSupport+auditedSet, "--timeout=10s", "--settle=9s")
	namespace := scratchNamespace(audit)
	// Freeze the audit, so that it is still waiting once its owner has a child and a stuck finalizer.
	f.Must(audit.Freeze())
	set := &v1alpha1.DisaggregatedSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "llm"}}
	f.Must(f.Patch(f.Ctx, set, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":["example.com/stuck"]}}`))))
	f.Must(f.Create(f.Ctx, sets.Child(namespace, "child", 1, set)))
	f.Must(audit.Signal(syscall.SIGINT))
	f.Must(audit.Resume())
	f.finish(audit, 130, "example.com/stuck")
	f.Require(audit.Output() == "", "an interrupted audit gave the result %s", audit.Output())
	f.requireDeleted(namespace)
}

func auditSecondInterrupt(f auditFixture) {
	route := f.Route(server.Admin)
	audit := f.start(route, auditedSet)
	namespace := scratchNamespace(audit)
	route.Hang("/llm")
	f.Must(audit.Signal(syscall.SIGINT))
	f.Must(audit.AwaitLog("interrupt again").Signal(syscall.SIGINT))
	f.finish(audit, 130, "interrupted again", "kubectl delete namespace "+namespace)
}

func auditBadInput(f auditFixture) {
	route := f.Route(server.Admin)
	for manifest, want := range map[string]string{
		"kind: [": "document 1",
		"{apiVersion: example.com/v1, kind: Thing, metadata: {name: a}}":             "has no kind Thing in example.com/v1",
		"apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n---" + auditedSet:     "Namespace/a is cluster-scoped",
		auditedSupport + strings.Replace(auditedSet, "replicas: 2", "replica: 2", 1): `unknown field "spec.roles[0].spec.replica"`,
	} {
		f.finish(f.start(route, manifest, "-n", f.Namespace), 2, want)
		f.requireObjects(f.Namespace)
	}
	f.finish(f.start(route, auditedSet, "-n", "missing"), 2, `namespaces "missing" not found`)

	f.Must(f.Create(f.Ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "key"}}))
	f.finish(f.start(route, auditedSupport+auditedSet, "-n", f.Namespace), 2, "already has Secret/key")
	f.Must(f.Create(f.Ctx, sets.Set(f.Namespace, "live", 1, 1)))
	f.finish(f.start(route, auditedSet, "-n", f.Namespace), 2, "it has DisaggregatedSet/live")
	f.requireObjects(f.Namespace, "Secret/key", "DisaggregatedSet/live")
}

func auditBadAccess(f auditFixture) {
	route := f.user("reader", allow(auditVerbs, "configmaps"), allow([]string{"get", "list", "watch", "create"}, "disaggregatedsets"))
	f.finish(f.start(route, auditedSet), 1, "permission to get, create, delete namespaces", "--namespace")
	f.finish(f.start(route, auditedSet, "-n", f.Namespace), 1, "permission to patch, delete disaggregatedsets")
	route.Hang("/api")
	f.finish(f.start(route, auditedSet, "--timeout=1s"), 4, "ask the API server")
	f.requireObjects(f.Namespace)
}
