package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tenure/tenure/libs/claim/internal/entry"
)

// maxWrites is the size of a batch.
const maxWrites = 512

// A Plan is what a worker does next, in the order of the fields.
type Plan struct {
	// Lose has the shards whose holds end at once, because their keys have changed.
	Lose []string
	// EndTerm ends the term's hold at once. Unless the worker is quitting, that is because its key has changed.
	EndTerm bool
	// Epoch is what pulses may compare from now on. While it is zero, none may be sent.
	Epoch int64
	// BeginTerm, unless its ID is empty, is a term to keep with pulses.
	BeginTerm Term
	// Start has the shards whose work starts, and Stop those whose work is told to stop. The caller
	// reports to [State.Returned] when any work has returned.
	Start []Tenure
	Stop  []string
	// Rank is how many older workers are probably stopping as many shards just now, out of Workers.
	Rank, Workers int
	// Writes are sent in any order. The caller reports to [State.Wrote] when it is done with them.
	Writes []Write
	// Exit means that the worker has left.
	Exit bool
	// WakeAt is when to decide again if nothing happens, or zero for never.
	WakeAt time.Time

	join Term
}

// A Tenure is one ownership of one shard.
type Tenure struct {
	Shard string
	Token int64
}

// Acts reports whether the caller must decide again at once, after it has carried the plan out.
func (p Plan) Acts() bool {
	return p.EndTerm || p.BeginTerm.ID != "" || len(p.Lose)+len(p.Start)+len(p.Stop) > 0
}

func (p *Plan) wakeAt(t time.Time) {
	if p.WakeAt.IsZero() || t.Before(p.WakeAt) {
		p.WakeAt = t
	}
}

// Decide returns the next plan. Pass it to [State.Begin].
func (s *State) Decide(now time.Time) Plan {
	p := Plan{Epoch: s.epoch}
	switch {
	case s.revision == 0:
		p.Exit = s.quitting
		return p
	case s.term.ID == "":
		s.decideBetweenTerms(&p, now)
	case !s.isHeld(s.term), s.quitting && len(s.runs)+len(s.owned[s.term.ID]) == 0:
		p.EndTerm = true
	default:
		s.decideInTerm(&p, now)
	}
	if s.epoch == 0 && s.term.ID != "" {
		p.Writes = slices.Insert(p.Writes, 0, s.newEpoch())
	}
	if waiting := s.revision < s.writeRevision && (s.writeAt.IsZero() || now.Before(s.writeAt)); s.writing || waiting {
		if p.Writes, p.join, p.Exit = nil, (Term{}), false; waiting && !s.writeAt.IsZero() {
			p.wakeAt(s.writeAt)
		}
	}
	p.Writes = p.Writes[:min(len(p.Writes), maxWrites)]
	return p
}

// isHeld reports whether the view has a term's key as the term wrote it.
func (s *State) isHeld(t Term) bool {
	w := s.workers[t.ID]
	return w.pulse.State == entry.Held && (t.created == 0 || w.created == t.created)
}

func (s *State) decideBetweenTerms(p *Plan, now time.Time) {
	// After half a term length, too little of that term would be left to renew it in time.
	if giveUpAt := s.joining.SentAt.Add(s.length / 2); s.joining.ID != "" && now.Before(giveUpAt) {
		if p.wakeAt(giveUpAt); s.isHeld(s.joining) {
			p.BeginTerm = s.joining
			p.BeginTerm.created = s.workers[s.joining.ID].created
		}
		return
	}
	if len(s.runs) > 0 {
		return // Work of the last term has yet to return.
	}
	p.Writes = s.releaseEarlierTerms()
	switch {
	case s.quitting:
		p.Exit = len(p.Writes) == 0
	case s.setRevision == 0:
		p.Writes = append(p.Writes, s.storeSet())
	default:
		p.join = Term{ID: fmt.Sprint(s.incarnation, "-", s.terms+1), SentAt: now, keys: s.keys}
		p.join.value = entry.EncodePulse(entry.Pulse{State: entry.Held, TermMillis: s.length.Milliseconds(), Holder: s.name, Incarnation: s.incarnation, Token: s.revision})
		key := s.keys.Worker(p.join.ID)
		p.Writes = append(p.Writes, Write{When: []Condition{unchanged(key, 0)}, Key: key, Value: p.join.value})
	}
}

func (s *State) storeSet() Write {
	return Write{When: []Condition{unchanged(s.keys.Set(), 0)}, Key: s.keys.Set(), Value: s.set}
}

// releaseEarlierTerms frees all the shards of this worker's own earlier terms. A term begins only once
// all earlier work has returned, so this is safe in a term, and whenever nothing runs.
func (s *State) releaseEarlierTerms() (writes []Write) {
	for _, term := range slices.Sorted(maps.Keys(s.workers)) {
		if w := s.workers[term]; s.isOwn(term) && term != s.term.ID && w.pulse.State != entry.Released {
			released := entry.Pulse{State: entry.Released, TermMillis: s.length.Milliseconds(), Holder: s.name, Token: w.pulse.Token}
			writes = append(writes, Write{When: []Condition{unchanged(s.keys.Worker(term), w.revision)}, Key: s.keys.Worker(term), Value: entry.EncodePulse(released)})
		}
	}
	return writes
}

func (s *State) isOwn(term string) bool { return strings.HasPrefix(term, s.incarnation+"-") }

func (s *State) decideInTerm(p *Plan, now time.Time) {
	for name, r := range s.runs {
		if r.phase != lost && s.slots[name].revision != r.token {
			p.Lose = append(p.Lose, name)
		}
	}
	slices.Sort(p.Lose)
	if p.Writes = s.releaseEarlierTerms(); s.setRevision == 0 {
		p.Writes = append(p.Writes, s.storeSet())
	}
	if key := s.keys.Leaving(s.term.ID); s.quitting && s.leaving[s.term.ID] == 0 {
		p.Writes = append(p.Writes, Write{When: append(s.term.Guard(), unchanged(key, 0)), Key: key, Value: `{"v":1}`})
	}

	// A worker sees its own pulses too. If it does not, its view is stuck, and everyone would look dead.
	if fresh := now.Sub(s.workers[s.term.ID].since) < s.length/2; s.quitting {
		s.keepOwn(p, 0)
	} else if !fresh {
		s.keepOwn(p, math.MaxInt)
	} else {
		live, gone := s.sortWorkers(p, now)
		p.Rank, p.Workers = slices.Index(live, s.term.ID), len(live)
		s.keepOwn(p, s.share(p.Rank, p.Workers))
		free := s.freeShards(p, gone, now)
		s.takeShare(p, live, free)
		if live[0] == s.term.ID {
			s.tidy(p, gone, free)
		}
	}
}

// sortWorkers returns the terms that want shards, the oldest first, and those whose work is surely over.
func (s *State) sortWorkers(p *Plan, now time.Time) (live, gone []string) {
	for term, w := range s.workers {
		if s.wantsShards(term, w, now) {
			live = append(live, term)
		}
		switch expiry := s.expiry(w); {
		case term == s.term.ID:
		case w.pulse.State == entry.Released, !now.Before(expiry):
			gone = append(gone, term)
		default:
			p.wakeAt(expiry)
		}
	}
	slices.SortFunc(live, func(a, b string) int {
		return cmp.Or(cmp.Compare(s.workers[a].created, s.workers[b].created), cmp.Compare(a, b))
	})
	slices.Sort(gone)
	return live, gone
}

// expiry returns when a term is surely over, unless its key changes.
func (s *State) expiry(w worker) time.Time {
	if w.pulse.State == entry.Held {
		return w.since.Add(millis(w.pulse.TermMillis))
	}
	return w.since.Add(s.longest)
}

func (s *State) wantsShards(term string, w worker, now time.Time) bool {
	return term == s.term.ID || (w.pulse.State == entry.Held && now.Before(s.expiry(w)) && s.leaving[term] == 0 && !s.isOwn(term))
}

// share returns how many shards the worker of some rank should have. The oldest get those that are left
// over. So a join raises only the newcomer's share and a leave lowers none, which moves the fewest shards.
func (s *State) share(rank, workers int) int {
	if rank < len(s.names)%workers {
		return len(s.names)/workers + 1
	}
	return len(s.names) / workers
}

// keepOwn runs the work of up to share of the worker's own shards, and stops and releases the others.
func (s *State) keepOwn(p *Plan, share int) {
	var running, idle, unwanted, done []string
	for name := range s.owned[s.term.ID] {
		switch r, started := s.runs[name]; {
		case started && r.phase == stopped:
			done = append(done, name)
		case started && (r.phase != working || r.token != s.slots[name].revision):
			// Its work, or that of an earlier tenure, has yet to return.
		case !s.names[name]:
			unwanted = append(unwanted, name)
		case started:
			running = append(running, name)
		default:
			idle = append(idle, name)
		}
	}
	if len(running) > share {
		slices.Sort(running) // Only then does their order matter, and it is the longest list.
	}
	for _, names := range [][]string{idle, unwanted, done} {
		slices.Sort(names)
	}
	for _, name := range done {
		p.Writes = append(p.Writes, s.release(name))
	}
	// Those that run come first, so that no work is stopped for the sake of work that has not begun.
	wanted := slices.Concat(running, idle)
	kept := min(share, len(wanted))
	for _, name := range wanted[min(len(running), kept):kept] {
		p.Start = append(p.Start, Tenure{name, s.slots[name].revision})
	}
	for _, name := range slices.Concat(wanted[kept:], unwanted) {
		if _, started := s.runs[name]; started {
			p.Stop = append(p.Stop, name)
		} else {
			p.Writes = append(p.Writes, s.release(name))
		}
	}
}

// freeShards returns, in order, the shards that nobody can be working on.
func (s *State) freeShards(p *Plan, gone []string, now time.Time) (free []string) {
	for _, term := range gone {
		free = slices.AppendSeq(free, maps.Keys(s.owned[term]))
	}
	// A vacant shard may have an owner that has not seen it go. Once the epoch has changed, that owner
	// cannot renew without seeing it, so one term length later it has either seen it or expired.
	vacancyEnds := s.epochSince.Add(s.longest)
	for name := range s.unowned {
		switch slot := s.slots[name]; {
		case slot.State == entry.Released:
			free = append(free, name)
		case slot.revision == 0 || slot.revision >= s.epoch:
		case now.Before(vacancyEnds):
			p.wakeAt(vacancyEnds)
		default:
			free = append(free, name)
		}
	}
	slices.Sort(free)
	return free
}

// takeShare leaves the first free shards to the older workers that lack some, so that no two want the same.
func (s *State) takeShare(p *Plan, live, free []string) {
	free = slices.DeleteFunc(slices.Clone(free), func(name string) bool { return !s.names[name] })
	for rank, term := range live {
		n := min(max(s.share(rank, len(live))-len(s.owned[term]), 0), len(free))
		if term == s.term.ID {
			for _, name := range free[:min(n, maxWrites)] {
				p.Writes = append(p.Writes, s.take(name))
			}
			return
		}
		free = free[n:]
	}
}

// tidy is the oldest worker's job, only so that the others do not send the same writes. It marks absent
// shards as vacant, then begins an epoch, and deletes the keys that are no longer needed.
func (s *State) tidy(p *Plan, gone, free []string) {
	var absent []string
	var needsEpoch, waitsOnEpoch bool
	for name := range s.unowned {
		if slot := s.slots[name]; slot.revision == 0 {
			absent = append(absent, name)
		} else if slot.State != entry.Released {
			needsEpoch, waitsOnEpoch = needsEpoch || slot.revision >= s.epoch, waitsOnEpoch || slot.revision < s.epoch
		}
	}
	slices.Sort(absent)
	for _, name := range absent[:min(len(absent), maxWrites)] {
		p.Writes = append(p.Writes, s.slotWrite(name, Slot{State: entry.Vacant}))
	}
	// A new epoch would restart the wait of the shards that are vacant already, so let those be taken first.
	if needsEpoch && !waitsOnEpoch && len(absent) == 0 && s.epoch != 0 {
		p.Writes = append(p.Writes, s.newEpoch())
	}
	for _, name := range free {
		if !s.names[name] {
			p.Writes = append(p.Writes, deletion(s.keys.Shard(name), s.slots[name].revision, s.ownerUnchanged(name)...))
		}
	}
	for _, term := range gone {
		if w := s.workers[term]; len(s.owned[term]) == 0 && (!s.isOwn(term) || w.pulse.State == entry.Released) {
			p.Writes = append(p.Writes, deletion(s.keys.Worker(term), w.revision))
		}
	}
	for _, term := range slices.Sorted(maps.Keys(s.leaving)) {
		if s.workers[term].revision == 0 {
			p.Writes = append(p.Writes, deletion(s.keys.Leaving(term), s.leaving[term]))
		}
	}
}
