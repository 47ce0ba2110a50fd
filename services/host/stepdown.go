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
	// offerInterval is how soon a stalled primary may hand over to the same
	// instance again. If all are stalled, the term would otherwise go round and round.
	offerInterval = time.Minute
)

// stepDownWhenStalled hands over each term that stays stalled, until ctx ends.
func (in *Instance) stepDownWhenStalled(ctx context.Context) {
	stalledPrimaries.Add(ctx, 0) // So that an alert has a series.
	for tried := (offers{}); ; {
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
		// A term that outlives a whole term length of the stall has had pulses
		// acknowledged during it. So etcd takes writes, and another instance may do better.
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
		name = "" // By a name that they share, this instance could succeed itself.
	}
	_ = term.Handover(ctx, name) // The election logs how the term ended.
}

// offers holds when a stalled primary last handed over to each registration, by
// its token. An instance that restarts has a new one, and is worth trying again.
type offers map[claim.Token]time.Time

// next chooses a successor among instances, which are ordered by address. It takes
// the first after self, so that a term which is passed on reaches every instance.
func (o offers) next(instances []registry.Instance, self string, now time.Time) (registry.Instance, bool) {
	maps.DeleteFunc(o, func(_ claim.Token, at time.Time) bool { return now.Sub(at) >= offerInterval })
	after := max(slices.IndexFunc(instances, func(i registry.Instance) bool { return i.Address > self }), 0)
	for _, i := range slices.Concat(instances[after:], instances[:after]) {
		if _, tried := o[i.Token]; !tried && i.Address != self {
			o[i.Token] = now
			return i, true
		}
	}
	return registry.Instance{}, false
}
