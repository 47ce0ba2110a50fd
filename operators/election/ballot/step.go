// Package ballot decides one step of one election. It is a pure function: it reads no clock, and is
// given only ages that its caller has measured. The window is the time that a candidate has to
// answer a ping. A candidate that has not answered by then is called silent.
//
// # Guarantees
//
//  1. Only a candidate that was heard from within the window is chosen as the holder, or named as
//     the preferred holder.
//  2. No candidate is chosen while a better one may still answer. The election does not wait for a
//     candidate that could not win.
//  3. A holder that has accepted the Lease keeps it until it expires. It can only be asked to hand
//     over.
//  4. While the best candidate, or one that is as good, holds the Lease and renews it, nothing is
//     written.
//  5. The outcome does not depend on the order of the candidates.
package ballot

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// Never is the age of an event that has not happened.
const Never = time.Duration(math.MaxInt64)

// ErrNoAnswer means that the Lease needs a holder, and every candidate is silent.
var ErrNoAnswer = errors.New("no candidate has answered its ping")

// A Candidate is a valid LeaseCandidate.
type Candidate struct {
	Name              string
	Binary, Emulation *version.Version
	Priority          int32
	Strategies        []v1alpha1.Strategy
	Created           time.Time
	// Native means that client-go runs the candidate, so it cannot be asked to hand over.
	Native bool
	// Stuck means that it recently answered pings and yet let an offer expire. It ranks last.
	Stuck bool
	// SetAside, if not empty, is another reason to rank it last, such as "is backing off".
	SetAside string

	// Heard is how long ago the candidate was last seen to renew. Pinged is how long ago it was
	// sent a ping that it has not answered. Both are Never when the candidate is first seen.
	Heard, Pinged time.Duration
}

// whyLast returns why the candidate ranks last, or "" if it does not.
func (c Candidate) whyLast() string {
	if c.Stuck {
		return "did not accept an earlier offer"
	}
	return c.SetAside
}

// A Lease is the state of the Lease.
type Lease struct {
	Holder, Preferred string
	Strategy          v1alpha1.Strategy
	Duration          time.Duration
	// Age is how long ago it was seen to be taken or renewed. It is zero when the Lease is first
	// seen.
	Age time.Duration
	// Offered means that Holder has yet to accept.
	Offered bool
	// Predecessor says how the previous holder's term ended. It applies only while the Lease is
	// offered or has no holder.
	Predecessor v1alpha1.Predecessor
}

// Rules are the same for all elections.
type Rules struct {
	// Window is how long a candidate has to answer a ping, and how long an answer stays valid.
	Window time.Duration
	// Strategies are those that this controller implements. For any other strategy, a third party's
	// controller must choose the holder.
	Strategies map[v1alpha1.Strategy]Strategy
}

// An Outcome is what to do. The zero value means to do nothing.
type Outcome struct {
	Ping []string
	// Write, unless nil, is the change to make to the Lease, which is created if it does not exist.
	Write *Write
	// Requeue is how soon the outcome could change merely because time passes, or zero if it cannot.
	Requeue time.Duration
	// Dispute says why the candidates' lists do not agree on a strategy, and which one is used.
	Dispute string
	Err     error
}

// A Write is a change to the Lease.
type Write struct {
	Strategy  v1alpha1.Strategy
	Preferred string
	// Elect, unless nil, is the new holder. Reason says why it won, and Predecessor says how the
	// previous holder's term ended.
	Elect       *Candidate
	Reason      string
	Predecessor v1alpha1.Predecessor
}

// Step decides what to do next. lease is nil if the Lease does not exist.
func (r Rules) Step(candidates []Candidate, lease *Lease) Outcome {
	if len(candidates) == 0 {
		return Outcome{}
	}
	e := &election{Rules: r, exists: lease != nil, Lease: Lease{Predecessor: v1alpha1.PredecessorUnknown}}
	if lease != nil {
		e.Lease = *lease
	}
	e.unexpired = e.Holder != "" && e.Age < e.Duration
	for _, c := range candidates {
		// A holder need not answer pings: renewing the Lease shows that it is alive.
		if silent := c.Pinged != Never && c.Pinged >= r.Window; !silent || (e.held() && c.Name == e.Holder) {
			e.contenders = append(e.contenders, c)
		}
	}
	slices.SortFunc(e.contenders, oldestFirst)
	e.decide()
	if e.out.Err == nil {
		e.requeueIn(r.Window)
	}
	return e.out
}

type election struct {
	Rules
	Lease
	exists, unexpired bool
	contenders        []Candidate // those that are not silent; best first, once the strategy is known
	out               Outcome
}

// held reports whether the Lease has a holder that has accepted it and has not let it expire. That
// holder may be working.
func (e *election) held() bool { return e.unexpired && !e.Offered }

func (e *election) answered(c Candidate) bool { return c.Heard < e.Window && c.Pinged == Never }

func (e *election) contender(name string) *Candidate {
	if i := slices.IndexFunc(e.contenders, func(c Candidate) bool { return c.Name == name }); i >= 0 {
		return &e.contenders[i]
	}
	return nil
}

func (e *election) requeueIn(d time.Duration) {
	if d > 0 {
		e.out.Requeue = min(cmp.Or(e.out.Requeue, d), d)
	}
}

// await pings c unless it was pinged already, and requeues for when its time to answer is up.
func (e *election) await(c Candidate) {
	if c.Pinged == Never && !slices.Contains(e.out.Ping, c.Name) {
		e.out.Ping = append(e.out.Ping, c.Name)
	} else if c.Pinged != Never {
		e.requeueIn(e.Window - c.Pinged)
	}
}

// writeFields sets the Lease's strategy and preferred holder, and leaves its holder alone. It
// writes only if one of them differs, or the Lease does not exist.
func (e *election) writeFields(strategy v1alpha1.Strategy, preferred string) {
	if !e.exists || strategy != e.Strategy || preferred != e.Preferred {
		e.out.Write = &Write{Strategy: strategy, Preferred: preferred}
	}
}

func (e *election) decide() {
	if e.unexpired {
		e.requeueIn(e.Duration - e.Age)
	}
	holder := e.contender(e.Holder)
	if e.held() && holder == nil {
		// The holder is not a candidate, so it cannot be asked to hand over. It may use client-go's
		// plain election, or be a candidate that is shutting down.
		if e.implements(e.Strategy) {
			e.writeFields(e.Strategy, "")
		}
		return
	}
	if len(e.contenders) == 0 {
		e.out.Err = ErrNoAnswer
		return
	}

	var strategy v1alpha1.Strategy
	strategy, e.out.Dispute = mergePreferences(e.contenders, e.breakTie)
	rank, ours := e.Strategies[strategy]
	if !ours {
		e.delegateTo(strategy)
		return
	}
	compare := func(a, b Candidate) int {
		switch aLast, bLast := a.whyLast() != "", b.whyLast() != ""; {
		case aLast == bLast:
			return rank.Compare(a, b)
		case aLast:
			return 1
		default:
			return -1
		}
	}
	slices.SortStableFunc(e.contenders, compare)
	best := e.contenders[0]
	if e.unexpired && holder != nil {
		holder = e.contender(e.Holder)
		e.pingIfLate(*holder)
	}

	switch {
	case e.unexpired && (best.Name == e.Holder || (e.held() && (holder.Native || compare(best, *holder) == 0))):
		e.writeFields(strategy, "")
	case !e.answered(best):
		// Ping them all now, so that the next best has already answered if the best stays silent.
		for _, c := range e.contenders {
			if !e.answered(c) && (!e.held() || c.Name != e.Holder) {
				e.await(c)
			}
		}
		if e.held() && e.Preferred != best.Name {
			e.writeFields(strategy, "")
		}
	case e.held():
		e.writeFields(strategy, best.Name)
		e.requeueIn(e.Window - best.Heard) // to check that it is still alive
	default:
		predecessor := e.Predecessor
		if e.Holder != "" && !e.Offered {
			predecessor = v1alpha1.PredecessorExpired
		}
		e.out.Write = &Write{Strategy: strategy, Elect: &best, Predecessor: predecessor, Reason: e.reason(strategy, rank)}
	}
}

// breakTie picks one of the strategies that are tied for first place. It prefers a strategy that
// this controller implements, because there may be no controller for a third party's. The exception
// is a third-party strategy that the Lease already uses, while the Lease is held.
func (e *election) breakTie(tied []v1alpha1.Strategy) v1alpha1.Strategy {
	for _, s := range append([]v1alpha1.Strategy{e.Strategy, v1alpha1.OldestEmulationVersion}, tied...) {
		if slices.Contains(tied, s) && (e.implements(s) || (s == e.Strategy && e.held())) {
			return s
		}
	}
	if slices.Contains(tied, e.Strategy) {
		return e.Strategy
	}
	return tied[0]
}

func (e *election) implements(s v1alpha1.Strategy) bool {
	_, ok := e.Strategies[s]
	return ok
}

// pingIfLate pings, once, a holder that is late in renewing or accepting. If it has died, it then
// counts as silent by the time that its Lease expires, instead of one window later.
func (e *election) pingIfLate(holder Candidate) {
	late := max(e.Duration-e.Window, e.Duration*2/3)
	if e.Offered {
		late = e.Duration / 4
	}
	if e.Age < late {
		e.requeueIn(late - e.Age)
	} else if holder.Heard > e.Age {
		e.await(holder)
	}
}

// delegateTo writes a third party's strategy in the Lease, and leaves it to that party's controller
// to choose the holder.
//
// While the Lease has no working holder, delegateTo also pings the candidates, so that a dead
// candidate's preferences stop counting in the choice of strategy. Normally it pings each candidate
// only once. But if some candidate's first choice is a strategy that this controller implements, it
// repeats the pings every four windows.
func (e *election) delegateTo(strategy v1alpha1.Strategy) {
	someoneWantsOurs := slices.ContainsFunc(e.contenders, func(c Candidate) bool { return e.implements(c.Strategies[0]) })
	for _, c := range e.contenders {
		if !e.held() && !e.answered(c) && (c.Heard > e.Age || c.Pinged != Never || (someoneWantsOurs && c.Heard >= 4*e.Window)) {
			e.await(c)
		}
	}
	if e.held() || slices.ContainsFunc(e.contenders, e.answered) {
		preferred := e.Preferred
		if strategy != e.Strategy {
			preferred = "" // It was chosen under the previous strategy.
		}
		e.writeFields(strategy, preferred)
	}
}

func (e *election) reason(strategy v1alpha1.Strategy, rank Strategy) string {
	best := e.contenders[0]
	if len(e.contenders) == 1 {
		return fmt.Sprintf("%s: the only live candidate, with %s", strategy, rank.Describe(best))
	}
	next := e.contenders[1]
	if i := slices.IndexFunc(e.contenders, func(c Candidate) bool { return rank.Compare(c, best) < 0 }); i >= 0 {
		return fmt.Sprintf("%s: %s, because the better candidate %s %s", strategy, rank.Describe(best), e.contenders[i].Name, e.contenders[i].whyLast())
	}
	if rank.Compare(best, next) == 0 && next.whyLast() != best.whyLast() {
		return fmt.Sprintf("%s: tied with %s at %s, which %s", strategy, next.Name, rank.Describe(best), next.whyLast())
	}
	if rank.Compare(best, next) == 0 {
		return fmt.Sprintf("%s: tied with %s at %s, and older or first by name", strategy, next.Name, rank.Describe(best))
	}
	return fmt.Sprintf("%s: %s, against %s of %s", strategy, rank.Describe(best), rank.Describe(next), next.Name)
}
