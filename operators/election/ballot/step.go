// Package ballot decides one step of one election. It is a pure function: it reads no
// clock and no timestamp, only ages that its caller has measured.
//
// # Guarantees
//
//  1. Only a candidate that was heard from within the window is chosen, or preferred.
//  2. None is chosen while a better one may still answer. None is waited for that could
//     not win.
//  3. A live Lease keeps its holder. It can only be asked to make way.
//  4. While the best candidate holds the Lease and renews it, nothing is written.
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

// Never is the age of what has not happened.
const Never = time.Duration(math.MaxInt64)

// ErrNoAnswer means that the Lease needs a holder, and every candidate is silent.
var ErrNoAnswer = errors.New("no candidate has answered its ping")

// A Candidate is a LeaseCandidate that is fit to stand.
type Candidate struct {
	Name              string
	Binary, Emulation *version.Version
	Priority          int32
	Strategies        []v1alpha1.Strategy
	Created           time.Time
	// Native means that it is client-go's, which cannot be asked to make way.
	Native bool
	// Stuck means that it has lately answered pings and yet let an offer lapse. It ranks last.
	Stuck bool

	// Heard is how long ago it was seen to renew, and Pinged how long ago it was sent a ping
	// that it has not answered. At first sight both are Never.
	Heard, Pinged time.Duration
}

// A Lease is the state of the Lease.
type Lease struct {
	Holder, Preferred string
	Strategy          v1alpha1.Strategy
	Duration          time.Duration
	// Age is how long ago it was seen to be taken or renewed. At first sight it is zero.
	Age time.Duration
	// Offered means that Holder has yet to accept.
	Offered bool
	// Predecessor is what is known of earlier holders, if it is offered or has no holder.
	Predecessor v1alpha1.Predecessor
}

// Rules are the same for all elections.
type Rules struct {
	// Window is how long a candidate has to answer, and how long an answer counts.
	Window time.Duration
	// Strategies are those that this controller runs. Any other is a third party's.
	Strategies map[v1alpha1.Strategy]Strategy
}

// An Outcome is what to do. Its zero value is nothing.
type Outcome struct {
	Ping []string
	// Write, unless nil, is what the Lease is to say. It is created if there is none.
	Write *Write
	// Requeue is when the passing of time could next change the outcome, or zero.
	Requeue time.Duration
	// Dispute says why the candidates' lists do not settle on a strategy, and which is used.
	Dispute string
	Err     error
}

// A Write is a change to the Lease.
type Write struct {
	Strategy  v1alpha1.Strategy
	Preferred string
	// Elect, unless nil, is the new holder, with why it won and what it follows.
	Elect       *Candidate
	Reason      string
	Predecessor v1alpha1.Predecessor
}

// Step decides for a Lease, which is nil if there is none.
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
		// A holder shows that it lives by renewing the Lease.
		if silent := c.Pinged != Never && c.Pinged >= r.Window; !silent || (e.held() && c.Name == e.Holder) {
			e.contenders = append(e.contenders, c)
		}
	}
	slices.SortFunc(e.contenders, seniority)
	e.decide()
	if e.out.Err == nil {
		e.wakeIn(r.Window)
	}
	return e.out
}

type election struct {
	Rules
	Lease
	exists, unexpired bool
	contenders        []Candidate // all but the silent; best first, once there is a strategy
	out               Outcome
}

// held reports whether someone may be at work under the Lease.
func (e *election) held() bool { return e.unexpired && !e.Offered }

func (e *election) fresh(c Candidate) bool { return c.Heard < e.Window && c.Pinged == Never }

func (e *election) contender(name string) *Candidate {
	if i := slices.IndexFunc(e.contenders, func(c Candidate) bool { return c.Name == name }); i >= 0 {
		return &e.contenders[i]
	}
	return nil
}

func (e *election) wakeIn(d time.Duration) {
	if d > 0 {
		e.out.Requeue = min(cmp.Or(e.out.Requeue, d), d)
	}
}

// await pings c unless it has been, and comes back when its time is up.
func (e *election) await(c Candidate) {
	if c.Pinged == Never && !slices.Contains(e.out.Ping, c.Name) {
		e.out.Ping = append(e.out.Ping, c.Name)
	} else if c.Pinged != Never {
		e.wakeIn(e.Window - c.Pinged)
	}
}

// record changes the Lease, but not its holder.
func (e *election) record(strategy v1alpha1.Strategy, preferred string) {
	if !e.exists || strategy != e.Strategy || preferred != e.Preferred {
		e.out.Write = &Write{Strategy: strategy, Preferred: preferred}
	}
}

func (e *election) decide() {
	if e.unexpired {
		e.wakeIn(e.Duration - e.Age)
	}
	holder := e.contender(e.Holder)
	if e.held() && holder == nil {
		// It may be plain client-go, which would not make way, or a candidate on its way out.
		if e.runs(e.Strategy) {
			e.record(e.Strategy, "")
		}
		return
	}
	if len(e.contenders) == 0 {
		e.out.Err = ErrNoAnswer
		return
	}

	var strategy v1alpha1.Strategy
	strategy, e.out.Dispute = merge(e.contenders, e.settle)
	rank, ours := e.Strategies[strategy]
	if !ours {
		e.leaveTo(strategy)
		return
	}
	slices.SortStableFunc(e.contenders, func(a, b Candidate) int {
		switch {
		case a.Stuck == b.Stuck:
			return rank.Compare(a, b)
		case a.Stuck:
			return 1
		default:
			return -1
		}
	})
	best := e.contenders[0]
	if e.unexpired && holder != nil {
		holder = e.contender(e.Holder)
		e.checkOn(*holder)
	}

	switch {
	case e.unexpired && (best.Name == e.Holder || (e.held() && holder.Native)):
		e.record(strategy, "")
	case !e.fresh(best):
		// All are asked now, so that the next best has answered if this one does not.
		for _, c := range e.contenders {
			if !e.fresh(c) && (!e.held() || c.Name != e.Holder) {
				e.await(c)
			}
		}
		if e.held() && e.Preferred != best.Name {
			e.record(strategy, "")
		}
	case e.held():
		e.record(strategy, best.Name)
		e.wakeIn(e.Window - best.Heard) // to see that it still lives
	default:
		predecessor := e.Predecessor
		if e.Holder != "" && !e.Offered {
			predecessor = v1alpha1.PredecessorExpired
		}
		e.out.Write = &Write{Strategy: strategy, Elect: &best, Predecessor: predecessor, Reason: e.reason(strategy, rank)}
	}
}

// settle picks one of the strategies that are tied for first place. A third party's may have
// no controller, so it stays only for as long as the Lease is held.
func (e *election) settle(tied []v1alpha1.Strategy) v1alpha1.Strategy {
	for _, s := range append([]v1alpha1.Strategy{e.Strategy, v1alpha1.OldestEmulationVersion}, tied...) {
		if slices.Contains(tied, s) && (e.runs(s) || (s == e.Strategy && e.held())) {
			return s
		}
	}
	if slices.Contains(tied, e.Strategy) {
		return e.Strategy
	}
	return tied[0]
}

func (e *election) runs(s v1alpha1.Strategy) bool {
	_, ok := e.Strategies[s]
	return ok
}

// checkOn pings a holder that is late, once. If it has died, its window then runs out with
// its Lease, and not after.
func (e *election) checkOn(holder Candidate) {
	late := max(e.Duration-e.Window, e.Duration*2/3)
	if e.Offered {
		late = e.Duration / 4
	}
	if e.Age < late {
		e.wakeIn(late - e.Age)
	} else if holder.Heard > e.Age {
		e.await(holder)
	}
}

// leaveTo records a third party's strategy. If the Lease goes unheld, it finds out
// whether those who asked for that strategy still live: once, or every few windows if
// another candidate is waiting for one of ours.
func (e *election) leaveTo(strategy v1alpha1.Strategy) {
	waiting := slices.ContainsFunc(e.contenders, func(c Candidate) bool { return e.runs(c.Strategies[0]) })
	for _, c := range e.contenders {
		if !e.held() && !e.fresh(c) && (c.Heard > e.Age || c.Pinged != Never || (waiting && c.Heard >= 4*e.Window)) {
			e.await(c)
		}
	}
	if e.held() || slices.ContainsFunc(e.contenders, e.fresh) {
		preferred := e.Preferred
		if strategy != e.Strategy {
			preferred = "" // It was ours.
		}
		e.record(strategy, preferred)
	}
}

func (e *election) reason(strategy v1alpha1.Strategy, rank Strategy) string {
	best := e.contenders[0]
	if len(e.contenders) == 1 {
		return fmt.Sprintf("%s: the only live candidate, with %s", strategy, rank.Describe(best))
	}
	next := e.contenders[1]
	if i := slices.IndexFunc(e.contenders, func(c Candidate) bool { return rank.Compare(c, best) < 0 }); i >= 0 {
		return fmt.Sprintf("%s: %s, as %s did not accept", strategy, rank.Describe(best), e.contenders[i].Name)
	}
	if rank.Compare(best, next) == 0 {
		return fmt.Sprintf("%s: tied with %s at %s, and older or first by name", strategy, next.Name, rank.Describe(best))
	}
	return fmt.Sprintf("%s: %s, against %s of %s", strategy, rank.Describe(best), rank.Describe(next), next.Name)
}
