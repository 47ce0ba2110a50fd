package tso

import (
	"slices"
	"testing"
	"time"
)

var epoch = time.Unix(0, 0)

// windowAfter returns an empty window that has seen the given round trips.
func windowAfter(roundTrips ...time.Duration) *window {
	w := new(window)
	for _, d := range roundTrips {
		w.add(newBatch(), epoch.Add(-d))
		w.remove(epoch)
	}
	return w
}

// fill sends batches as early as w allows to a silent server, and returns when each was sent.
func fill(w *window) (sent []time.Duration) {
	for now := epoch; len(sent) < 1000; {
		delay, full := w.delay(now)
		if full {
			break
		}
		now = now.Add(delay)
		w.add(newBatch(), now)
		sent = append(sent, now.Sub(epoch))
	}
	return sent
}

func TestWindowSpreadsBatchesOverTheShortestRoundTrip(t *testing.T) {
	const µs, ms = time.Microsecond, time.Millisecond
	for name, c := range map[string]struct {
		roundTrips []time.Duration
		size       int
		spacing    time.Duration
	}{
		"before any reply":           {nil, 1, 0},
		"on loopback":                {[]time.Duration{80 * µs}, 1, 0},
		"on a near but busy server":  {[]time.Duration{50 * ms, 80 * µs, 50 * ms}, 1, 0},
		"on a short link":            {[]time.Duration{ms}, 4, 250 * µs},
		"on a long link":             {[]time.Duration{32 * ms}, 16, 2 * ms},
		"after one very slow answer": {[]time.Duration{32 * ms, time.Minute}, 16, 2 * ms},
	} {
		var want []time.Duration
		for i := range c.size {
			want = append(want, time.Duration(i)*c.spacing)
		}
		if got := fill(windowAfter(c.roundTrips...)); !slices.Equal(got, want) {
			t.Errorf("%s: batches were sent at %v, want %v", name, got, want)
		}
	}
}

func TestWindowKeepsItsSizeUntilANewStreamReplies(t *testing.T) {
	w := windowAfter(time.Millisecond)
	fill(w)
	oldest := w.oldest()
	if unanswered := w.reset(); len(unanswered) != 4 || unanswered[0] != oldest {
		t.Fatalf("got %v, want 4 batches starting with %p", unanswered, oldest)
	}
	if n := len(fill(w)); n != 4 {
		t.Fatalf("%d of 4 batches were sent again before a reply", n)
	}
	w.remove(epoch.Add(time.Second)) // The new primary is much further away.
	if n := 3 + len(fill(w)); n != maxInFlight {
		t.Fatalf("%d batches are in flight", n)
	}
}
