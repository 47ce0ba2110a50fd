package host

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/claim/registry"
)

const (
	// stallCheckInterval is how often a stalled primary considers handing over.
	stallCheckInterval = 100 * time.Millisecond
	// successorRetryInterval is how long a stalled primary waits before it hands over to the same
	// instance again. Without it, instances that are all stalled would pass the term around
	// endlessly.
	successorRetryInterval = time.Minute
)

// stepDownWhenStalled hands over each term that stays stalled, until ctx ends.
func (in *Instance) stepDownWhenStalled(ctx context.Context) {
	stalledPrimaries.Add(ctx, 0) // Create the series, so that an alert can query it.
	for tried := (triedSuccessors{}); ; {
		select {
		case <-in.Stalled():
		case <-ctx.Done():
			return
		}
		select {
		case <-time.After(stallCheckInterval):
		case <-ctx.Done():
			return
		}
		in.mu.Lock()
		term, reason, since := in.term, in.stall.reason(), in.stall.since
		in.mu.Unlock()
		// If the term is still valid a whole term length into the stall, etcd has acknowledged
		// pulses during the stall. So etcd accepts writes, and another instance may be able to
		// serve.
		if reason == nil || time.Since(since) < in.cfg.Term || term == nil || term.Check() != nil {
			continue
		}
		if successor, ok := tried.next(in.Instances(), in.address, time.Now()); ok {
			in.stepDown(ctx, term, successor, reason)
		}
	}
}

func (in *Instance) stepDown(ctx context.Context, term *election.Term, successor registry.Instance, reason error) {
	in.log.WarnContext(ctx, "stepping down", "token", int64(term.Token()), "successor", successor.Name, "reason", reason)
	name := successor.Name
	if name == in.name {
		name = "" // The successor has our name, so asking for it by name could elect us again.
	}
	_ = term.Handover(ctx, name) // The election logs how the term ended.
}

// triedSuccessors records when a stalled primary last handed over to each registration, keyed by
// the registration's token. An instance that restarts gets a new token, so it is tried again at
// once.
type triedSuccessors map[claim.Token]time.Time

// next chooses a successor among instances, which are ordered by address. It takes the first
// untried one after self, so that repeated handovers reach every instance.
func (o triedSuccessors) next(instances []registry.Instance, self string, now time.Time) (registry.Instance, bool) {
	maps.DeleteFunc(o, func(_ claim.Token, at time.Time) bool { return now.Sub(at) >= successorRetryInterval })
	after := max(slices.IndexFunc(instances, func(i registry.Instance) bool { return i.Address > self }), 0)
	for _, i := range slices.Concat(instances[after:], instances[:after]) {
		if _, tried := o[i.Token]; !tried && i.Address != self {
			o[i.Token] = now
			return i, true
		}
	}
	return registry.Instance{}, false
}
