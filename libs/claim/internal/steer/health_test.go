package steer

import (
	"testing"
	"time"
)

// at returns a time in milliseconds since the start of a test.
func at(ms int) time.Time { return time.Unix(1000, 0).Add(time.Duration(ms) * time.Millisecond) }

func TestOnlyARequestThatIsNotResentNeedsAFreshMember(t *testing.T) {
	var h health
	h.recordServed(at(0))
	h.recordRoundTrip(time.Second) // One slow answer must not make a member trusted for longer.
	for _, c := range []struct {
		now        int
		needsFresh bool
		want       rank
	}{{200, true, rankReady}, {300, true, rankUnverified}, {300, false, rankReady}} {
		if got := h.rank(at(c.now), c.needsFresh); got != c.want {
			t.Errorf("%+v: the rank is %d", c, got)
		}
	}
}

func TestMemberThatAnswersOtherRequestsIsSlowRatherThanQuiet(t *testing.T) {
	var h health
	h.recordServed(at(40))
	if h.recordUnanswered(at(50)) {
		t.Error("quiet 10 ms after an answer")
	}
	if !h.recordUnanswered(at(100)) || h.rank(at(100), false) != rankQuiet {
		t.Error("not quiet 60 ms after the last answer")
	}
	if h.recordServed(at(5000)); h.rank(at(5000), true) != rankReady {
		t.Error("still avoided after an answer")
	}
}

func TestQuietThresholdFollowsTheFastestAnswer(t *testing.T) {
	var h health
	for _, c := range []struct{ took, want time.Duration }{
		{time.Second, 3 * time.Second},
		{100 * time.Millisecond, 300 * time.Millisecond},
		{time.Second, 300 * time.Millisecond},
		{time.Millisecond, 50 * time.Millisecond},
	} {
		if h.recordRoundTrip(c.took); h.quietAfter() != c.want {
			t.Errorf("after an answer in %v the threshold is %v, want %v", c.took, h.quietAfter(), c.want)
		}
	}
}

func TestMemberIsLeftOnlyForOneThatHasAnsweredSince(t *testing.T) {
	var stuck, other health
	other.recordServed(at(0))
	stuck.recordUnanswered(at(100))
	if stuck.quietWhileOtherAnswers(&other, at(1000)) {
		t.Error("left for a member that may be just as quiet")
	}
	other.recordServed(at(110))
	if stuck.quietWhileOtherAnswers(&other, at(120)) {
		t.Error("left before it had time to answer its probe")
	}
	if !stuck.quietWhileOtherAnswers(&other, at(200)) {
		t.Error("not left for a member that answers")
	}
}
