package candidate_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/libs/candidate"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

func TestTermsClientSendsNoWriteAfterItsDeadline(t *testing.T) {
	f := newFixture(t)
	p, held := f.leading()
	c := f.connect(held.RESTConfig(server))
	f.ok(f.write(c))
	p.intercept(func(func() error) error { return errors.New("cut off") })
	f.until("the term is over", func() bool { return held.Check() != nil })
	var written corev1.ConfigMapList
	err := f.write(c)
	if f.ok(c.List(f.ctx, &written, client.InNamespace(f.namespace))); !errors.Is(err, candidate.ErrLost) || len(written.Items) != 1 {
		t.Errorf("the late write gave %v, and %d have landed", err, len(written.Items))
	}
}

func TestCandidateStandsOnlyWhileItIsReady(t *testing.T) {
	f := newFixture(t)
	var ready atomic.Bool
	var checks atomic.Int64
	cfg := f.config("a")
	cfg.Ready = func(context.Context) error {
		if checks.Add(1); !ready.Load() {
			return errors.New("sick")
		}
		return nil
	}
	p := f.run(cfg, nil)
	f.until("it has checked twice", func() bool { return checks.Load() >= 2 })
	for range 2 {
		if f.registered("a").Name != "" {
			t.Fatal("it stands")
		}
		ready.Store(true)
		f.until("it stands", func() bool { return f.registered("a").Name != "" })
		f.offer("a", v1alpha1.PredecessorExpired)
		held := await(f, p.terms)
		ready.Store(false)
		f.requireEnd(held, candidate.ErrNotReady)
		close(held.finish)
		f.until("it releases and withdraws", func() bool { return v1alpha1.Released(f.lease()) && f.registered("a").Name == "" })
		if why := f.lease().Annotations[v1alpha1.EndedAnnotation]; why != "unready" {
			t.Errorf("the Lease says that the term ended as %q", why)
		}
	}
}

func TestWorkThatDoesNotStopFailsRunAndReleasesNothing(t *testing.T) {
	f := newFixture(t)
	cfg := f.config("a")
	cfg.StopTimeout = 100 * time.Millisecond
	p := f.run(cfg, nil)
	f.offer("a", v1alpha1.PredecessorExpired)
	held := await(f, p.terms)
	p.stop()
	if err := await(f, p.result); !errors.Is(err, candidate.ErrNotStopped) {
		t.Fatalf("Run returned %v", err)
	}
	f.until("the term expires", func() bool { return held.Check() != nil })
	if v1alpha1.Holder(f.lease()) != "a" {
		t.Errorf("it left the Lease %v", f.lease())
	}
}

func TestFallbackTakesTheLeaseOnlyWhenThatIsSafe(t *testing.T) {
	f := newFixture(t)
	start := func(name string) *process {
		cfg := f.config(name)
		cfg.FallbackAfter = time.Second
		return f.run(cfg, nil)
	}
	// Nothing is known of who held a missing Lease, so the first holder waits for one duration.
	started, a := time.Now(), start("a")
	first := await(f, a.terms)
	if first.began.Sub(started) < duration || !strings.Contains(f.lease().Annotations[v1alpha1.ReasonAnnotation], "itself") {
		t.Errorf("it began after %v, with the Lease %v", first.began.Sub(started), f.lease())
	}

	// b sees no renewal, because its watch is stuck. It must not take that for an expiry.
	b := start("b")
	f.until("b has registered", func() bool { return f.registered("b").Name != "" })
	b.watches.Lock()
	f.awaitRenewals(8)
	b.watches.Unlock()
	f.ok(first.Check())

	a.intercept(func(func() error) error { return errors.New("cut off") })
	second := await(f, b.terms)
	if first.Check() == nil {
		t.Error("the terms overlap")
	}
	f.requireLargerToken(first, second)
	// The controller is back, and corrects the choice.
	f.prefer("a")
	f.requireEnd(second, candidate.ErrPreferred)
}
