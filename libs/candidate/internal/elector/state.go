// Package elector makes every decision that one candidate takes about the Lease: when to
// accept it, when the work may start and must stop, and when to renew and release.
//
// It has no clock, goroutine, randomness or I/O. Its caller runs this loop:
//
//  1. Ask [State.Decide] for an action, and record it with [State.Start].
//  2. Carry the action out. Requests and the work run in the background.
//  3. If the action is [Wait], block until its time is up or there is an event, and report
//     the event: [State.Watched], [State.Replied], [State.WorkReturned] or [State.ShutDown].
//
// The times that the caller passes must never go back, and must not be the zero time.
//
// Registering the LeaseCandidate and answering pings are not decided here. They affect whom
// the controller chooses, but not whether two holders can overlap.
package elector

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
)

// A phase is how far the candidate is through a term. A term passes through the phases in
// this order, and may skip working, stopping and releasing.
type phase int

const (
	standby   phase = iota // There is no term.
	accepted               // The API server has stored our acceptance of the Lease.
	waiting                // The previous holder may still be working.
	working                // The work is running.
	stopping               // The work has been told to stop, and has not returned yet.
	stopped                // The work has returned, or will never start.
	releasing              // The term has ended, and the Lease is being released.
	ended                  // The term has ended, and no more requests are needed for it.
	done                   // The work returned without being told to, so the candidate exits.
)

// A State is everything that one candidate's decisions depend on. Assignment copies it: the
// Leases and slices that it refers to are never modified, and the caller must not modify a
// Lease that it has passed in.
type State struct {
	name   string
	timing Timing
	// Each incarnation is made unique by runID and by the number of incarnations used before it.
	runID        string
	incarnations int

	phase        phase
	shuttingDown bool

	// offer is a Lease that names this candidate and is about to be accepted, or nil.
	offer *coordinationv1.Lease
	// hold belongs to the current term. Between terms it belongs to the latest term, or to the
	// latest attempt to accept the Lease.
	hold hold
	// replacedHold is what hold was before the acceptance in flight replaced it, if it did.
	replacedHold hold

	term Term
	// stop is the first reason that arose to stop the work, apart from the loss of the term.
	// Once the term has ended, it is the reason that is reported, which may be the loss.
	stop Cause
	// preferred names the other candidate if stop is Preferred.
	preferred string

	inFlight request
	attempt  attempt
	// dueAt is when a standby next reads the Lease, or a holder next renews it. It is zero
	// while a standby relies on the watch alone.
	dueAt time.Time
	// retryDelay is the last delay after a failed request, without jitter, or zero.
	retryDelay time.Duration
}

// A request is one call to the API server. At most one is in flight. The zero value is none.
type request struct {
	verb      Verb
	sentAt    time.Time
	cancelled bool
}

// An attempt is a renewal or a release in progress. It writes the Lease, and after a conflict
// it reads the Lease and writes again, all within one deadline. The zero value is none.
type attempt struct {
	deadline time.Time
	mustRead bool
}

// New returns the state of a standby. runID must differ for every State that is ever created
// under this name, in any process.
func New(name, runID string, timing Timing) State {
	return State{name: name, runID: runID, timing: timing}
}

// Term returns the current term, or else the latest one.
func (s State) Term() Term { return s.term }

func (s State) busy() bool { return s.inFlight != request{} }
