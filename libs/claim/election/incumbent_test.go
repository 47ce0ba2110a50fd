package election

import (
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/tenure/tenure/libs/claim"
)

var seventh = incumbent{pulse{State: held, TermMillis: 2000, Holder: "a", Incarnation: "first", Token: 7}}

func TestTermEndsBeforeAStandbyWithAFasterClockTakesOver(t *testing.T) {
	for _, length := range []time.Duration{MinTerm, DefaultTerm, MaxTerm} {
		primary, sent := seventh, time.Unix(1, 0)
		primary.pulse.TermMillis = length.Milliseconds()
		// The worst case: the standby sees the pulse at the instant when it was sent.
		standby := newSeat(Config{Name: "b", Term: MinTerm}, "second")
		standby.observe(&mvccpb.KeyValue{Value: []byte(primary.pulse.encode()), ModRevision: 8}, 8, sent)
		deadline := primary.schedule().Deadline()
		if next := standby.decide(sent.Add(deadline + deadline/20)); next.verb != wait {
			t.Errorf("with terms of %v, the standby decided %+v at the primary's deadline", length, next)
		}
	}
}

func TestGuardMatchesOnlyTheTermsOwnPulse(t *testing.T) {
	later := seventh.pulse
	later.Token++
	for p, want := range map[pulse]bool{seventh.pulse: true, later: false, seventh.released("", ""): false} {
		if got := seventh.guard() == valueIs(p.encode()); got != want {
			t.Errorf("the guard matches %+v: %v", p, got)
		}
	}
}

func TestIncumbentDecidesWhetherToRelease(t *testing.T) {
	for name, tc := range map[string]struct {
		lost               error
		shuttingDown, want bool
	}{
		"a live term is released":               {nil, false, true},
		"an expired one is kept, to be resumed": {claim.ErrExpired, false, false},
		"unless its candidate is shutting down": {claim.ErrExpired, true, true},
		"a replaced one is left alone":          {claim.ErrRevoked, true, false},
		"so is one in a restored etcd":          {claim.ErrRewound, true, false},
	} {
		if got := seventh.shouldRelease(tc.lost, tc.shuttingDown); got != tc.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestFailedReleaseCountsOnlyIfAnotherCopyMayHaveLanded(t *testing.T) {
	for name, tc := range map[string]struct {
		copies               int
		found                pulse
		beforeDeadline, want bool
	}{
		"its own release":                     {2, seventh.released("b", ""), true, true},
		"its own release, after the deadline": {2, seventh.released("b", ""), false, true},
		"a successor's pulse":                 {2, pulse{State: held, Token: 9}, true, true},
		"a successor's, after the deadline":   {2, pulse{State: held, Token: 9}, false, false},
		"a successor's, with one copy":        {1, pulse{State: held, Token: 9}, true, false},
		"its own pulse, not yet changed":      {2, seventh.pulse, true, false},
		"no key":                              {2, pulse{}, true, false},
	} {
		if got := seventh.releasedByOtherCopy(tc.copies, tc.found, tc.beforeDeadline); got != tc.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
