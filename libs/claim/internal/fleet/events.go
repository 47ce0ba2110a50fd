package fleet

import (
	"math"
	"time"
)

// Begin records that the caller carries out a plan that Decide has just returned for the same now.
func (s *State) Begin(p Plan, now time.Time) {
	for _, name := range p.Lose {
		s.runs[name] = run{s.runs[name].token, lost}
	}
	if p.EndTerm {
		s.TermEnded()
	}
	if p.BeginTerm.ID != "" {
		s.term, s.joining = p.BeginTerm, Term{}
		// After an outage of etcd every term has expired. Give the others time to come back, or the first
		// would start all the shards, only to hand most of them on.
		for term, w := range s.workers {
			if earliest := now.Add(-s.length / 2); term != s.term.ID && w.since.Before(earliest) {
				w.since = earliest
				s.workers[term] = w
			}
		}
	}
	for _, t := range p.Start {
		s.runs[t.Shard] = run{t.Token, working}
	}
	for _, name := range p.Stop {
		s.runs[name] = run{s.runs[name].token, stopping}
	}
	// A shard whose work never started is marked too, so that it does not start while its release is on its way.
	for _, w := range p.Writes {
		if w.Slot.Token != 0 {
			s.runs[w.Shard] = run{w.Slot.Token, stopped}
		}
	}
	if p.join.ID != "" {
		s.joining, s.terms = p.join, s.terms+1
	}
	if len(p.Writes) > 0 {
		s.writing, s.writeRevision = true, s.revision+1
	}
}

// Returned records that a shard's work has returned, after it was told to stop or its hold had ended.
// The caller must have ended that hold.
func (s *State) Returned(name string) {
	if r := s.runs[name]; r.phase == stopping && s.slots[name].revision == r.token {
		s.runs[name] = run{r.token, stopped}
	} else {
		delete(s.runs, name)
	}
}

// TermEnded records that the term's hold has ended, and with it those of its shards. The caller must
// report this before any work that has returned because of it.
func (s *State) TermEnded() {
	s.term = Term{}
	for name, r := range s.runs {
		if s.runs[name] = (run{r.token, lost}); r.phase == stopped {
			delete(s.runs, name)
		}
	}
}

// Wrote records the end of a batch of writes. revision is that of the last that is known to have been
// applied, or zero. failed means that the outcome of some is unknown.
func (s *State) Wrote(revision int64, failed bool, now time.Time) {
	// If none was applied, the view was behind, so wait for any change.
	s.writing, s.writeRevision, s.writeAt = false, max(s.writeRevision, revision), now.Add(s.length/4)
	if revision != 0 {
		// Wait for as long as it takes. A worker that can write but not see would otherwise join again and
		// again, and have shards kept for it that it never takes.
		s.writeAt = time.Time{}
	} else if failed {
		s.writeRevision, s.writeAt = math.MaxInt64, now.Add(s.length/10)
	}
}

// Quit makes the worker stop and release all its shards, and then leave.
func (s *State) Quit() { s.quitting = true }
