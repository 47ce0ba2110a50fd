package election

import (
	"errors"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/hold"
)

// An incumbent is the primary's side of the election's pure core, as [seat] is the standby's. It
// has no clock and makes no request. It is immutable. The state that changes during a term is in
// the [hold.Schedule] that it creates. That type is pure too, and claims also use it.
type incumbent struct{ pulse pulse }

// schedule says when to write each pulse and when the term expires, counted from just before the
// takeover was sent. It uses the term length in the pulse, because that is how long standbys wait.
func (i incumbent) schedule() hold.Schedule { return hold.NewSchedule(i.pulse.length()) }

// guard is the condition of every write in the term: pulses, the release, and the user's own. It
// compares the value, which includes the token, because each pulse changes the revision.
func (i incumbent) guard() condition { return valueIs(i.pulse.encode()) }

// released returns the pulse that ends the term and lets a successor start at once.
func (i incumbent) released(successor, trace string) pulse {
	p := i.pulse
	p.State, p.Successor, p.Trace = released, successor, trace
	return p
}

// shouldRelease reports whether to write the release once the work has returned. lost is why the
// term had ended by then, or nil. A term that has only expired is left in etcd, so that its
// candidate can take it again at once, unless that candidate is shutting down.
func (incumbent) shouldRelease(lost error, shuttingDown bool) bool {
	return lost == nil || (shuttingDown && errors.Is(lost, claim.ErrExpired))
}

// releasedByOtherCopy reports whether a release whose guard failed counts as stored, given how many
// copies of it were sent and what it found at the key. Another copy may have been applied, and a
// successor may already have replaced the released pulse. Finding a successor's pulse proves the
// release only before this term's deadline: after it, a successor can take over without a release.
func (i incumbent) releasedByOtherCopy(copies int, found pulse, beforeDeadline bool) bool {
	ownRelease := found.Token == i.pulse.Token && found.State != held
	return copies > 1 && (ownRelease || (found.Token > i.pulse.Token && beforeDeadline))
}
