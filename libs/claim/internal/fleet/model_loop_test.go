//go:build !race

package fleet

import (
	"errors"
	"slices"
	"time"

	"github.com/tenure/tenure/libs/claim/internal/explore"
	"github.com/tenure/tenure/libs/claim/internal/hold"
)

// An actor stands for the loop in shard/worker.go and shard/write.go, and must do things in the same order.
type actor struct {
	name   string
	starts int
	state  *State       // nil while it is down
	seen   explore.Etcd // what its watch has delivered
	wakes  bool         // its last plan set a timer

	term     Term // zero unless the term's Check would return nil
	schedule hold.Schedule
	epoch    int64
	works    [maxShards]work

	batch, pulse request
}

type work struct {
	running bool
	held    bool // its Check would return nil
	told    bool // to stop
}

type request struct {
	writes   []explore.Write
	sent     time.Time
	answered bool
	revision int64 // zero if nothing was applied
	revoked  bool  // a pulse found that the term's guard fails
}

func (r request) pending() bool      { return len(r.writes) > 0 }
func (a *actor) up() bool            { return a.state != nil }
func (a *actor) inTerm() bool        { return a.term.ID != "" }
func (a *actor) deadline() time.Time { return a.term.SentAt.Add(a.schedule.Deadline()) }

// loopSteps offers the events of the loop, and etcd's side of its requests.
func (w *world) loopSteps(s *explore.Steps[*world], i int) {
	a := &w.actors[i]
	if a.seen.Revision < w.etcd.Revision {
		s.Step(func(w *world) { w.follow(w.edit(i)) })
	}
	if a.batch.answered {
		s.Step(func(w *world) { w.wrote(w.edit(i)) })
	} else if a.batch.pending() {
		arrive := func(w *world) {
			r := &w.actors[i].batch
			w.Say("%s's writes arrive", a.name)
			r.answered, r.revision = true, w.commit(r.writes...)
		}
		if w.slowReplies {
			s.Step(arrive)
		} else {
			s.Step(func(w *world) { arrive(w); w.wrote(w.edit(i)) })
			s.Fault(arrive)
		}
	}
	if a.pulse.answered {
		s.Step(func(w *world) { w.pulseAnswered(w.edit(i)) })
	} else if a.pulse.pending() {
		s.Step(func(w *world) {
			r := &w.actors[i].pulse
			w.Say("%s's pulse arrives", a.name)
			r.answered, r.revision, r.revoked = true, w.commit(r.writes...), !w.canWrite(a.term)
		})
	}
	for n, work := range a.works {
		if work.running && (work.told || !work.held) {
			s.Step(func(w *world) { w.returned(w.edit(i), n) })
		}
	}
}

func (w *world) canWrite(t Term) bool { return w.etcd.Holds(compares(t.Guard())...) }

// follow delivers all that the watch has not yet delivered. It can be put off for any number of steps.
func (w *world) follow(a *actor) {
	w.Say("%s's watch reaches revision %d", a.name, w.etcd.Revision)
	now, matters := w.clock.Now(), false
	for _, k := range w.etcd.Since(a.seen) {
		changed, err := a.state.Observe(k.Name, k.KV(), now)
		if err != nil {
			w.abort(a, err)
			return
		}
		matters = matters || changed
	}
	a.seen = w.etcd
	if awaited, err := a.state.Reached(w.etcd.Revision); err != nil {
		w.abort(a, err)
	} else if matters || awaited {
		w.step(a)
	}
}

func (w *world) abort(a *actor, err error) {
	if w.Say("%s fails: %v", a.name, err); !errors.Is(err, ErrOtherSet) {
		w.Fail("a worker fails: %v", err)
	}
	w.exit(a)
}

func (w *world) quit(a *actor) {
	a.state.Quit()
	w.step(a)
}

func (w *world) exit(a *actor) {
	w.abandon(&a.batch)
	w.abandon(&a.pulse)
	*a = actor{name: a.name, starts: a.starts}
}

// step decides and carries out plans, until the loop would wait for an event.
func (w *world) step(a *actor) {
	for range 10 {
		now := w.clock.Now()
		plan := a.state.Decide(now)
		a.state.Begin(plan, now)
		w.carryOut(a, plan)
		if a.wakes = !plan.WakeAt.IsZero(); plan.Exit {
			w.Say("%s exits", a.name)
			if slices.ContainsFunc(a.works[:], func(work work) bool { return work.running }) {
				w.Fail("%s exits before its work has returned", a.name)
			}
			w.exit(a)
			return
		} else if !plan.Acts() {
			return
		}
	}
	w.Fail("%s's loop spins", a.name)
}

func (w *world) carryOut(a *actor, plan Plan) {
	for _, name := range slices.Concat(plan.Lose, plan.Stop) {
		if !a.works[shardIndex(name)].running {
			w.Fail("%s is to end the work of shard %s, which is not running", a.name, name)
		}
	}
	for _, name := range plan.Lose {
		w.Say("%s loses shard %s", a.name, name)
		a.works[shardIndex(name)].held = false
	}
	if plan.EndTerm {
		w.endTerm(a)
	}
	a.epoch = plan.Epoch
	if plan.BeginTerm.ID != "" {
		w.Say("%s begins term %s", a.name, plan.BeginTerm.ID)
		a.term, a.schedule = plan.BeginTerm, hold.NewSchedule(modelTerm)
	}
	for _, t := range plan.Start {
		w.Say("%s starts shard %s with token %d", a.name, t.Shard, t.Token)
		w.checkStart(a, t)
		a.works[shardIndex(t.Shard)] = work{running: true, held: true}
	}
	for _, name := range plan.Stop {
		w.Say("%s tells the work of shard %s to stop", a.name, name)
		a.works[shardIndex(name)].told = true
	}
	if len(plan.Writes) == 0 {
		return
	}
	if a.batch.pending() {
		w.Fail("%s sends two batches at once", a.name)
	}
	a.batch = request{writes: writesOf(plan.Writes...)}
	w.Say("%s sends %v", a.name, summary(a.batch.writes))
	for i, write := range plan.Writes {
		if slices.ContainsFunc(plan.Writes[:i], func(earlier Write) bool { return earlier.Key == write.Key }) {
			w.Fail("%s writes %s twice in one transaction, which etcd refuses", a.name, write.Key)
		}
	}
}

func (w *world) endTerm(a *actor) {
	w.Say("%s ends term %s", a.name, a.term.ID)
	w.abandon(&a.pulse)
	a.term = Term{}
	for n := range a.works {
		a.works[n].held = false
	}
	a.state.TermEnded()
}

// loseTerm is the loop finding that the term's Check fails.
func (w *world) loseTerm(a *actor) {
	w.endTerm(a)
	w.step(a)
}

func (w *world) returned(a *actor, n int) {
	w.Say("%s's work on shard %d returns", a.name, n)
	a.works[n] = work{}
	a.state.Returned(shardName(n))
	w.step(a)
}

func (w *world) wrote(a *actor) {
	w.Say("%s gets the reply to its writes", a.name)
	a.state.Wrote(a.batch.revision, false, w.clock.Now())
	a.batch = request{}
	w.step(a)
}

func (w *world) pulseAnswered(a *actor) {
	r := a.pulse
	a.pulse = request{}
	w.Say("%s gets the reply to its pulse", a.name)
	if r.revision != 0 {
		w.acknowledge(a, r.sent)
	} else if r.revoked {
		w.loseTerm(a)
	}
}

func (w *world) acknowledge(a *actor, sent time.Time) {
	a.schedule = a.schedule.Acknowledged(sent.Sub(a.term.SentAt), modelTerm, w.clock.Now().Sub(a.term.SentAt))
}
