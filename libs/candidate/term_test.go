package candidate_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure/tenure/libs/candidate"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

func TestHolderStopsWaitsAndReleasesWhenAnotherIsPreferred(t *testing.T) {
	f := newFixture(t)
	p, first := f.leading()
	if candidate.TermFrom(first.ctx) != first.Term {
		t.Error("the context does not have the term")
	}
	f.prefer("b")
	f.requireEnd(first, candidate.ErrPreferred)
	f.awaitRenewals(1)
	if v1alpha1.Holder(f.lease()) != "a" || first.Check() != nil {
		t.Fatal("it gave up the Lease while its work was running")
	}
	close(first.finish)
	f.until("it releases", func() bool { return v1alpha1.Released(f.lease()) })
	if !errors.Is(first.Check(), candidate.ErrLost) {
		t.Error("the term goes on after its release")
	}

	f.offer("a", v1alpha1.PredecessorReleased)
	second := await(f, p.terms)
	f.requireLargerToken(first, second)
	p.stop()
	close(second.finish)
	if f.ok(await(f, p.result)); !v1alpha1.Released(f.lease()) || f.registered("a").Name != "" {
		t.Errorf("after its shutdown there are %v and %v", f.lease(), f.registered("a"))
	}
}

func TestDeletedLeaseEndsTheTermAndTheNextWaits(t *testing.T) {
	f := newFixture(t)
	p, first := f.leading()
	// With the watch held back, only the next renewal finds the deletion. It must not recreate the
	// Lease.
	p.watches.Lock()
	f.ok(admin.Delete(f.ctx, f.lease()))
	f.requireEnd(first, candidate.ErrLost)
	p.watches.Unlock()
	close(first.finish)
	if f.lease().UID != "" {
		t.Fatal("the Lease is back")
	}

	offered := time.Now()
	f.offer("a", v1alpha1.PredecessorUnknown)
	second := await(f, p.terms)
	if f.requireLargerToken(first, second); second.began.Sub(offered) < duration {
		t.Errorf("it began after %v", second.began.Sub(offered))
	}
}

func TestKnownPredecessorIsNotWaitedFor(t *testing.T) {
	for _, predecessor := range []v1alpha1.Predecessor{v1alpha1.PredecessorReleased, v1alpha1.PredecessorExpired} {
		t.Run(string(predecessor), func(t *testing.T) {
			f := newFixture(t)
			cfg := f.config("a")
			cfg.LeaseDuration = time.Hour
			p := f.run(cfg, nil)
			f.offer("a", predecessor)
			await(f, p.terms)
		})
	}
}

func TestHolderThatIsStillWaitingPassesTheWaitOn(t *testing.T) {
	f := newFixture(t)
	cfg := f.config("a")
	cfg.LeaseDuration = time.Hour
	p := f.run(cfg, nil)
	// A third party's controller sets the holder, and says nothing about the previous one.
	f.edit(func(lease *coordinationv1.Lease) { lease.Spec.HolderIdentity = ptr.To("a") })
	f.until("it accepts", func() bool { return f.lease().Spec.AcquireTime != nil })
	f.prefer("b")
	f.until("it releases", func() bool { return v1alpha1.Holder(f.lease()) == "" })
	if v1alpha1.Released(f.lease()) || len(p.terms) > 0 {
		t.Error("it started work, or let a successor start, without waiting for the unknown predecessor")
	}
}

func TestReleaseNeverErasesASuccessor(t *testing.T) {
	f := newFixture(t)
	p, first := f.leading()
	var (
		releasing atomic.Bool
		theirs    = make(chan *coordinationv1.Lease, 1)
	)
	takeOver := sync.OnceFunc(func() { theirs <- f.offer("b", v1alpha1.PredecessorExpired) })
	p.intercept(func(send func() error) error {
		if releasing.Load() && first.Check() != nil {
			takeOver()
		}
		return send()
	})
	releasing.Store(true)
	close(first.finish)
	if f.ok(await(f, p.result)); f.lease().ResourceVersion != await(f, theirs).ResourceVersion {
		t.Errorf("the Lease is now %v", f.lease())
	}
}

func TestOfTwoProcessesWithOneNameOnlyOneLeads(t *testing.T) {
	f := newFixture(t)
	twins := []*process{f.start("a"), f.start("a")}
	// Both have seen the offer before either's acceptance arrives.
	var both sync.WaitGroup
	for _, p := range twins {
		both.Add(1)
		arrive := sync.OnceFunc(both.Done)
		p.intercept(func(send func() error) error { arrive(); both.Wait(); return send() })
	}
	f.offer("a", v1alpha1.PredecessorExpired)
	f.awaitRenewals(1)
	accepted := f.lease().Annotations[v1alpha1.IncarnationAnnotation]
	f.awaitRenewals(2)
	if terms := len(twins[0].terms) + len(twins[1].terms); terms != 1 || f.lease().Annotations[v1alpha1.IncarnationAnnotation] != accepted {
		t.Errorf("there were %d terms, and the Lease went from %s to %v", terms, accepted, f.lease().Annotations)
	}
}

func TestClientGoProcessWithTheSameNameEndsTheTerm(t *testing.T) {
	f := newFixture(t)
	_, first := f.leading()
	f.edit(func(lease *coordinationv1.Lease) { lease.Spec.RenewTime = ptr.To(metav1.NowMicro()) })
	f.requireEnd(first, candidate.ErrLost)
}

func TestDeadlineCountsFromBeforeTheRequest(t *testing.T) {
	f := newFixture(t)
	p, first := f.leading()
	// One renewal is answered late, and no other arrives.
	const delay = time.Second
	sent, once := make(chan time.Time, 1), atomic.Bool{}
	p.intercept(func(send func() error) error {
		if once.Swap(true) {
			return errors.New("cut off")
		}
		sent <- time.Now()
		defer time.Sleep(delay)
		return send()
	})
	time.Sleep(time.Until(await(f, sent).Add(duration * 2 / 3)))
	if !errors.Is(first.Check(), candidate.ErrLost) {
		t.Error("the slow reply lengthened the term")
	}
	f.requireEnd(first, candidate.ErrLost)

	// There was no other holder meanwhile, so it starts a new term without the controller.
	p.onWrite.Store(nil)
	close(first.finish)
	f.requireLargerToken(first, await(f, p.terms))
}

func TestLostRepliesCostNeitherTheLeaseNorTheTerm(t *testing.T) {
	f := newFixture(t)
	p := f.start("a")
	var writes atomic.Int64
	p.intercept(func(send func() error) error {
		if err := send(); writes.Add(1)%4 != 1 {
			return err
		}
		return errors.New("the reply is lost")
	})
	f.offer("a", v1alpha1.PredecessorExpired)
	first := await(f, p.terms)
	f.until("a renewal's reply was lost too", func() bool { return writes.Load() > 7 })
	f.ok(first.Check())
}

func TestWorkThatFailsReleasesAndEndsRun(t *testing.T) {
	f := newFixture(t)
	failure := errors.New("broken")
	p := f.run(f.config("a"), func(context.Context, *candidate.Term) error { return failure })
	f.offer("a", v1alpha1.PredecessorExpired)
	if err := await(f, p.result); !errors.Is(err, failure) || !v1alpha1.Released(f.lease()) || f.registered("a").Name != "" {
		t.Errorf("got %v, and left %v", err, f.lease())
	}
}

func TestWorkThatPanicsLeavesTheLeaseToExpire(t *testing.T) {
	f := newFixture(t)
	c, err := candidate.New(server, f.config("a"))
	f.ok(err)
	panicked := make(chan *candidate.Term, 1)
	go func() {
		defer func() {
			term, _ := recover().(*candidate.Term)
			panicked <- term
		}()
		_ = c.Run(f.ctx, func(_ context.Context, term *candidate.Term) error { panic(term) })
	}()
	f.offer("a", v1alpha1.PredecessorExpired)

	term := await(f, panicked)
	f.until("the term expires", func() bool { return term.Check() != nil })
	if v1alpha1.Released(f.lease()) || f.registered("a").Name != "" {
		t.Errorf("it left the Lease %v and the candidate %v", f.lease(), f.registered("a"))
	}
}

func TestLateReleaseByClientGoDoesNotCountAsTheHolders(t *testing.T) {
	f := newFixture(t)
	f.leading()
	if v1alpha1.Released(f.edit(func(lease *coordinationv1.Lease) {
		lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: ptr.To(""), LeaseDurationSeconds: ptr.To[int32](1)}
	})) {
		t.Error("a successor would start while the holder works")
	}
}

func TestAcceptingDoesNotShortenAnUnknownPredecessorsLease(t *testing.T) {
	f := newFixture(t)
	f.start("a")
	f.edit(func(lease *coordinationv1.Lease) {
		lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: ptr.To("a"), LeaseDurationSeconds: ptr.To[int32](3600)}
	})
	if f.awaitRenewals(1); v1alpha1.Duration(f.lease()) < 59*time.Minute {
		t.Errorf("it now lasts %v", v1alpha1.Duration(f.lease()))
	}
}

func TestTwinThatComesLaterLeavesTheLeaseAlone(t *testing.T) {
	f := newFixture(t)
	f.leading()
	accepted := f.lease().Annotations[v1alpha1.IncarnationAnnotation]
	f.start("a")
	if f.awaitRenewals(3); f.lease().Annotations[v1alpha1.IncarnationAnnotation] != accepted {
		t.Errorf("the Lease went from %s to %v", accepted, f.lease().Annotations)
	}
}
