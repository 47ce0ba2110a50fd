package elector

import "time"

// A Cause says why the work stops or a term ends. The values appear in logs, metrics and spans.
type Cause string

// The reasons for which [Term.EndedBy] reports a term as over.
const (
	// Expired means that the Lease was not renewed in time.
	Expired Cause = "expired"
	// Revoked means that the Lease was deleted, or has another holder.
	Revoked Cause = "revoked"
	// Released means that the holder ended the term itself, for one of the reasons below.
	Released Cause = "released"
)

// The reasons for which a holder gives up a term that is still valid.
const (
	// Preferred means that the Lease asks the holder to hand over to another candidate.
	Preferred Cause = "preferred"
	// Shutdown means that the candidate was told to exit.
	Shutdown Cause = "shutdown"
	// Finished means that the work returned nil without being told to stop.
	Finished Cause = "finished"
	// Failed means that the work returned an error without being told to stop.
	Failed Cause = "failed"
)

// A Term is the period in which no successor can have started. The zero value has expired.
type Term struct {
	// Token is the resourceVersion of the write that accepted the Lease.
	Token string
	// Deadline is when the term expires unless a renewal succeeds first.
	Deadline time.Time

	endedEarly Cause
}

// EndedBy returns why the term is over, or "" if it is still valid. A term that is over never
// becomes valid again.
func (t Term) EndedBy(now time.Time) Cause {
	if t.endedEarly == "" && !now.Before(t.Deadline) {
		return Expired
	}
	return t.endedEarly
}

func (t *Term) extend(deadline, now time.Time) {
	if t.EndedBy(now) == "" && deadline.After(t.Deadline) {
		t.Deadline = deadline
	}
}

func (t *Term) end(cause Cause, now time.Time) {
	if t.EndedBy(now) == "" {
		t.endedEarly = cause
	}
}
