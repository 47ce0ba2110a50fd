package host

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/election"
)

// stallTime is how long an essential step may take before it counts as failing.
const stallTime = time.Second

var (
	errNoAnswer = fmt.Errorf("no answer for %v", stallTime)

	stalledPrimaries, _ = otel.Meter("github.com/tenure/tenure/services/host").Int64UpDownCounter("tenure.host.stalled",
		metric.WithDescription("1 while this instance is the primary but cannot serve."))
)

// Essential runs a step that the primary cannot serve without, and returns the step's error. name
// says what the step does, such as "load the state". Steps with the same name must not run
// concurrently.
//
// If the step fails or takes over a second, the primary is stalled until a step with that name
// succeeds or the term ends. A stalled primary logs the reason and is not ready, and
// [Instance.NotLeader] gives callers the reason. After one term length it hands over to another
// instance, if there is one that it has not tried in the last minute. A step affects only the term
// in which it began.
func (in *Instance) Essential(ctx context.Context, name string, step func() error) error {
	term, result := in.currentTerm(), make(chan error, 1)
	go func() { result <- step() }()
	var err error
	select {
	case err = <-result:
	case <-time.After(stallTime):
		in.reportStep(ctx, term, name, errNoAnswer)
		err = <-result
	}
	// A step that was cut short by the end of the term is not a stall.
	if err == nil || (ctx.Err() == nil && !errors.Is(err, claim.ErrLost)) {
		in.reportStep(ctx, term, name, err)
	}
	return err
}

// Stalled returns a channel that is closed once the primary is stalled, which it may be already. A
// call that waits for an essential step should also select on this channel, and answer with
// [Instance.NotLeader] if it is closed.
func (in *Instance) Stalled() <-chan struct{} {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.stall.stalled
}

// A stall records the essential steps that are failing in the current term.
type stall struct {
	failures map[string]error // by the step's name
	since    time.Time        // when the stall began
	stalled  chan struct{}    // closed while the primary is stalled
}

func newStall() stall { return stall{failures: map[string]error{}, stalled: make(chan struct{})} }

// reason returns nil unless the primary is stalled.
func (s stall) reason() error {
	if len(s.failures) == 0 {
		return nil
	}
	name := slices.Min(slices.Collect(maps.Keys(s.failures)))
	return fmt.Errorf("the primary cannot serve: %s: %w", name, s.failures[name])
}

// reportStep records the result of an essential step of term, and announces and logs any change.
func (in *Instance) reportStep(ctx context.Context, term *election.Term, name string, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if term == nil || term != in.term {
		return
	}
	s := &in.stall
	last := s.failures[name]
	switch {
	case errorText(err) == errorText(last), last != nil && errors.Is(err, errNoAnswer):
		return // Nothing has changed, or a real error is recorded and "no answer" would hide it.
	case err != nil:
		if len(s.failures) == 0 {
			s.since = time.Now()
			close(s.stalled)
			stalledPrimaries.Add(ctx, 1)
		}
		s.failures[name] = err
		in.log.ErrorContext(ctx, "the primary cannot serve", "step", name, "error", err)
	case len(s.failures) > 1:
		delete(s.failures, name)
	default:
		in.log.InfoContext(ctx, "the primary can serve again", "stalled_for", time.Since(s.since).Round(time.Millisecond))
		in.endStall(ctx)
	}
	in.announce()
}

// endStall forgets the failures. The caller holds in.mu.
func (in *Instance) endStall(ctx context.Context) {
	if len(in.stall.failures) > 0 {
		in.stall = newStall()
		stalledPrimaries.Add(ctx, -1)
	}
}
