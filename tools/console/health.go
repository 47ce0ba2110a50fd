package console

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const (
	// staleAfter is how old a picture may be before the page says so. A source confirms it about once a second.
	staleAfter = 2500 * time.Millisecond
	// pollInterval is the pause between the reads of what cannot be watched, and between attempts to connect.
	pollInterval = time.Second
)

// A health is what is known of one source's connection.
type health struct {
	name     string
	optional bool
	started  time.Time
	log      *slog.Logger

	mu      sync.Mutex
	failure string // why the last attempt to follow the source ended; cleared when it answers
}

func newHealth(name string, optional bool, log *slog.Logger) *health {
	return &health{name: name, optional: optional, started: time.Now(), log: log}
}

// keepTrying calls follow again whenever it fails, until ctx ends.
func (h *health) keepTrying(ctx context.Context, follow func(context.Context) error) {
	for {
		err := follow(ctx)
		if ctx.Err() != nil {
			return
		}
		h.mu.Lock()
		if h.failure == "" {
			h.log.WarnContext(ctx, "cannot follow "+h.name+"; still trying", "error", err)
		}
		h.failure = err.Error()
		h.mu.Unlock()
		pause(ctx, pollInterval)
	}
}

func (h *health) answered() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.failure = ""
}

// pause waits for d, or until ctx ends.
func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// A freshness says how far a source's part of the picture can be trusted.
type freshness string

const (
	live       freshness = "live"
	connecting freshness = "connecting"
	notFound   freshness = "not found" // an optional source has never answered
	failing    freshness = "failing"   // a required source has never answered
	stale      freshness = "stale"
)

// A status is a source's health at one moment.
type status struct {
	Name  string
	State freshness
	AsOf  time.Time
	// watched is for how long the console had been running by then.
	watched time.Duration
	Age     string
	Reason  string
}

func (h *health) status(asOf, now time.Time) status {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := status{Name: h.name, AsOf: asOf, watched: asOf.Sub(h.started), Age: length(now.Sub(asOf).Truncate(time.Second)), Reason: h.failure}
	switch {
	case now.Sub(asOf) < staleAfter:
		s.State = live
	case !asOf.IsZero():
		s.State = stale
	case h.failure == "" && now.Sub(h.started) < 2*staleAfter:
		s.State = connecting
	case h.optional:
		s.State = notFound
	default:
		s.State = failing
	}
	return s
}
