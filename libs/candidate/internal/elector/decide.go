package elector

import (
	"cmp"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
)

// A Verb is a kind of action.
type Verb string

// The verbs. The caller reports the result of Read, Accept, Renew and Release to [State.Replied].
const (
	Wait Verb = "wait" // Block until an event, or until Action.Until if that is not zero.

	Read    Verb = "read"    // Get the Lease.
	Accept  Verb = "accept"  // Update the Lease to Action.Lease, which begins a term.
	Renew   Verb = "renew"   // Update the Lease to Action.Lease, which extends the term.
	Release Verb = "release" // Update the Lease to Action.Lease, which has no holder, because of Action.Cause.
	Cancel  Verb = "cancel"  // Cancel the request in flight. Its result must still be reported.

	BeginTerm  Verb = "begin term"  // Set up for a new term. The work may start at Action.Until.
	StartWork  Verb = "start work"  // Call the work.
	StopWork   Verb = "stop work"   // Cancel the work's context, because of Action.Cause.
	EndTerm    Verb = "end term"    // Let the term's users see that it is over, before any release.
	ReportTerm Verb = "report term" // Record that the term has ended because of Action.Cause.
	Exit       Verb = "exit"        // Return, with the work's error if Action.Cause is Failed.
)

// An Action is the next thing to do. Its Verb says which of the other fields are set.
type Action struct {
	Verb Verb
	// Until is the end of a Wait, the deadline of a request, or for BeginTerm the time when the
	// work may start.
	Until time.Time
	// Watch means that a Wait also ends with a watch event. At any other time the caller holds
	// watch events back, and needs to keep only the newest.
	Watch bool
	// Lease is a fresh copy, which the caller may annotate. For BeginTerm it is the accepted Lease.
	Lease *coordinationv1.Lease
	Cause Cause
	// Preferred names the other candidate if the work stops because of one.
	Preferred string
	// PredecessorTrace, for BeginTerm, is the traceparent of the term that released the Lease.
	PredecessorTrace string
}

// Decide returns the next action.
func (s State) Decide(now time.Time) Action {
	switch s.phase {
	case standby:
		return s.decideAsStandby(now)
	case accepted:
		return Action{Verb: BeginTerm, Until: s.hold.safeAt, Lease: s.hold.lease.DeepCopy(), PredecessorTrace: s.hold.predecessorTrace}
	case waiting, working, stopping:
		return s.decideAsHolder(now)
	case stopped:
		if s.busy() {
			return s.cancelAndWait()
		}
		return Action{Verb: EndTerm, Cause: cmp.Or(s.term.EndedBy(now), s.stop)}
	case releasing:
		return s.decideRelease(now)
	case ended:
		return Action{Verb: ReportTerm, Cause: s.stop}
	default:
		return Action{Verb: Exit, Cause: s.stop}
	}
}

func (s State) decideAsStandby(now time.Time) Action {
	switch {
	case s.shuttingDown && s.inFlight.verb == Read:
		return s.cancelAndWait()
	case s.busy():
		// A shutdown does not cancel an acceptance, or the Lease could be left accepted and
		// never released.
		return Action{Verb: Wait}
	case s.shuttingDown:
		return Action{Verb: Exit, Cause: Shutdown}
	case s.offer != nil:
		return Action{Verb: Accept, Lease: s.acceptance(now), Until: now.Add(s.timing.acceptTimeout())}
	case s.dueAt.IsZero() || now.Before(s.dueAt):
		return Action{Verb: Wait, Until: s.dueAt, Watch: true}
	default:
		return Action{Verb: Read, Until: now.Add(s.timing.ReadTimeout())}
	}
}

// decideAsHolder goes on renewing until the work has returned, so that work which is slow to
// stop does not overlap with a successor's.
func (s State) decideAsHolder(now time.Time) Action {
	lost := s.term.EndedBy(now)
	switch cause := cmp.Or(lost, s.stop); {
	case cause != "" && s.phase != stopping:
		return Action{Verb: StopWork, Cause: cause, Preferred: s.preferred}
	case lost != "":
		return Action{Verb: Wait} // for the work to return
	case s.phase == waiting && !now.Before(s.hold.safeAt):
		return Action{Verb: StartWork}
	}

	wakeAt := s.term.Deadline
	if s.phase == waiting {
		wakeAt = earlier(wakeAt, s.hold.safeAt)
	}
	switch {
	case s.busy():
		return Action{Verb: Wait, Until: wakeAt}
	case s.attempt.mustRead:
		return Action{Verb: Read, Until: s.attempt.deadline}
	case now.Before(s.dueAt):
		return Action{Verb: Wait, Until: earlier(wakeAt, s.dueAt), Watch: true}
	default:
		deadline := cmp.Or(s.attempt.deadline, earlier(now.Add(s.timing.renewTimeout()), s.term.Deadline))
		return Action{Verb: Renew, Lease: s.renewal(s.hold.lease, s.hold.safeAt, now), Until: deadline}
	}
}

func (s State) decideRelease(now time.Time) Action {
	switch {
	case s.busy():
		return Action{Verb: Wait}
	case s.attempt.mustRead:
		return Action{Verb: Read, Until: s.attempt.deadline}
	default:
		deadline := cmp.Or(s.attempt.deadline, now.Add(s.timing.CleanupTimeout()))
		return Action{Verb: Release, Lease: s.hold.release(now), Until: deadline, Cause: s.stop}
	}
}

func (s State) cancelAndWait() Action {
	if s.inFlight.cancelled {
		return Action{Verb: Wait}
	}
	return Action{Verb: Cancel}
}

// Start records that the caller is about to carry out a, which Decide has just returned for the
// same now.
func (s *State) Start(a Action, now time.Time) {
	switch a.Verb {
	case Wait, Exit:
	case Read, Accept, Renew, Release:
		s.startRequest(a, now)
	case Cancel:
		s.inFlight.cancelled = true
	case BeginTerm:
		s.phase = waiting
	case StartWork:
		s.phase = working
	case StopWork:
		if s.phase == working {
			s.phase = stopping
		} else {
			s.phase = stopped
		}
	case EndTerm:
		// End the term locally before the release is sent, because a successor then starts at once.
		s.term.end(Released, now)
		s.phase, s.stop, s.attempt = releasing, a.Cause, attempt{}
		// A term that only expired is left in the Lease, so that we can accept it again without
		// the controller.
		if a.Cause == Revoked || (a.Cause == Expired && !s.shuttingDown) {
			s.phase = ended
		}
	case ReportTerm:
		if a.Cause == Finished || a.Cause == Failed {
			s.phase = done
		} else {
			s.phase, s.dueAt, s.retryDelay = standby, now, 0
		}
	}
}

func (s *State) startRequest(a Action, now time.Time) {
	s.inFlight = request{verb: a.Verb, sentAt: now}
	if s.phase != standby {
		s.attempt = attempt{deadline: a.Until}
	}
	if a.Verb == Accept {
		h := s.holdForOffer(now)
		if h.incarnation != s.hold.incarnation {
			s.replacedHold, s.incarnations = s.hold, s.incarnations+1
		}
		s.hold, s.offer = h, nil
	}
	if a.Verb == Accept || a.Verb == Renew {
		s.hold.sending(a.Lease)
	}
}
