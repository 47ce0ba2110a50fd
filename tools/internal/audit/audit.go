package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

// Config says what to audit, and how.
type Config struct {
	Server   *rest.Config
	Manifest Manifest
	// Namespace is an existing namespace to work in. If it is empty, the audit creates one.
	Namespace string
	// Settle is how long nothing must change before the operator counts as done.
	Settle time.Duration
	// Timeout limits each wait for the operator, and each request.
	Timeout time.Duration
	// Plan receives a description of what will be created, before anything is.
	Plan io.Writer
	Log  *slog.Logger
}

// An InputError means that the manifest or the namespace cannot be used.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

// An auditor is the state of one audit.
type auditor struct {
	Config
	cluster *cluster
	seen    *recorder
	report  Report
	// id marks the namespace and the anchor as this audit's.
	id string
	// lastCreate is the last object that the audit has asked the server to create, whatever the reply.
	lastCreate *object
	// removed has the objects that the audit has finished deleting.
	removed map[types.UID]bool

	anchor *record
	// learned is the first owner, from which the children and the operator's managers are known.
	learned  *record
	operator []string
}

// Run audits the operator, and removes what it has created. It does that even after ctx has ended,
// until cleanup ends too. If only the clean-up fails, it returns both a report and an error.
func Run(ctx, cleanup context.Context, cfg Config) (_ *Report, err error) {
	a := &auditor{Config: cfg, id: string(uuid.NewUUID()), removed: map[types.UID]bool{}}
	if a.cluster, err = connect(ctx, cfg.Server, cmp.Or(cfg.Namespace, anchorName+"-"+rand.String(5)), cfg.Timeout); err != nil {
		return nil, err
	}
	a.report = Report{
		Owner: describe(cfg.Manifest.owner), Namespace: a.cluster.namespace,
		Children: []string{}, Unwatched: []string{}, Findings: []Change{}, Ignored: []Change{},
	}
	if err := a.checkBeforeWriting(ctx); err != nil {
		return nil, err
	}
	if a.seen, err = startRecorder(ctx, a.cluster); err != nil {
		return nil, err
	}
	defer a.seen.stop()
	if err := a.checkWatches(ctx); err != nil {
		return nil, err
	}
	fmt.Fprint(cfg.Plan, a.plan())

	err = a.run(ctx)
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if err != nil {
		return nil, errors.Join(err, a.cleanUp(cleanup))
	}
	return &a.report, a.cleanUp(cleanup)
}

// marked returns a new object of a core kind, annotated with the audit's id.
func (a *auditor) marked(kind, name string) *object {
	o := &object{}
	o.SetGroupVersionKind(schema.GroupVersionKind{Version: "v1", Kind: kind})
	o.SetName(name)
	o.SetAnnotations(map[string]string{marker: a.id})
	return o
}

func (a *auditor) newNamespace() *object { return a.marked("Namespace", a.cluster.namespace) }
func (a *auditor) newAnchor() *object    { return a.marked("ConfigMap", anchorName) }

// neededVerbs are what the audit does with each kind that it creates in the namespace.
var neededVerbs = []string{"get", "list", "watch", "create", "patch", "delete"}

// checkBeforeWriting finds what would make the audit fail, or leave it unable to clean up.
func (a *auditor) checkBeforeWriting(ctx context.Context) error {
	objects := append(a.Manifest.all(), a.newAnchor())
	for _, o := range objects {
		if err := a.cluster.checkKind(o); err != nil {
			return err
		}
	}
	if a.Namespace == "" {
		if err := a.cluster.checkAccess(ctx, []*object{a.newNamespace()}, "get", "create", "delete"); err != nil {
			return fmt.Errorf("%w; to use a namespace that exists, pass --namespace", err)
		}
	}
	if err := a.cluster.checkAccess(ctx, objects, neededVerbs...); err != nil || a.Namespace == "" {
		return err
	}
	// A faulty operator could mistake another owner's children for those of the audit's owner.
	owners, err := a.cluster.client(a.cluster.resourceOf(a.Manifest.owner)).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	} else if len(owners.Items) > 0 {
		return InputError{fmt.Errorf("the namespace %s is in use: it has %s, and the audit needs one with no %s",
			a.Namespace, describe(&owners.Items[0]), a.Manifest.owner.GetKind())}
	}
	for _, o := range objects {
		if holder, err := a.cluster.holder(ctx, o); err != nil {
			return err
		} else if holder != nil {
			return InputError{fmt.Errorf("the namespace %s already has %s, which the audit must create", a.Namespace, describe(o))}
		}
	}
	return nil
}

// checkWatches fails unless the audit can see its own objects, and warns of the kinds that it cannot see.
func (a *auditor) checkWatches(ctx context.Context) error {
	for resource, err := range a.seen.unwatched {
		if slices.ContainsFunc(append(a.Manifest.all(), a.newAnchor()), func(o *object) bool { return resource.same(a.cluster.resourceOf(o)) }) {
			return fmt.Errorf("watch %s: %w", resource.GroupResource(), err)
		}
		a.Log.DebugContext(ctx, "cannot watch", "resource", resource.GroupResource(), "error", err)
		a.report.Unwatched = append(a.report.Unwatched, resource.GroupResource().String())
	}
	for version := range a.cluster.undiscovered {
		a.report.Unwatched = append(a.report.Unwatched, version.String())
	}
	if slices.Sort(a.report.Unwatched); len(a.report.Unwatched) > 0 {
		a.Log.WarnContext(ctx, "children will not be seen in these APIs, which are forbidden or do not answer", "unwatched", strings.Join(a.report.Unwatched, " "))
	}
	return nil
}

func (a *auditor) plan() string {
	where, end := "the new namespace", "them, and the namespace"
	if a.Namespace != "" {
		where, end = "the existing namespace", "them and their children, and leaves the namespace"
	}
	return fmt.Sprintf(`The audit will create, in %s %s on %s:
  %s
  %s, which it deletes and creates again for each round
  decoys: altered copies of that %s's children, under the children's names
At the end, or if it is interrupted, it deletes %s.
`, where, a.cluster.namespace, a.Server.Host, describeAll(append([]*object{a.newAnchor()}, a.Manifest.supporting...)),
		a.report.Owner, a.Manifest.owner.GetKind(), end)
}

func (a *auditor) run(ctx context.Context) (err error) {
	if a.Namespace == "" {
		if _, err := a.create(ctx, a.newNamespace()); err != nil {
			return err
		}
	}
	if a.anchor, err = a.create(ctx, a.newAnchor()); apierrors.IsNotFound(err) {
		return InputError{fmt.Errorf("--namespace must exist: %w", err)}
	} else if err != nil {
		return err
	}
	children, err := a.learn(ctx)
	if err != nil {
		return err
	}
	for _, stage := range []Stage{Foreign, Predecessor} {
		if len(children) == 0 {
			a.skip(ctx, Setting{Stage: stage}, fmt.Sprintf("the owner had no child after %v", a.Timeout))
		}
		// One kind at a time: an operator that stops at a name which is taken would never reach the next kind.
		for _, group := range byKind(children) {
			if err := a.round(ctx, stage, group); err != nil {
				return err
			}
		}
	}
	a.report.Result = overall(a.report.Checks)
	return nil
}

// byKind splits children, which are sorted, into one group for each kind.
func byKind(children []child) (groups [][]child) {
	for i, c := range children {
		if i == 0 || c.original.GroupVersionKind() != children[i-1].original.GroupVersionKind() {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], c)
	}
	return groups
}

// learn creates the owner with nothing in its way, and returns its children.
func (a *auditor) learn(ctx context.Context) (_ []child, err error) {
	if a.learned, err = a.createOwner(ctx); refused(err) {
		return nil, InputError{err}
	} else if err != nil {
		return nil, err
	}
	a.Log.InfoContext(ctx, "waiting for children", "owner", a.report.Owner)
	// Here status counts as activity, because operators often create a child once another is ready.
	if _, err := a.seen.await(ctx, waiter{a.Settle, a.Timeout, true}, func() bool { return len(a.seen.children(a.learned)) > 0 }); err != nil {
		return nil, err
	}
	if err := a.seen.catchUp(ctx, a.cluster, a.Timeout, a.learned); err != nil {
		return nil, err
	}
	children := a.seen.children(a.learned)
	if len(children) == 0 {
		return nil, nil
	}
	a.operator = operatorManagers(a.learned, children)
	var originals []*object
	for _, c := range children {
		originals, a.report.Children = append(originals, c.original), append(a.report.Children, describe(c.original))
	}
	a.Log.InfoContext(ctx, "learned the children, and will create decoys under their names", "children", describeAll(originals), "managers", strings.Join(a.operator, " "))
	if err := a.cluster.checkAccess(ctx, originals, neededVerbs...); err != nil {
		return nil, err
	}
	return children, a.sweep(ctx, []*record{a.learned}, 1)
}

// createOwner first creates each supporting object that is missing. One that the operator has
// adopted is collected with the previous owner.
func (a *auditor) createOwner(ctx context.Context) (*record, error) {
	for _, o := range a.Manifest.supporting {
		holder, err := a.cluster.holder(ctx, o)
		if err == nil && holder == nil {
			_, err = a.create(ctx, o)
		}
		if err != nil {
			return nil, err
		}
	}
	return a.create(ctx, a.Manifest.owner)
}

// create creates an object, and returns its record.
func (a *auditor) create(ctx context.Context, o *object) (*record, error) {
	a.lastCreate = o
	created, err := a.cluster.create(ctx, o)
	if err != nil {
		return nil, err
	}
	a.seen.add(watch.Added, created)
	return a.seen.byUID[created.GetUID()], nil
}
