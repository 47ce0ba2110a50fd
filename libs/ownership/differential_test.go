package ownership_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/libs/ownership"
)

// A situation is a call, with what the server had under its name just before.
type situation struct {
	call         string
	exists, ours bool
	terminating  bool
	staleCopy    bool // the call passes a copy of an earlier object with that name
}

// intendedRefusals are the cases in which the ownership client refuses a call that a plain client
// would make. docs/guides/ownership.md lists them too, with the controller reference that it adds.
var intendedRefusals = []struct {
	reason  ownership.Reason
	applies func(situation) bool
}{
	{ownership.Foreign, func(s situation) bool { return s.exists && !s.ours }},
	{ownership.Unsupported, func(s situation) bool { return s.call == "create with a plain reference" }},
	{ownership.Unsupported, func(s situation) bool { return s.call == "JSON patch of the references" }},
	{ownership.Terminating, func(s situation) bool { return s.call == "create" && s.terminating }},
	{ownership.Changed, func(s situation) bool { return s.staleCopy }},
}

// A side is one client, with a namespace of its own.
type side struct {
	*fixture
	client func() client.Client
	// refs is what the caller sets on the objects that it builds. The ownership client needs none.
	refs   []metav1.OwnerReference
	copies map[string]client.Object // the last that the caller has read, by name
}

// calls are what a reconciler may do with obj, which it has just built. read is its last copy of the
// stored object, which may be outdated. value makes each write differ from the last.
var calls = map[string]func(s *side, obj, read client.Object, value string) error{
	"create": func(s *side, obj, _ client.Object, _ string) error { return s.client().Create(s.ctx, obj) },
	"create with a plain reference": func(s *side, obj, _ client.Object, _ string) error {
		obj.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: s.owner.Name, UID: s.owner.UID}})
		return s.client().Create(s.ctx, obj)
	},
	"get": func(s *side, obj, _ client.Object, _ string) error {
		return s.client().Get(s.ctx, client.ObjectKeyFromObject(obj), obj)
	},
	"update with a new object": func(s *side, obj, _ client.Object, _ string) error {
		if stored := s.stored(obj); stored != nil {
			obj.SetResourceVersion(stored.GetResourceVersion())
		}
		return s.client().Update(s.ctx, obj)
	},
	"copy: update": func(s *side, _, read client.Object, value string) error {
		read.SetLabels(map[string]string{"value": value})
		return s.client().Update(s.ctx, read)
	},
	"copy: update without references": func(s *side, _, read client.Object, _ string) error {
		read.SetOwnerReferences(nil)
		return s.client().Update(s.ctx, read)
	},
	"copy: merge patch without references": func(s *side, _, read client.Object, _ string) error {
		patch := client.MergeFrom(read.DeepCopyObject().(client.Object))
		read.SetOwnerReferences(nil)
		return s.client().Patch(s.ctx, read, patch)
	},
	"copy: patch with a lock": func(s *side, _, read client.Object, value string) error {
		patch := client.MergeFromWithOptions(read.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
		read.SetLabels(map[string]string{"value": value})
		return s.client().Patch(s.ctx, read, patch)
	},
	"copy: delete": func(s *side, _, read client.Object, _ string) error { return s.client().Delete(s.ctx, read) },
	"add a finalizer": func(s *side, obj, _ client.Object, _ string) error {
		return s.client().Patch(s.ctx, obj, raw(types.MergePatchType, `{"metadata":{"finalizers":["example.com/hold"]}}`))
	},
	"remove the finalizer": func(s *side, obj, _ client.Object, _ string) error {
		return s.client().Patch(s.ctx, obj, raw(types.MergePatchType, `{"metadata":{"finalizers":null}}`))
	},
	"JSON patch of the references": func(s *side, obj, _ client.Object, _ string) error {
		return s.client().Patch(s.ctx, obj, raw(types.JSONPatchType, `[{"op":"remove","path":"/metadata/ownerReferences"}]`))
	},
	"status patch": func(s *side, obj, _ client.Object, value string) error {
		return s.client().Status().Patch(s.ctx, obj, raw(types.MergePatchType, `{"status":{"replicas":`+value+`}}`))
	},
	"apply": func(s *side, obj, _ client.Object, _ string) error {
		u := &unstructured.Unstructured{}
		s.ok(s.admin.Scheme().Convert(obj, u, nil))
		return s.client().Apply(s.ctx, client.ApplyConfigurationFromUnstructured(u), client.ForceOwnership)
	},
	"delete": func(s *side, obj, _ client.Object, _ string) error { return s.client().Delete(s.ctx, obj) },
}

// describe returns what must be the same on both sides.
func (s *side) describe(obj client.Object) string {
	u, ok := s.stored(obj).(*unstructured.Unstructured)
	if !ok {
		return "absent"
	}
	return fmt.Sprint(u.GetLabels(), u.GetAnnotations()["by"], u.GetFinalizers(), u.GetDeletionTimestamp() != nil,
		len(u.GetOwnerReferences()), metav1.IsControlledBy(u, s.owner), u.Object["spec"], u.Object["status"])
}

// TestCallsDoWhatThePlainClientsDo makes the same random calls through both clients, while another
// actor changes and deletes the objects.
func TestCallsDoWhatThePlainClientsDo(t *testing.T) {
	names := slices.Sorted(maps.Keys(calls))
	for form, build := range forms {
		for seed := range uint64(3) {
			t.Run(fmt.Sprint(form, "/", seed), func(t *testing.T) {
				f := newFixture(t)
				guarded := &side{fixture: f, client: func() client.Client { return f.client() }, copies: map[string]client.Object{}}
				other := f.inAnotherNamespace()
				plain := &side{fixture: other, client: func() client.Client { return other.live }, refs: controlledBy(other.owner), copies: map[string]client.Object{}}
				random, compared := rand.New(rand.NewPCG(seed, 0)), 0 //nolint:gosec // It must be repeatable.
				for step := range 120 {
					name, call, interfere := fmt.Sprint("child-", random.IntN(2)), names[random.IntN(len(names))], random.IntN(6)
					run := func(s *side) (situation, error) { return s.run(build, name, call, fmt.Sprint(step+1)) }
					for _, s := range []*side{guarded, plain} {
						s.interfere(build(s.fixture, name), interfere, step)
					}
					before, err := run(guarded)
					if !isIntended(err, before) {
						compared++
						if _, plainErr := run(plain); apierrors.ReasonForError(err) != apierrors.ReasonForError(plainErr) || (err == nil) != (plainErr == nil) {
							t.Fatalf("step %d, %+v: got %v, and the plain client %v", step, before, err, plainErr)
						}
					}
					if got, want := guarded.describe(build(f, name)), plain.describe(build(other, name)); got != want {
						t.Fatalf("step %d, %+v (error %v): stored\n%s\nand the plain client\n%s", step, before, err, got, want)
					}
				}
				if compared < 60 {
					t.Errorf("only %d calls were compared", compared)
				}
			})
		}
	}
}

func isIntended(err error, s situation) bool {
	var refusal *ownership.Error
	if !errors.As(err, &refusal) {
		return false
	}
	for _, intended := range intendedRefusals {
		if intended.reason == refusal.Reason && intended.applies(s) {
			return true
		}
	}
	return false
}

// inAnotherNamespace returns a fixture that has a namespace and an owner of its own, but no cache.
func (f *fixture) inAnotherNamespace() *fixture {
	other := &fixture{T: f.T, ctx: f.ctx, admin: f.admin, live: f.live, cached: f.live, namespace: f.newNamespace()}
	other.home = other.namespace
	other.owner = other.newOwner("owner")
	return other
}

// interfere sometimes changes obj, and sometimes clears away one that the owner has released. The
// caller usually reads it again after that.
func (s *side) interfere(obj client.Object, choice, step int) {
	stored := s.stored(obj)
	switch {
	case stored == nil:
		return
	case choice == 0:
		s.ok(s.admin.Patch(s.ctx, stored, raw(types.MergePatchType, fmt.Sprintf(`{"metadata":{"annotations":{"by":"%d"}}}`, step))))
		return
	case choice <= 3 && !metav1.IsControlledBy(stored, s.owner):
		s.ok(s.admin.Get(s.ctx, client.ObjectKeyFromObject(obj), obj))
		s.awaitCache(obj)
		s.ok(s.admin.Delete(s.ctx, stored))
		s.ok(client.IgnoreNotFound(s.admin.Patch(s.ctx, stored, raw(types.MergePatchType, `{"metadata":{"finalizers":null}}`))))
		s.awaitGone(obj)
	case choice%2 == 1:
		s.ok(s.admin.Get(s.ctx, client.ObjectKeyFromObject(obj), obj))
		s.copies[obj.GetName()] = obj
	}
}

func (s *side) run(build func(*fixture, string) client.Object, name, call, value string) (situation, error) {
	obj, read := build(s.fixture, name), s.copies[name]
	obj.SetLabels(map[string]string{"value": value})
	obj.SetOwnerReferences(s.refs)
	usesCopy := strings.HasPrefix(call, "copy: ")
	if usesCopy && read == nil {
		call, usesCopy = "create", false
	} else if usesCopy {
		read = read.DeepCopyObject().(client.Object)
	}
	before := situation{call: call}
	if stored := s.stored(obj); stored != nil {
		before.exists, before.ours, before.terminating = true, metav1.IsControlledBy(stored, s.owner), stored.GetDeletionTimestamp() != nil
		before.staleCopy = usesCopy && read.GetUID() != stored.GetUID()
	}
	return before, calls[call](s, obj, read, value)
}
