package election

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
	"github.com/tenure/tenure/operators/election/ballot"
)

// A round holds the state of one call of sync, which takes one election one step further.
type round struct {
	*controller
	*history
	name     cache.ObjectName
	current  *coordinationv1.Lease // nil if there is none
	entries  []entry
	warnings map[string]bool
}

// isRace reports whether a write failed only because of a change that the cache has yet to show.
func isRace(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}

func (c *controller) sync(ctx context.Context, name cache.ObjectName) (again time.Duration, err error) {
	r := &round{controller: c, name: name, warnings: map[string]bool{}}
	if r.entries, err = c.cachedEntries(ctx, name); err != nil {
		return 0, err
	}
	if len(r.entries) == 0 {
		c.histories.Delete(name)
		return 0, nil
	}
	if r.current, err = c.cachedLease(ctx, name); err != nil {
		return 0, err
	}
	remembered, _ := c.histories.LoadOrStore(name, &history{candidates: map[types.UID]*candidateHistory{}})
	r.history = remembered.(*history)
	r.observe(r.current, r.entries, time.Now())
	if r.current != nil && r.current.ResourceVersion == r.replacedVersion {
		return c.Window, nil // The cache does not show our last write yet.
	}
	if pause := r.pauseLeft(); pause > 0 {
		return pause, nil
	}
	defer func() { r.reported = r.warnings }()

	// Resend the pings that could not be written. The server may have been at fault, so a ping that
	// now succeeds gives the candidate a whole window to answer.
	resendErr := r.pingAll(ctx, func(e entry) bool { return r.historyOf(e).pingFailed })
	now := time.Now()
	lease := r.lease(r.current, now)
	out := c.Step(r.eligible(ctx, lease, now), lease)
	if out.Dispute != "" {
		r.warn(ctx, r.eventObject(), "StrategyDisputed", out.Dispute)
	}
	if out.Err != nil {
		r.warn(ctx, r.eventObject(), "NoCandidateAnswers", out.Err.Error())
	}
	if len(out.Ping) > 0 || out.Write != nil {
		err = r.applyOutcome(ctx, out)
	}
	collectIn, collectErr := r.collectSilent(ctx, now)
	return min(cmp.Or(r.pauseLeft(), out.Requeue, collectIn), collectIn), errors.Join(resendErr, err, collectErr)
}

// pauseLeft returns how much longer the election rests, after a write of its Lease was forbidden.
func (r *round) pauseLeft() time.Duration {
	if r.refusedAt.IsZero() {
		return 0
	}
	return max(r.Window-time.Since(r.refusedAt), 0)
}

func (r *round) historyOf(e entry) *candidateHistory { return r.history.candidates[e.GetUID()] }

// eligible returns the candidates that are valid and are not being deleted.
func (r *round) eligible(ctx context.Context, lease *ballot.Lease, now time.Time) (all []ballot.Candidate) {
	for _, e := range r.entries {
		c, err := e.candidate()
		if slices.ContainsFunc(all, func(other ballot.Candidate) bool { return other.Name == c.Name }) {
			err = errors.New("a candidate of tenure.example.com has the same name")
		}
		if err != nil {
			r.warn(ctx, e.Object, "CandidateUnfit", fmt.Sprintf("%s is left out of the election: %v", c.Name, err))
		} else if e.GetDeletionTimestamp() == nil {
			c.Heard, c.Pinged = age(now, r.historyOf(e).heardAt), age(now, r.historyOf(e).pingedAt)
			if c.Stuck = r.historyOf(e).stuck(c.Name, lease, now); c.Stuck {
				r.warn(ctx, e.Object, "OfferNotAccepted", c.Name+" answers pings but did not accept the Lease, and ranks last for a while")
			}
			c.SetAside = r.whySetAside(ctx, e, now)
			all = append(all, c)
		}
	}
	return all
}

// whySetAside returns why a candidate ranks last although it accepts offers, or "".
func (r *round) whySetAside(ctx context.Context, e entry, now time.Time) string {
	if until, err := time.Parse(time.RFC3339, e.GetAnnotations()[v1alpha1.StandAsideAnnotation]); err == nil && now.Before(until) {
		return "was asked to stand aside"
	}
	if length := r.terms.backOff(e, now); length > 0 {
		r.warn(ctx, e.Object, "BackingOff", fmt.Sprintf("%s had a short or failed term, and ranks last for %v", e.GetName(), length))
		return "had a short or failed term"
	}
	return ""
}

func (r *round) pingAll(ctx context.Context, wanted func(entry) bool) error {
	// An answer is valid for only one window. So give up early on a ping that hangs, to leave time
	// to write the Lease while the other candidates' answers are valid.
	ctx, cancel := context.WithTimeout(ctx, r.Window/3)
	defer cancel()
	var pings sync.WaitGroup
	errs := make([]error, len(r.entries))
	for i, e := range r.entries {
		if !wanted(e) {
			continue
		}
		pings.Go(func() {
			a := r.historyOf(e)
			switch err := r.ping(ctx, e); {
			case err == nil:
				a.pingedAt, a.pingFailed = time.Now(), false
				countWrite(ctx, "ping")
			case !isRace(err):
				a.pingedAt, a.pingFailed = cmp.Or(a.pingedAt, time.Now()), true
				errs[i] = fmt.Errorf("ping %s: %w", e.GetName(), err)
			}
		})
	}
	pings.Wait()
	return errors.Join(errs...)
}

// collectSilent deletes the candidates that have not renewed for CollectAfter, and returns when to
// check again. It pings each one first, because a live candidate may renew less often than that.
func (r *round) collectSilent(ctx context.Context, now time.Time) (next time.Duration, err error) {
	untilDue := func(e entry) time.Duration {
		return r.CollectAfter - now.Sub(cmp.Or(r.historyOf(e).heardAt, r.historyOf(e).firstSeenAt))
	}
	err = r.pingAll(ctx, func(e entry) bool { return untilDue(e) <= 0 && r.historyOf(e).pingedAt.IsZero() })
	next = r.CollectAfter
	for _, e := range r.entries {
		if left := max(untilDue(e), r.Window-now.Sub(cmp.Or(r.historyOf(e).pingedAt, now))); left > 0 {
			next = min(next, left)
		} else if e.GetDeletionTimestamp() != nil {
			continue
		} else if failed := r.collect(ctx, e); failed == nil {
			r.Logger.InfoContext(ctx, "collected", "lease", r.name.String(), "candidate", e.GetName())
			countWrite(ctx, "collect")
		} else if !isRace(failed) {
			err = errors.Join(err, fmt.Errorf("collect %s: %w", e.GetName(), failed))
		}
	}
	return next, err
}

// eventObject returns the object to which an Event about the whole election is attached.
func (r *round) eventObject() client.Object {
	if r.current != nil {
		return r.current
	}
	return slices.MinFunc(r.entries, func(a, b entry) int { return cmp.Compare(a.GetName(), b.GetName()) }).Object
}

// warn logs a problem and records an Event, but only once for as long as the problem lasts.
func (r *round) warn(ctx context.Context, about client.Object, reason, message string) {
	if r.warnings[message] = true; !r.reported[message] {
		r.Logger.WarnContext(ctx, message, "lease", r.name.String())
		r.Events.Eventf(about, nil, corev1.EventTypeWarning, reason, "Elect", "%.250s", message)
	}
}
