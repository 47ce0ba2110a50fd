package steer

import "time"

type condition int

const (
	// serving: the member's last answer was a good one, or it has just connected.
	serving condition = iota
	// refusing: it answers, but has no leader or is a learner.
	refusing
	// quiet: it has left a request or a probe unanswered.
	quiet
)

// health is what is known of one connected member. It has no clock and makes no request.
type health struct {
	condition    condition
	lastServed   time.Time     // when it last showed that it serves
	quietSince   time.Time     // when its condition last became quiet
	probing      bool          // a probe is on its way
	lastProbeEnd time.Time     // when the last probe ended
	roundTrip    time.Duration // of its fastest answer
}

// quietAfter is how long the member may leave a request unanswered before it counts as quiet.
func (h *health) quietAfter() time.Duration { return max(50*time.Millisecond, 3*h.roundTrip) }

// fresh reports whether the member served so recently that a write may be sent to it.
func (h *health) fresh(now time.Time) bool {
	return h.condition == serving && now.Sub(h.lastServed) < 250*time.Millisecond
}

// leftOut reports whether the member has served no write or probe for over a second, and so should
// be probed. Writes go only to fresh members. So while another member stays fresh, this one gets no
// writes until a probe makes it fresh again.
func (h *health) leftOut(now time.Time) bool { return now.Sub(h.lastServed) > time.Second }

// mayProbe reports whether a probe may be sent now. It allows one at a time, and spaces out the
// probes of a member that keeps refusing.
func (h *health) mayProbe(now time.Time) bool {
	return !h.probing && (h.condition != refusing || now.Sub(h.lastProbeEnd) >= 2*h.quietAfter())
}

func (h *health) recordServed(now time.Time) { h.condition, h.lastServed = serving, now }

func (h *health) recordRoundTrip(roundTrip time.Duration) {
	if h.roundTrip == 0 || roundTrip < h.roundTrip {
		h.roundTrip = roundTrip
	}
}

// recordUnanswered records that a request has had no answer for quietAfter, and reports whether
// that made the member quiet. A member that has answered another request meanwhile is just slow,
// and does not become quiet.
func (h *health) recordUnanswered(now time.Time) bool {
	if h.condition == quiet || now.Sub(h.lastServed) < h.quietAfter() {
		return false
	}
	h.condition, h.quietSince = quiet, now
	return true
}

// quietWhileOtherAnswers reports whether the member has stayed quiet while other has answered.
func (h *health) quietWhileOtherAnswers(other *health, now time.Time) bool {
	return h.condition == quiet && now.Sub(h.quietSince) >= 2*h.quietAfter() &&
		other.condition == serving && !other.lastServed.Before(h.quietSince.Add(-h.quietAfter()))
}

// A rank orders the members for one request. Lower is better.
type rank int

const (
	rankReady      rank = iota // send it
	rankUnverified             // probably fine, but a write waits for a probe
	rankRefusing               // send it, so that the caller learns the reason
	rankQuiet                  // a write waits; other requests are sent if no member ranks better
)

// rank says how good a choice the member is. needsFresh is set for a request, such as a write, that
// needs a quorum and that its caller will not send again if it gets stuck.
func (h *health) rank(now time.Time, needsFresh bool) rank {
	switch {
	case h.condition == quiet:
		return rankQuiet
	case h.condition == refusing:
		return rankRefusing
	case needsFresh && !h.fresh(now):
		return rankUnverified
	default:
		return rankReady
	}
}
