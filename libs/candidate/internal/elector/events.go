package elector

import (
	"cmp"
	"context"
	"errors"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// ShutDown records that the candidate must exit. It may be called at any time, and repeatedly.
func (s *State) ShutDown() { s.shuttingDown, s.stop = true, cmp.Or(s.stop, Shutdown) }

// WorkReturned records the result of the work that StartWork began.
func (s *State) WorkReturned(err error) {
	cause := Finished
	if err != nil {
		cause = Failed
	}
	s.phase, s.stop = stopped, cmp.Or(s.stop, cause)
}

// Watched records a watch event, during a Wait that asks for one. lease is nil if it was deleted.
func (s *State) Watched(lease *coordinationv1.Lease, now time.Time) {
	switch {
	case s.phase == standby:
		s.considerOffer(lease)
	case lease != nil && notNewer(lease, s.hold.lease):
		// The watch lags behind our own writes.
	case s.hold.owns(lease):
		s.hold.lease = lease
		s.notePreferredHolder()
	default:
		s.dueAt = now // Renew at once: the server's answer shows whether the Lease is still ours.
	}
}

func notNewer(lease, than *coordinationv1.Lease) bool {
	order, err := resourceversion.CompareResourceVersion(lease.ResourceVersion, than.ResourceVersion)
	return err == nil && order <= 0
}

// considerOffer takes a Lease that a standby has read or watched. If the standby may accept that
// Lease, it becomes s.offer.
func (s *State) considerOffer(lease *coordinationv1.Lease) {
	s.offer, s.dueAt = nil, time.Time{}
	if s.mayAccept(lease) {
		s.offer = lease
	}
}

func (s *State) notePreferredHolder() {
	if name := v1alpha1.PreferredHolder(s.hold.lease); s.stop == "" && name != "" && name != s.name {
		s.stop, s.preferred = Preferred, name
	}
}

// A Reply is the result of a request. If a Read finds no Lease, Lease and Err are both nil.
type Reply struct {
	Lease *coordinationv1.Lease
	Err   error
	// Random is from 0 to 1, and jitters the delay before a retry.
	Random float64
}

// Replied records the result of the request in flight. If it returns a warning, the caller logs
// that with the error.
func (s *State) Replied(r Reply, now time.Time) (warning string) {
	req := s.inFlight
	s.inFlight = request{}
	if s.phase == standby {
		return s.repliedToStandby(req, r, now)
	}

	// After a conflict, read the Lease. If it is still ours, the attempt goes on and writes again.
	switch {
	case req.verb != Read && (apierrors.IsConflict(r.Err) || apierrors.IsNotFound(r.Err)):
		s.attempt.mustRead = true
		return ""
	case req.verb == Read && r.Err == nil && s.hold.owns(r.Lease):
		s.hold.lease = r.Lease
		return ""
	}

	s.attempt = attempt{}
	switch {
	case s.phase == releasing:
		if s.phase = ended; r.Err != nil {
			return "Lease not released; a successor waits for it to expire"
		}
	case r.Err != nil:
		if s.retryLater(r, now); s.phase != stopped {
			return "Lease not renewed"
		}
	case req.verb == Read:
		s.term.end(Revoked, now)
	default:
		s.term.extend(s.renewed(req, r.Lease), now)
		s.notePreferredHolder()
	}
	return ""
}

func (s *State) repliedToStandby(req request, r Reply, now time.Time) (warning string) {
	replaced := s.replacedHold
	s.replacedHold = hold{}
	switch {
	case r.Err == nil && req.verb == Read:
		s.considerOffer(r.Lease)
	case r.Err == nil:
		s.phase, s.stop, s.preferred = accepted, "", ""
		s.term = Term{Token: r.Lease.ResourceVersion, Deadline: s.renewed(req, r.Lease)}
		if s.shuttingDown {
			s.stop = Shutdown
		}
		s.notePreferredHolder()
	case apierrors.IsConflict(r.Err):
		// Our acceptance was based on an outdated version of the Lease. The newer version may be
		// our own earlier acceptance, whose reply was lost, so go back to the hold that can
		// recognize it.
		if s.retryLater(r, now); replaced.lease != nil {
			s.hold = replaced
		}
	default:
		// A failed acceptance may have been stored all the same, so its hold is kept.
		if s.retryLater(r, now); !errors.Is(r.Err, context.Canceled) {
			return "cannot reach the Lease; trying again"
		}
	}
	return ""
}

// renewed records a successful acceptance or renewal, and returns the term's new deadline.
func (s *State) renewed(req request, stored *coordinationv1.Lease) (deadline time.Time) {
	s.hold.acknowledged(stored)
	s.dueAt, s.retryDelay = req.sentAt.Add(s.timing.RenewInterval()), 0
	// Count from when the request was sent: a slow reply must not lengthen the term.
	return req.sentAt.Add(s.timing.termLength())
}

func (s *State) retryLater(r Reply, now time.Time) {
	s.retryDelay = s.timing.NextRetryDelay(s.retryDelay)
	s.dueAt = now.Add(Jittered(s.retryDelay, r.Random))
}
