//go:build !race

package election

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tenure/tenure/libs/claim/internal/explore"
	"github.com/tenure/tenure/libs/claim/internal/hold"
)

func TestModelOfTheElection(t *testing.T) {
	for _, c := range []struct {
		name                     string
		candidates, small, large int
	}{
		{"three candidates", 3, 1, 2},
		{"two candidates", 2, 2, 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := &world{etcd: explore.NewEtcd()}
			for i := range c.candidates {
				w.start(i)
			}
			explore.Check(t, w, c.small, c.large)
		})
	}
}

const (
	modelKey  = "election"
	modelTerm = 12 * time.Second // every fraction that the cores take of it is whole milliseconds
)

// A world is up to three candidates, etcd, and the requests between them. Its steps do what campaign.go and
// term.go do, and leave every decision to [seat], [incumbent] and [hold.Schedule].
type world struct {
	explore.Story
	clock  explore.Clock
	etcd   explore.Etcd
	stored pulse // the key's value, decoded
	actors [3]actor
	late   []request   // nobody waits for these any more, but etcd may still get them
	terms  []incumbent // all that have begun, in order
}

type actor struct {
	up      bool
	starts  int
	seat    seat
	request request // the one that it is waiting for

	serving  bool // its Check would return nil
	term     incumbent
	began    time.Time
	schedule hold.Schedule
}

func (a *actor) deadline() time.Time { return a.began.Add(a.schedule.Deadline()) }

type purpose string

const (
	toMark    purpose = "vacant pulse"
	toTake    purpose = "takeover"
	toRenew   purpose = "pulse"
	toRelease purpose = "release"
)

type request struct {
	purpose purpose // empty if there is no request
	from    string
	write   explore.Write
	pulse   pulse
	sent    time.Time
	overdue bool // the term that this takeover would win is over already

	answered, applied bool
	reply             explore.Etcd // the store just afterwards
}

// compares has one comparison for each that etcd would get.
func compares(c condition) (when []explore.Compare) {
	for _, sent := range c.cmps(modelKey) {
		if value := sent.ValueBytes(); value != nil {
			when = append(when, explore.Compare{Key: modelKey, Field: explore.Value, Value: string(value)})
		} else {
			when = append(when, explore.Compare{Key: modelKey, Revision: c.modRevision})
		}
	}
	return when
}

func (w *world) Clone() *world {
	clone := *w
	clone.late, clone.terms = slices.Clone(w.late), slices.Clip(w.terms)
	return &clone
}

// Goal is a primary that can write, unless every candidate is down.
func (w *world) Goal() bool {
	return slices.ContainsFunc(w.actors[:], func(a actor) bool { return a.serving && w.canWrite(a.term) }) ||
		!slices.ContainsFunc(w.actors[:], func(a actor) bool { return a.up })
}

func (w *world) canWrite(term incumbent) bool { return w.etcd.Holds(compares(term.guard())...) }

func (w *world) Next(s *explore.Steps[*world]) {
	for i := range w.actors {
		if w.actors[i].up {
			w.actorSteps(s, i)
			w.actorFaults(s, i)
		} else if w.actors[i].starts > 0 {
			s.Fault(func(w *world) { w.start(i) })
		}
	}
	for i, r := range w.late {
		s.Step(func(w *world) {
			w.late = slices.Delete(w.late, i, i+1)
			w.Say("a late request arrives")
			w.commit(r)
		})
	}
	if w.etcd.Get(modelKey).Modified != 0 {
		s.Fault(func(w *world) {
			w.Say("the key is deleted")
			w.store(explore.Write{Key: modelKey, Delete: true}, pulse{})
		})
		s.Fault(func(w *world) {
			w.Say("the key is overwritten with something that is no pulse")
			w.store(explore.Write{Key: modelKey, Value: "?"}, pulse{})
		})
	}
	if w.stored.State == held {
		s.Fault(func(w *world) { // as holders.Revoke does
			revoked := w.stored
			revoked.State = vacant
			w.Say("the term with token %d is revoked", revoked.Token)
			w.store(explore.Write{Key: modelKey, Value: revoked.encode()}, revoked)
		})
	}
}

func (w *world) actorSteps(s *explore.Steps[*world], i int) {
	a := &w.actors[i]
	if a.seat.asOf < w.etcd.Revision {
		s.Step(func(w *world) {
			w.Say("%s's watch reaches revision %d", a.seat.name, w.etcd.Revision)
			w.actors[i].seat.observe(w.etcd.Get(modelKey).KV(), w.etcd.Revision, w.clock.Now())
		})
	}
	switch {
	case a.request.answered:
		s.Step(func(w *world) { w.receive(&w.actors[i]) })
	case a.request.purpose != "":
		s.Step(func(w *world) {
			r := &w.actors[i].request
			r.answered, r.applied = true, w.commit(*r)
			r.reply = w.etcd
		})
	case a.serving:
		// A pulse may be sent at any time, which includes the times that the schedule picks.
		s.Step(func(w *world) { w.actors[i].request = w.send(a, toRenew, a.term.guard(), a.term.pulse) })
	case a.seat.asOf != 0:
		s.Step(func(w *world) { w.campaign(&w.actors[i]) })
	}
}

func (w *world) actorFaults(s *explore.Steps[*world], i int) {
	fault := func(format string, change func(w *world, a *actor)) {
		s.Fault(func(w *world) {
			w.Say(format, w.actors[i].seat.name)
			change(w, &w.actors[i])
		})
	}
	a := &w.actors[i]
	fault("%s crashes", (*world).stop)
	if a.request.purpose != "" {
		fault("%s gets no reply, and gives up on its request", (*world).abandon)
	}
	if a.request.purpose != "" && !a.request.answered {
		fault("%s sends a second copy of its request", func(w *world, a *actor) { w.delay(a.request) })
	}
	if last, ok := a.seat.withdrawal(context.Canceled, ""); ok && !a.serving {
		fault("%s shuts down", func(w *world, a *actor) {
			w.delay(w.send(a, toRelease, last.when, last.pulse))
			w.stop(a)
		})
	}
	if !a.serving {
		return
	}
	fault("%s is paused until its term has expired", (*world).endTerm)
	fault("%s stops ahead of its deadline, and releases its term", func(w *world, a *actor) {
		w.endTerm(a)
		a.seat.expired = a.term.pulse.Token
		w.delay(w.send(a, toRelease, a.term.guard(), a.term.released("", "")))
	})
	for _, successor := range []string{"", "a", "b", "c"} {
		if successor != a.seat.name && a.term.shouldRelease(nil, false) {
			fault("%s stops serving to hand over", func(w *world, a *actor) {
				w.endTerm(a)
				w.delay(w.send(a, toRelease, a.term.guard(), a.term.released(successor, "")))
			})
		}
	}
}

func (w *world) start(i int) {
	name, starts := string(rune('a'+i)), w.actors[i].starts+1
	w.actors[i] = actor{up: true, starts: starts, seat: newSeat(Config{Name: name, Term: modelTerm}, fmt.Sprint(name, starts))}
	w.Say("%s starts", name)
}

func (w *world) stop(a *actor) {
	w.endTerm(a)
	a.up = false
}

func (w *world) endTerm(a *actor) {
	w.abandon(a)
	a.serving = false
}

func (w *world) abandon(a *actor) {
	if a.request.purpose != "" && !a.request.answered {
		w.delay(a.request)
	}
	a.request = request{}
}

func (w *world) delay(r request) {
	if !w.etcd.Dead(r.write) {
		w.late = append(w.late, r)
		slices.SortStableFunc(w.late, func(a, b request) int { return cmp.Compare(a.purpose, b.purpose) })
	}
}

// campaign waits for as long as the seat says, and sends the write that it then decides on.
func (w *world) campaign(a *actor) {
	now := w.clock.Now()
	next := a.seat.decide(now)
	if next.verb == wait {
		now = now.Add(next.delay)
		w.Say("%s waits until %v after it saw revision %d", a.seat.name, now.Sub(a.seat.since), a.seat.rev)
		// A wait on an old revision leads to no term, so nothing is assumed about how long it takes.
		if w.isCurrent(&a.seat) {
			w.elapse(a.seat.since, now.Sub(a.seat.since))
		}
		next = a.seat.decide(now)
	}
	switch swap := a.seat.swapFor(next, ""); next.verb {
	case markVacant:
		a.request = w.send(a, toMark, swap.when, swap.pulse)
	case take:
		a.request = w.send(a, toTake, swap.when, swap.pulse)
	case wait, giveUp:
	}
}

// elapse ends the terms that cannot have lasted through a wait. If one of them could have been renewed, its
// candidate must have been paused or cut off, which is a fault.
func (w *world) elapse(began time.Time, waited time.Duration) {
	for i := range w.actors {
		switch a, r := &w.actors[i], &w.actors[i].request; {
		case a.serving && explore.Outlasts(began, waited, a.deadline()):
			if w.canWrite(a.term) {
				w.Charge()
			}
			w.Say("%s's term has expired by then", a.seat.name)
			w.endTerm(a)
		case a.serving && explore.Precedes(a.deadline(), began):
			w.Say("%s's clock is 5%% slower, and has not reached its deadline of %v", a.seat.name, explore.Offset(a.deadline()))
		case r.purpose == toTake && w.mayApply(*r) && !r.overdue && explore.Outlasts(began, waited, r.sent.Add(incumbent{r.pulse}.schedule().Deadline())):
			r.overdue = true
			w.Charge()
		}
	}
}

func (w *world) send(a *actor, why purpose, when condition, p pulse) request {
	w.Say("%s sends a %s", a.seat.name, why)
	write := explore.Write{When: compares(when), Key: modelKey, Value: p.encode()}
	return request{purpose: why, from: a.seat.name, write: write, pulse: p, sent: w.clock.Now()}
}

func (w *world) commit(r request) bool {
	applied := w.store(r.write, r.pulse)
	if applied {
		w.Say("etcd applies %s's %s at revision %d", r.from, r.purpose, w.etcd.Revision)
	} else {
		w.Say("etcd refuses %s's %s", r.from, r.purpose)
	}
	return applied
}

func (w *world) store(write explore.Write, p pulse) (applied bool) {
	if len(w.etcd.Txn(write)) == 0 {
		return false
	}
	w.stored = p
	w.late = slices.DeleteFunc(w.late, func(r request) bool { return w.etcd.Dead(r.write) })
	w.checkFormerTerms()
	return true
}

func (w *world) receive(a *actor) {
	r, now := a.request, w.clock.Now()
	a.request = request{}
	w.Say("%s gets the reply to its %s", r.from, r.purpose)
	switch {
	case r.purpose != toRenew:
		a.seat.observe(r.reply.Get(modelKey).KV(), r.reply.Revision, now)
		if r.purpose == toTake && r.applied && !r.overdue {
			w.beginTerm(a, r)
		}
	case r.applied:
		a.schedule = a.schedule.Acknowledged(r.sent.Sub(a.began), modelTerm, now.Sub(a.began))
	default:
		w.Say("%s stops serving", r.from)
		a.serving = false
	}
}

func (w *world) beginTerm(a *actor, r request) {
	w.Say("%s serves with token %d", r.from, r.pulse.Token)
	for _, other := range w.actors {
		if other.serving {
			w.Fail("two primaries: %s and %s both pass Check", other.seat.name, r.from)
		}
	}
	if r.pulse.Token <= w.lastToken() {
		w.Fail("tokens do not grow: %d follows %d", r.pulse.Token, w.lastToken())
	}
	a.serving, a.term, a.began = true, incumbent{r.pulse}, r.sent
	a.schedule, w.terms = a.term.schedule(), append(w.terms, a.term)
	w.checkFormerTerms()
}

func (w *world) lastToken() int64 {
	if len(w.terms) == 0 {
		return 0
	}
	return w.terms[len(w.terms)-1].pulse.Token
}

// checkFormerTerms stands for every guarded write that a former primary may still have on its way.
func (w *world) checkFormerTerms() {
	for _, term := range w.terms[:max(len(w.terms)-1, 0)] {
		if w.canWrite(term) {
			w.Fail("a former primary can write: etcd accepts token %d after token %d has begun", term.pulse.Token, w.lastToken())
		}
	}
}
