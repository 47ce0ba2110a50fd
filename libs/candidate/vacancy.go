package candidate

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/libs/candidate/internal/elector"
	"github.com/tenure/tenure/libs/candidate/internal/series"
)

// watchVacancy notices when the Lease needs a holder and gets none. It tells a missing election
// controller from an API server that cannot be reached, and with [Config.FallbackAfter] it offers the
// Lease to this candidate. It makes no request while the watch shows renewals.
func (c *Candidate) watchVacancy(ctx context.Context, changes mailbox[*coordinationv1.Lease]) {
	var (
		vacancy   elector.Vacancy
		unelected int64
		failedAt  time.Time // when a read last failed
		warnedAt  = map[string]time.Time{}
	)
	report := func(now int64) {
		series.Unelected.Add(ctx, now-unelected)
		unelected = now
	}
	defer report(0)
	warn := func(message string, facts ...any) {
		if time.Since(warnedAt[message]) >= time.Minute && ctx.Err() == nil {
			warnedAt[message] = time.Now()
			c.log.WarnContext(ctx, message, facts...)
		}
	}
	patience := c.cfg.LeaseDuration
	if c.cfg.FallbackAfter > 0 {
		patience = min(patience, c.cfg.FallbackAfter)
	}

	vacancy.See(nil, time.Now())
	for ticks := time.Tick(min(c.timing.RenewInterval(), time.Second)); ; {
		select {
		case <-ctx.Done():
			return
		case lease := <-changes:
			vacancy.See(lease, time.Now())
		case <-ticks:
		}
		if vacancy.Length(time.Now()) < patience {
			report(0)
			clear(warnedAt)
			continue
		}
		// The watch may be what is silent.
		requestCtx, cancel := context.WithTimeout(ctx, c.timing.RenewInterval())
		lease, err := c.read(requestCtx)
		if err == nil {
			vacancy.See(lease, time.Now())
		}
		// Time in which the API server did not answer does not count: the controller could not act either.
		switch length := min(vacancy.Length(time.Now()), time.Since(failedAt)); {
		case err != nil:
			failedAt = time.Now()
			warn("cannot read the Lease from the API server", "error", err)
		case length < patience:
		case c.cfg.FallbackAfter > 0 && length >= c.cfg.FallbackAfter:
			if err := c.offerToSelf(requestCtx, vacancy); err != nil {
				warn("the Lease has no holder, and cannot be taken without the election controller", "error", err)
				report(1)
			}
		default:
			warn("the Lease has no holder, and none has been chosen; check that the election controller runs", "for", length.Round(time.Second))
			report(1)
		}
		cancel()
	}
}

// offerToSelf writes the offer that the election controller would. The candidate then accepts it as it
// would any other.
func (c *Candidate) offerToSelf(ctx context.Context, vacancy elector.Vacancy) (err error) {
	reason := fmt.Sprintf("took the Lease itself, because no election controller had acted for %v", c.cfg.FallbackAfter)
	offer := vacancy.Offer(c.cfg.Name, reason, c.timing, time.Now())
	if offer.ResourceVersion == "" {
		offer.Name = c.cfg.Lease
		_, err = c.leases.Create(ctx, offer, metav1.CreateOptions{})
	} else {
		_, err = c.leases.Update(ctx, offer, metav1.UpdateOptions{})
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) { // Another candidate was first.
		return nil
	}
	if err == nil {
		c.log.WarnContext(ctx, reason)
	}
	return err
}
