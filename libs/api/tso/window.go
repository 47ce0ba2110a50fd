package tso

import (
	"slices"
	"time"
)

const (
	// maxInFlight is the most batches that a client has in flight. They are spread evenly over a
	// round trip, so a call waits for at most this fraction of one before it is sent.
	maxInFlight = 16
	// minSpacing is the least time between two batches in flight. If the round trip is too short
	// for two, a second request would cost more processor time than the wait that it saves.
	minSpacing = 250 * time.Microsecond
)

// A window holds the batches in flight on a stream, and decides when the next one may be sent. It
// reads no clock and takes no lock.
//
// Its size follows the shortest round trip on the stream, which measures the distance to the
// server. Longer round trips mean that the server is busy, and more requests would not help it.
type window struct {
	inFlight  []request // oldest first, which is the order of the replies
	roundTrip time.Duration
	measured  bool // false while roundTrip is zero, or comes from an earlier stream
}

type request struct {
	batch *batch
	sent  time.Time
}

// delay returns how long the next batch must wait. If full is true, it must wait for a reply.
func (w *window) delay(now time.Time) (d time.Duration, full bool) {
	n := len(w.inFlight)
	if n == 0 {
		return 0, false
	}
	size := min(w.roundTrip/minSpacing, maxInFlight)
	if n >= int(size) {
		return 0, true
	}
	// Without spacing, the first few calls would fill the window, and all the others would wait
	// for most of a round trip.
	return max(w.roundTrip/size-now.Sub(w.inFlight[n-1].sent), 0), false
}

func (w *window) add(b *batch, now time.Time) { w.inFlight = append(w.inFlight, request{b, now}) }

// oldest returns the batch that the next reply is for, or nil if none is in flight.
func (w *window) oldest() *batch {
	if len(w.inFlight) == 0 {
		return nil
	}
	return w.inFlight[0].batch
}

// remove removes the oldest batch, whose reply arrived at the given time.
func (w *window) remove(replied time.Time) {
	if took := replied.Sub(w.inFlight[0].sent); !w.measured || took < w.roundTrip {
		w.roundTrip, w.measured = took, true
	}
	w.inFlight = slices.Delete(w.inFlight, 0, 1)
}

// reset prepares the window for a new stream, and returns the batches that were in flight. The
// window keeps its size until that stream's first reply, so they can be sent again without waiting
// for one.
func (w *window) reset() (unanswered []*batch) {
	for _, r := range w.inFlight {
		unanswered = append(unanswered, r.batch)
	}
	w.inFlight, w.measured = nil, false
	return unanswered
}
