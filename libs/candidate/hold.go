package candidate

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// A hold is this process's knowledge of a Lease that it has accepted, or tried to. One
// goroutine uses it.
type hold struct {
	incarnation string
	lease       *coordinationv1.Lease // the newest known
	// stamps are the renewTimes that may be stored: the last that was acknowledged, and any
	// sent since.
	stamps []*metav1.MicroTime
	// sent is when the last acknowledged write was sent.
	sent time.Time
	// clear is when no earlier holder can be at work any more.
	clear time.Time
	// predecessor is the Lease's TraceAnnotation as it was offered.
	predecessor string
}

// owns reports whether a Lease is as this hold left it. Its renewTime tells of a client-go
// process with the same name, which keeps our annotation.
func (h *hold) owns(lease *coordinationv1.Lease) bool {
	return h != nil && lease != nil && lease.UID == h.lease.UID && v1alpha1.Holder(lease) == v1alpha1.Holder(h.lease) &&
		lease.Annotations[v1alpha1.IncarnationAnnotation] == h.incarnation && slices.ContainsFunc(h.stamps, lease.Spec.RenewTime.Equal)
}

// accept begins a term. It returns a hold even with an error, as the write may have landed.
func (c *Candidate) accept(ctx context.Context, lease *coordinationv1.Lease, last *hold) (*hold, error) {
	h := &hold{incarnation: c.cfg.Name + "/" + rand.Text(), lease: lease, clear: time.Now()}
	predecessor, _ := v1alpha1.Offer(lease)
	switch {
	case last.owns(lease):
		h = last // Our own work has stopped, and nobody has come between.
	case predecessor != v1alpha1.PredecessorReleased && predecessor != v1alpha1.PredecessorExpired:
		h.clear = h.clear.Add(max(c.cfg.LeaseDuration, v1alpha1.Duration(lease)))
	}
	h.predecessor = lease.Annotations[v1alpha1.TraceAnnotation]
	next := lease.DeepCopy()
	delete(next.Annotations, v1alpha1.OfferAnnotation)
	delete(next.Annotations, v1alpha1.TraceAnnotation)
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, v1alpha1.IncarnationAnnotation, h.incarnation)
	next.Spec.AcquireTime = ptr.To(metav1.NowMicro())

	// Were it abandoned at a shutdown, the Lease could be left accepted and unreleased.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(2*c.renewInterval(), c.partingTime()))
	defer cancel()
	err := c.write(ctx, h, next)
	if apierrors.IsConflict(err) && last != nil {
		return last, err // This was an old view, and an earlier attempt may be what changed it.
	}
	return h, err
}

// write renews. The update has the Lease's UID, or it would bring a deleted one back.
func (c *Candidate) write(ctx context.Context, h *hold, next *coordinationv1.Lease) error {
	// Read the clock first: a slow reply must not lengthen the term.
	sent := time.Now()
	next.Spec.RenewTime = v1alpha1.NextTime(sent, next.Spec.RenewTime)
	// Should we die while waiting for a predecessor, the Lease must not expire before that wait is over.
	next.Spec.LeaseDurationSeconds = ptr.To(int32(math.Ceil(max(c.cfg.LeaseDuration, h.clear.Sub(sent)).Seconds())))
	h.stamps = append(h.stamps, next.Spec.RenewTime)
	written, err := c.leases.Update(ctx, next, metav1.UpdateOptions{})
	if err == nil {
		h.lease, h.sent, h.stamps = written, sent, []*metav1.MicroTime{written.Spec.RenewTime}
	}
	return err
}

var errTaken = errors.New("the Lease was deleted, or has another holder")

// change repeats a conditional write for as long as the Lease is still ours.
func (c *Candidate) change(ctx context.Context, h *hold, write func(*coordinationv1.Lease) error) error {
	for {
		err := write(h.lease.DeepCopy())
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return err
		}
		lease, err := c.read(ctx)
		if err != nil {
			return err
		}
		if !h.owns(lease) {
			return errTaken
		}
		h.lease = lease
	}
}

func (c *Candidate) renew(ctx context.Context, h *hold) error {
	// One request that hangs must leave time for another.
	ctx, cancel := context.WithTimeout(ctx, c.renewInterval()*3/2)
	defer cancel()
	return c.change(ctx, h, func(next *coordinationv1.Lease) error { return c.write(ctx, h, next) })
}

func (c *Candidate) release(ctx context.Context, h *hold) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.partingTime())
	defer cancel()
	return c.change(ctx, h, func(next *coordinationv1.Lease) error {
		next.Spec.HolderIdentity = ptr.To("")
		delete(next.Annotations, v1alpha1.IncarnationAnnotation)
		if span := traceparent(ctx); span != "" {
			next.Annotations[v1alpha1.TraceAnnotation] = span
		}
		// If we were still waiting for our predecessor, then so must our successor.
		if !time.Now().Before(h.clear) {
			next.Spec.LeaseDurationSeconds = ptr.To[int32](1)
		}
		_, err := c.leases.Update(ctx, next, metav1.UpdateOptions{})
		return err
	})
}
