//go:build !race

package fleet

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/explore"
	"github.com/tenure/tenure/libs/claim/internal/hold"
)

// tooShort is the longest wait that a term can last through. No worker may act on it.
var tooShort = (explore.Stretch(hold.NewSchedule(modelTerm).Deadline()) - 1).Truncate(time.Millisecond)

// timeSteps offers the end of each wait of one worker, in any order. A wait that a healthy system would
// never get to the end of is a fault.
func (w *world) timeSteps(s *explore.Steps[*world], i int) {
	a := &w.actors[i]
	offer := func(free bool, change func(w *world, a *actor)) {
		step := func(w *world) {
			a := w.edit(i)
			if change(w, a); a.up() {
				w.step(a)
			}
		}
		// Without a timer the loop decides again only if something else happens, so progress must not need that.
		if free && a.wakes {
			s.Step(step)
		} else {
			s.Fault(step)
		}
	}
	state, idle := a.state, a.seen.Revision == w.etcd.Revision && !a.batch.pending()
	if state.waitsToWrite() && !state.writeAt.IsZero() {
		offer(idle || state.writeRevision == math.MaxInt64, func(w *world, a *actor) {
			w.Say("%s stops waiting for its watch", a.name)
			a.state.writeAt = a.state.writeAt.Add(-modelTerm)
		})
	}
	if state.isJoining() {
		offer(idle, func(w *world, a *actor) { w.giveUpJoining(a) })
	}
	if !a.inTerm() {
		return
	}
	for _, term := range slices.Sorted(maps.Keys(state.workers)) {
		if seen := state.workers[term]; term != a.term.ID && !elapsed(seen.since) && seen.pulse.State != entry.Released {
			offer(!w.isAlive(term), func(w *world, a *actor) { w.waitOnWorker(a, term) })
		}
	}
	if state.epoch != 0 && !elapsed(state.epochSince) && state.hasVacancy() {
		offer(true, (*world).waitOnEpoch)
	}
}

// elapsed reports whether a wait that began at t has been ended.
func elapsed(t time.Time) bool { return explore.Offset(t) <= -min(tooShort, modelTerm) }

func (s *State) isJoining() bool { return s.joining.ID != "" && !elapsed(s.joining.SentAt) }

func (s *State) waitsToWrite() bool {
	return !s.writing && s.revision < s.writeRevision && (s.writeAt.IsZero() || explore.Offset(s.writeAt) > 0)
}

func (s *State) hasVacancy() bool {
	for _, slot := range s.slots {
		if slot.State == entry.Vacant && slot.revision < s.epoch {
			return true
		}
	}
	return false
}

// owner returns the index of the actor that a term belongs to, or belonged to.
func owner(term string) int { return int(term[0] - 'a') }

func (w *world) isAlive(term string) bool {
	a := &w.actors[owner(term)]
	return a.up() && ((a.term.ID == term && w.canWrite(a.term)) || (a.state.isJoining() && a.state.joining.ID == term))
}

func (w *world) giveUpJoining(a *actor) {
	w.Say("%s has waited too long to begin term %s", a.name, a.state.joining.ID)
	a.state.joining.SentAt = a.state.joining.SentAt.Add(-modelTerm)
}

// wait moves the beginning of a wait into the past, and returns by how much. That is a term length, unless
// the worker would act sooner than is safe.
func (w *world) wait(a *actor, began time.Time, set func(time.Time)) time.Duration {
	now := w.clock.Now()
	writes := func(waited time.Duration) int {
		set(began.Add(-explore.Offset(began) - waited))
		return len(a.state.Decide(now).Writes)
	}
	if writes(0) != writes(tooShort) && tooShort < modelTerm {
		return tooShort + explore.Offset(began)
	}
	set(began.Add(-explore.Offset(began) - modelTerm))
	return modelTerm + explore.Offset(began)
}

func (w *world) waitOnWorker(a *actor, term string) {
	seen := a.state.workers[term]
	waited := w.wait(a, seen.since, func(t time.Time) {
		moved := seen
		moved.since = t
		a.state.workers[term] = moved
	})
	w.Say("%s sees no change to term %s for %v", a.name, term, waited)
	switch i := owner(term); {
	case w.actors[i].term.ID == term:
		w.outlast(i, seen.since, waited)
	case w.isAlive(term):
		if joiner := w.edit(i); explore.Outlasts(seen.since, waited, joiner.state.joining.SentAt.Add(modelTerm/2)) {
			w.giveUpJoining(joiner)
			w.step(joiner)
		}
	}
}

func (w *world) waitOnEpoch(a *actor) {
	began := a.state.epochSince
	waited := w.wait(a, began, func(t time.Time) { a.state.epochSince = t })
	w.Say("%s sees no change to the epoch for %v", a.name, waited)
	for i := range w.actors {
		w.outlast(i, began, waited)
	}
}

// outlast takes one worker through another's wait. If its term would expire meanwhile, it pulses, and the
// term ends only if etcd refuses that pulse. That it does not even try is a separate step, the pause.
func (w *world) outlast(i int, began time.Time, waited time.Duration) {
	a := &w.actors[i]
	if !a.inTerm() || !explore.Precedes(a.deadline(), began) {
		return
	} else if !explore.Outlasts(began, waited, a.deadline()) {
		w.Say("%s's clock is 5%% slower, and has not reached its deadline of %v", a.name, explore.Offset(a.deadline()))
		return
	}
	w.Say("%s pulses meanwhile", a.name)
	if sent := w.clock.Now(); a.epoch != 0 && w.commit(writesOf(a.term.Pulse(a.epoch))...) != 0 {
		w.acknowledge(a, sent)
		return
	}
	if w.canWrite(a.term) {
		w.Charge() // Its watch has been behind for a whole term.
	}
	w.loseTerm(w.edit(i))
}
