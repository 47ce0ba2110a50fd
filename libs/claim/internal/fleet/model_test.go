//go:build !race

package fleet

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/explore"
)

func TestModelOfTheShards(t *testing.T) {
	for _, c := range []struct {
		name         string
		setup        setup
		small, large int
	}{
		{"two workers of which one leaves", setup{workers: 2, shards: 2, settled: true, then: lastLeaves}, 1, 1},
		{"two workers of which one crashes", setup{workers: 2, shards: 2, settled: true, then: firstCrashes}, 1, 1},
		{"two workers with slow replies", setup{workers: 2, shards: 2, settled: true, slowReplies: true, wipe: true}, 1, 1},
		{"one worker", setup{workers: 1, shards: 2, settled: true, slowReplies: true, wipe: true}, 2, 3},
		{"three workers", setup{workers: 3, shards: 3, settled: true}, 1, 1},
		{"two new workers", setup{workers: 2, shards: 2}, 0, 1},
		{"three new workers", setup{workers: 3, shards: 2}, -1, 0},
		{"two workers", setup{workers: 2, shards: 2, settled: true}, -1, 2},
		{"two workers that a third joins", setup{workers: 2, shards: 3, settled: true, then: thirdJoins}, 0, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(c.setup)
			if c.setup.settled {
				w = explore.Run(w)
			}
			if c.setup.then != nil {
				w = w.Clone()
				c.setup.then(w)
			}
			explore.Check(t, w, c.small, c.large)
		})
	}
}

// A setup says where a search starts, and which of the steps with the most states it includes.
type setup struct {
	workers, shards int
	// settled starts after a run without faults, instead of from an empty etcd.
	settled bool
	// then happens first, and does not count as a fault.
	then func(*world)
	// slowReplies lets anything happen between a batch of writes and its reply. Otherwise that is a fault.
	slowReplies bool
	// wipe adds the fault that deletes all keys at once.
	wipe bool
}

func firstCrashes(w *world) { w.exit(w.edit(0)) }

func lastLeaves(w *world) { w.quit(w.edit(w.workers - 1)) }

func thirdJoins(w *world) {
	w.workers = 3
	w.start(2)
}

const (
	modelKeys = Keys("f")
	modelTerm = 12 * time.Second // every fraction that the cores take of it is whole milliseconds
	maxShards = 3
)

// A world is up to three workers, etcd, and the requests between them. Shards are named "0" and up.
type world struct {
	explore.Story
	setup
	clock  explore.Clock
	etcd   explore.Etcd
	set    string // what a worker is started with
	actors [3]actor
	late   [][]explore.Write // transactions that nobody waits for any more, but that etcd may still get
	latest [maxShards]tenure // of each shard, the last tenure whose work was started
	copied [3]bool           // whose State is this world's own, and so may be changed
}

type tenure struct {
	token int64
	guard []explore.Compare
}

func shardName(n int) string     { return "012"[n : n+1] }
func shardIndex(name string) int { return int(name[0] - '0') }

func setOf(shards int) string {
	set, _ := EncodeSet([]string{"0", "1", "2"}[:shards])
	return set
}

func newWorld(s setup) *world {
	w := &world{etcd: explore.NewEtcd(), setup: s, set: setOf(s.shards)}
	for i := range s.workers {
		w.start(i)
	}
	return w
}

func (w *world) start(i int) {
	name, starts := string(rune('a'+i)), w.actors[i].starts+1
	w.actors[i] = actor{name: name, starts: starts, state: New(modelKeys, name, fmt.Sprint(name, starts), modelTerm, w.set)}
	w.Say("%s starts", name)
}

func (w *world) Clone() *world {
	clone := *w
	clone.late, clone.copied = slices.Clone(w.late), [3]bool{}
	return &clone
}

// edit returns an actor whose State may be changed. Most steps change only one, so the others are shared.
func (w *world) edit(i int) *actor {
	a := &w.actors[i]
	if !w.copied[i] && a.up() {
		a.state, w.copied[i] = a.state.clone(), true
	}
	return a
}

func (s *State) clone() *State {
	c := *s // names is replaced, never modified
	c.workers, c.leaving, c.slots = maps.Clone(s.workers), maps.Clone(s.leaving), maps.Clone(s.slots)
	c.unowned, c.runs, c.owned = maps.Clone(s.unowned), maps.Clone(s.runs), maps.Clone(s.owned)
	for term, names := range c.owned {
		c.owned[term] = maps.Clone(names)
	}
	return &c
}

// Goal is that every shard of the set, and no other, is worked on, with counts that differ by at most one.
func (w *world) Goal() bool {
	var (
		counts []int
		worked [maxShards]bool
	)
	for i := range w.actors {
		a, count := &w.actors[i], 0
		if !a.up() {
			continue
		}
		for n, work := range a.works {
			if work.running && (work.told || !work.held || !w.etcd.Holds(w.latest[n].guard...)) {
				return false
			} else if work.running {
				count, worked[n] = count+1, true
			}
		}
		if counts = append(counts, count); a.state.quitting {
			return false
		}
	}
	if len(counts) == 0 {
		return true
	}
	for n := range worked {
		if worked[n] != strings.Contains(w.etcd.Get(modelKeys.Set()).Value, `"`+shardName(n)+`"`) {
			return false
		}
	}
	return w.etcd.Get(modelKeys.Set()).Modified != 0 && slices.Max(counts)-slices.Min(counts) <= 1
}

func (w *world) Next(s *explore.Steps[*world]) {
	for i := range w.actors {
		if w.actors[i].up() {
			w.loopSteps(s, i)
		}
	}
	for i, writes := range w.late {
		s.Step(func(w *world) {
			w.late = slices.Delete(w.late, i, i+1)
			w.Say("a late request arrives")
			w.commit(writes...)
		})
	}
	for i := range w.actors {
		if w.actors[i].up() {
			w.timeSteps(s, i)
			w.actorFaults(s, i)
		} else if i < w.workers {
			s.Fault(func(w *world) { w.start(i) })
		}
	}
	w.operatorFaults(s)
}

func (w *world) actorFaults(s *explore.Steps[*world], i int) {
	fault := func(format string, change func(w *world, a *actor)) {
		s.Fault(func(w *world) {
			w.Say(format, w.actors[i].name)
			change(w, w.edit(i))
		})
	}
	a := &w.actors[i]
	fault("%s crashes", (*world).exit)
	if !a.state.quitting {
		fault("%s is told to leave", (*world).quit)
	}
	if a.batch.pending() {
		fault("%s gets no reply to its writes", func(w *world, a *actor) {
			w.abandon(&a.batch)
			a.state.Wrote(0, true, w.clock.Now())
			w.step(a)
		})
	}
	if a.batch.pending() && !a.batch.answered {
		fault("%s sends a second copy of its writes", func(w *world, a *actor) { w.delay(a.batch.writes) })
	}
	if a.inTerm() {
		fault("%s is paused until its term has expired", (*world).loseTerm)
	}
	// Pulses are needed only while time passes, and are part of those steps. These are extra, and can be slow.
	// They count as faults only so that there is a bound on them.
	if a.inTerm() && a.epoch != 0 && !a.pulse.pending() {
		fault("%s sends a pulse", func(w *world, a *actor) {
			a.pulse = request{writes: writesOf(a.term.Pulse(a.epoch)), sent: w.clock.Now()}
		})
	}
}

func (w *world) operatorFaults(s *explore.Steps[*world]) {
	for _, k := range w.etcd.Keys {
		s.Fault(func(w *world) {
			w.Say("someone deletes a key")
			w.commit(explore.Write{Key: k.Name, Delete: true})
		})
		if v := decoded(k.Name, k.Value); v.state == entry.Held && v.folder == shardsFolder {
			s.Fault(func(w *world) { // as holders.Revoke does
				w.Say("someone revokes token %d", k.Modified)
				w.commit(explore.Write{Key: k.Name, Value: Slot{State: entry.Vacant, TermMillis: modelTerm.Milliseconds(), Token: k.Modified}.Encode()})
			})
		} else if v.state == entry.Held {
			s.Fault(func(w *world) {
				revoked := entry.DecodePulse([]byte(k.Value))
				revoked.State = entry.Vacant
				w.Say("someone revokes a term")
				w.commit(explore.Write{Key: k.Name, Value: entry.EncodePulse(revoked)})
			})
		}
	}
	if stored := w.etcd.Get(modelKeys.Set()); stored.Modified != 0 {
		s.Fault(func(w *world) { // as shard.ChangeSet does
			if w.set = setOf(2); stored.Value == w.set {
				w.set = setOf(1)
			}
			w.Say("someone changes the set to %s", w.set)
			w.commit(explore.Write{Key: stored.Name, Value: w.set})
		})
	}
	if len(w.etcd.Keys) > 1 && w.wipe {
		s.Fault(func(w *world) {
			var all []explore.Write
			for _, k := range w.etcd.Keys {
				all = append(all, explore.Write{Key: k.Name, Delete: true})
			}
			w.Say("someone deletes the whole prefix")
			w.commit(all...)
		})
	}
}

func compares(conditions []Condition) []explore.Compare {
	fields := [...]explore.Field{ModRevision: explore.Modified, CreateRevision: explore.Created, Value: explore.Value}
	when := make([]explore.Compare, len(conditions))
	for i, c := range conditions {
		when[i] = explore.Compare{Key: c.Key, Field: fields[c.Field], Revision: c.Revision, Value: c.Value}
	}
	return when
}

func writesOf(writes ...Write) []explore.Write {
	converted := make([]explore.Write, len(writes))
	for i, w := range writes {
		converted[i] = explore.Write{When: compares(w.When), Key: w.Key, Value: w.Value, Delete: w.Delete}
	}
	return converted
}

// A summary prints writes.
type summary []explore.Write

func (s summary) String() string {
	var parts []string
	for _, w := range s {
		key, v := strings.TrimPrefix(w.Key, modelKeys.Prefix()), decoded(w.Key, w.Value)
		if w.Delete {
			parts = append(parts, "delete "+key)
		} else {
			parts = append(parts, strings.TrimSpace(fmt.Sprint("put ", key, " ", v.state, " ", v.owner)))
		}
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// commit runs one transaction, and returns its revision, or zero if it applied nothing.
func (w *world) commit(writes ...explore.Write) (revision int64) {
	applied := w.etcd.Txn(writes...)
	if len(applied) == 0 {
		w.Say("etcd refuses %v", summary(writes))
		return 0
	}
	w.Say("etcd applies %v at revision %d", summary(applied), w.etcd.Revision)
	w.late = slices.DeleteFunc(w.late, w.dead)
	return w.etcd.Revision
}

func (w *world) dead(writes []explore.Write) bool {
	return !slices.ContainsFunc(writes, func(write explore.Write) bool { return !w.etcd.Dead(write) })
}

func (w *world) delay(writes []explore.Write) {
	if !w.dead(writes) {
		w.late = append(w.late, writes)
	}
}

func (w *world) abandon(r *request) {
	if !r.answered {
		w.delay(r.writes)
	}
	*r = request{}
}

// checkStart checks the guarantees as a tenure's work starts. A guard compares revisions, so one that fails
// now fails for good: this stands for every guarded write that the former owner may still have on its way.
func (w *world) checkStart(a *actor, t Tenure) {
	n := shardIndex(t.Shard)
	for i := range w.actors {
		if other := &w.actors[i]; other.works[n].held {
			w.Fail("two owners of shard %s: %s and %s both pass Check", t.Shard, other.name, a.name)
		}
	}
	switch former := w.latest[n]; {
	case a.works[n].running:
		w.Fail("%s starts shard %s before its earlier work has returned", a.name, t.Shard)
	case t.Token <= former.token:
		w.Fail("tokens do not grow: %d follows %d for shard %s", t.Token, former.token, t.Shard)
	case former.token != 0 && w.etcd.Holds(former.guard...):
		w.Fail("a former owner can write: etcd accepts token %d after token %d has begun", former.token, t.Token)
	}
	w.latest[n] = tenure{t.Token, compares(a.term.ShardGuard(t.Shard, t.Token))}
}
