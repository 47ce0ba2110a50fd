package ownership_test

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/libs/ownership"
)

func TestCacheThatIsOlderThanOurWriteIsNoticed(t *testing.T) {
	const changed = `{"metadata":{"labels":{"changed":"yes"}}}`
	for name, tc := range map[string]struct {
		write func(*fixture) error
		key   string
		want  func(*corev1.Secret, error) bool
		list  []string
	}{
		"create": {
			func(f *fixture) error { return f.client().Create(f.ctx, f.secret("new")) },
			"new", func(_ *corev1.Secret, err error) bool { return err == nil }, []string{"new", "old"},
		},
		"patch": {
			func(f *fixture) error {
				return f.client().Patch(f.ctx, f.secret("old"), raw("application/merge-patch+json", changed))
			},
			"old", func(s *corev1.Secret, _ error) bool { return s.Labels["changed"] == "yes" }, []string{"old"},
		},
		"delete": {
			func(f *fixture) error { return f.client().Delete(f.ctx, f.secret("old")) },
			"old", func(_ *corev1.Secret, err error) bool { return apierrors.IsNotFound(err) }, nil,
		},
	} {
		test := func(t *testing.T, lost bool) {
			f := newFixture(t)
			f.seed(f.secret("old"), f.owner)
			resume := f.holdCache()
			f.loseReply.Store(lost)
			if err := tc.write(f); (err != nil) != lost {
				t.Fatal(err)
			}

			f.refused(f.client().List(f.ctx, &corev1.SecretList{}), ownership.StaleCache)
			got := &corev1.Secret{}
			if err := f.client().Get(f.ctx, client.ObjectKey{Namespace: f.namespace, Name: tc.key}, got); !tc.want(got, err) {
				t.Errorf("got %v, %v", got, err)
			}
			resume()
			f.seed(f.secret("lets-the-cache-catch-up"), nil)
			f.requests.Store(0)
			if f.lists(f.client(), &corev1.SecretList{}, tc.list); f.requests.Load() != 0 {
				t.Error("a fresh cache was not trusted")
			}
		}
		t.Run(name, func(t *testing.T) { test(t, false) })
		t.Run(name+" with a lost reply", func(t *testing.T) { test(t, true) })
	}
}

func TestChildThatSomeoneDeletedIsNotWaitedFor(t *testing.T) {
	f := newFixture(t)
	seen, unseen := f.secret("seen"), f.secret("unseen")
	f.ok(f.client().Create(f.ctx, seen))
	f.awaitCache(seen)
	f.lists(f.client(), &corev1.SecretList{}, []string{"seen"})
	f.ok(f.client().Create(f.ctx, unseen))
	f.ok(f.client().Create(f.ctx, f.secret("dry"), client.DryRunAll))
	f.ok(errors.Join(f.admin.Delete(f.ctx, seen), f.admin.Delete(f.ctx, unseen)))
	f.seed(f.secret("lets-the-cache-catch-up"), nil)

	// The cache never showed "unseen", so only the server can tell whether it is deleted or yet to
	// arrive.
	f.requests.Store(0)
	for range 2 {
		f.lists(f.client(), &corev1.SecretList{}, nil)
	}
	if n := f.requests.Load(); n != 1 {
		t.Errorf("it took %d requests", n)
	}
}

func (f *fixture) absent(obj client.Object) {
	f.Helper()
	if err := f.client().Get(f.ctx, client.ObjectKeyFromObject(obj), obj); !apierrors.IsNotFound(err) {
		f.Errorf("reading %s gave %v", obj.GetName(), err)
	}
}

func TestChildWithAFinalizerIsThereUntilThatIsRemoved(t *testing.T) {
	f := newFixture(t)
	f.seed(f.secret("starts-the-informer"), nil)
	resume, child := f.holdCache(), f.secret("child")
	child.Finalizers = []string{"example.com/hold"}
	f.ok(f.client().Create(f.ctx, child))
	f.ok(f.client().Delete(f.ctx, child))
	f.ok(f.client().Get(f.ctx, client.ObjectKeyFromObject(child), child))
	resume()
	f.awaitCache(child)

	f.holdCache()
	child.Finalizers = nil
	f.ok(f.client().Update(f.ctx, child))
	f.absent(child)
}

func TestOwnerThatDeletedItselfIsGoneWhateverTheCacheShows(t *testing.T) {
	f := newFixture(t)
	f.seed(f.secret("starts-the-informer"), nil)
	f.holdCache()
	f.ok(f.client().Delete(f.ctx, &corev1.ConfigMap{ObjectMeta: f.meta(f.owner.Name)}))
	f.refused(f.client().Create(f.ctx, f.secret("child")), ownership.OwnerGone)
	f.absent(f.owner.DeepCopy())
}

func TestMissingChildCostsLittleWithoutACache(t *testing.T) {
	f := newFixture(t)
	f.guard = ownership.New(f.live, f.live)
	child := f.secret("child")
	f.ok(f.client().Create(f.ctx, child))
	f.ok(f.admin.Delete(f.ctx, child))
	for _, want := range []int64{2, 1} {
		f.requests.Store(0)
		if f.absent(child); f.requests.Load() != want {
			t.Errorf("it took %d requests, want %d", f.requests.Load(), want)
		}
	}
}

func TestCopyThatIsNewerThanTheCacheCanBeWritten(t *testing.T) {
	f := newFixture(t)
	child := f.seed(f.secret("child"), f.owner)
	f.holdCache()
	f.ok(f.admin.Patch(f.ctx, child, raw("application/merge-patch+json", `{"metadata":{"labels":{"a":"b"}}}`)))
	f.ok(f.client().Delete(f.ctx, child))
	if f.stored(child) != nil {
		t.Error("it is still there")
	}
}

func TestFirstApplyThatFindsOurOwnChildReportsAFieldConflict(t *testing.T) {
	f := newFixture(t)
	f.seed(f.secret("starts-the-informer"), nil)
	f.atLastMoment(func() {
		child := f.secret("child")
		child.Labels = map[string]string{"a": "theirs"}
		f.seed(child, f.owner)
	})
	err := f.client().Apply(f.ctx, corev1ac.Secret("child", f.namespace).WithLabels(map[string]string{"a": "ours"}))
	if !apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict) {
		t.Errorf("got %v", err)
	}
}
