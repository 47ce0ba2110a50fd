// Package fleet is the pure core of package shard, and its stored format. It has no clock, goroutine or
// I/O. A worker feeds what it watches into a [State], and carries out the plans that the state decides.
//
// There is no leader. Each worker works out from the same keys how many shards it should have, releases
// what is above that, and takes what is free. Every write is conditional, so workers whose views differ
// can waste a write, but never share a shard.
package fleet

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/record"
)

// A State is what one worker knows and is doing.
type State struct {
	keys              Keys
	name, incarnation string
	length            time.Duration

	// The fleet's keys, as of one revision.
	revision    int64 // zero before the first observation
	set         string
	setRevision int64
	names       map[string]bool // the set's shards; nil until a stored set has been seen
	epoch       int64           // the epoch key's revision
	epochSince  time.Time
	workers     map[string]worker // by term; includes absent ones that still own shards
	leaving     map[string]int64  // by term, the revision of that key
	slots       map[string]slot
	longest     time.Duration // the longest term length seen

	// These two index the slots, so that a decision need not look at every shard.
	owned   map[string]map[string]bool // by term
	unowned map[string]bool            // includes those in the set whose key is absent

	// This worker's own affairs.
	term     Term // zero between terms
	joining  Term // a term whose first pulse has been sent, but not yet seen
	terms    int
	runs     map[string]run
	quitting bool
	// One batch of writes is sent at a time. The next waits until the view has reached a revision, or
	// until a time that is not zero.
	writing       bool
	writeRevision int64
	writeAt       time.Time
}

// A worker is one term's key. Its revision is zero if the key is absent.
type worker struct {
	pulse             entry.Pulse
	created, revision int64
	since             time.Time // when that revision was first seen
	renewedAt         time.Time // for the history
}

type slot struct {
	Slot
	revision int64
}

// A run is a call of the work, for one tenure of one shard.
type run struct {
	token int64
	phase phase
}

type phase int

const (
	working  phase = iota
	stopping       // it was told to stop, and the shard is still held
	lost           // the shard is no longer held, and the work has not yet returned
	stopped        // it has returned, and the shard is to be released
)

// New returns the state of a worker that has seen nothing. set is from [EncodeSet], or empty to accept
// whichever is stored.
func New(keys Keys, name, incarnation string, length time.Duration, set string) *State {
	return &State{
		keys: keys, name: name, incarnation: incarnation, length: length, longest: length, set: set,
		workers: map[string]worker{}, leaving: map[string]int64{}, slots: map[string]slot{},
		owned: map[string]map[string]bool{}, unowned: map[string]bool{}, runs: map[string]run{},
	}
}

// ErrOtherSet is documented in package shard.
var ErrOtherSet = errors.New("the fleet has another set of shards")

// Observe records the new value of a key under the prefix, which is nil if it was deleted. now must have
// been read after it arrived. Once all the changes up to a revision are in, call [State.Reached].
//
// It reports whether that could change the plan, which an ordinary pulse does not, nor most moves
// between other workers.
func (s *State) Observe(key string, kv *mvccpb.KeyValue, now time.Time) (matters bool, err error) {
	if kv == nil {
		kv = new(mvccpb.KeyValue)
	}
	switch folder, name, _ := strings.Cut(strings.TrimPrefix(key, s.keys.Prefix()), "/"); {
	case key == s.keys.Set():
		err = s.observeSet(kv)
	case key == s.keys.Epoch():
		s.epoch, s.epochSince = kv.ModRevision, now
	case name == "" || strings.ContainsAny(name, "/#"):
		return false, nil
	case folder == workersFolder:
		return s.observeWorker(name, kv, now), nil
	case folder == shardsFolder:
		was := s.slots[name]
		s.observeSlot(name, kv, now)
		return !s.isOthersMove(name, was, now), nil
	case folder == leavingFolder:
		if s.leaving[name] = kv.ModRevision; kv.ModRevision == 0 {
			delete(s.leaving, name)
		}
	}
	return true, err
}

// Reached records that the view is complete up to a revision, and reports whether writes were waiting for that.
func (s *State) Reached(revision int64) (matters bool, err error) {
	if s.set == "" {
		return false, fmt.Errorf("%s does not exist, so the shards must be named", s.keys.Set())
	}
	matters = s.revision == 0 || (s.revision < s.writeRevision && revision >= s.writeRevision)
	s.revision = max(s.revision, revision)
	return matters, nil
}

// observeSet fails if the first set that it sees is not the worker's own. It follows later changes.
func (s *State) observeSet(kv *mvccpb.KeyValue) error {
	if s.setRevision = kv.ModRevision; kv.ModRevision == 0 {
		return nil
	}
	names, err := DecodeSet(kv.Value)
	if err != nil {
		return fmt.Errorf("%s: %w", s.keys.Set(), err)
	}
	if s.names == nil && s.set != "" && s.set != string(kv.Value) {
		own, _ := DecodeSet([]byte(s.set))
		return Difference(names, own)
	}
	was := s.names
	s.set, s.names = string(kv.Value), make(map[string]bool, len(names))
	for _, name := range names {
		s.names[name] = true
		s.indexUnowned(name)
	}
	for name := range was {
		s.indexUnowned(name)
	}
	return nil
}

// Difference returns [ErrOtherSet] with one name that is in only one of two sorted sets.
func Difference(stored, given []string) error {
	missing := func(from, in []string) int {
		return slices.IndexFunc(from, func(name string) bool {
			_, found := slices.BinarySearch(in, name)
			return !found
		})
	}
	example := ""
	if i := missing(stored, given); i >= 0 {
		example = fmt.Sprintf(", and includes %q", stored[i])
	} else if i := missing(given, stored); i >= 0 {
		example = fmt.Sprintf(", and lacks %q", given[i])
	}
	return fmt.Errorf("%w: it has %d where %d were given%s", ErrOtherSet, len(stored), len(given), example)
}

func (s *State) observeWorker(term string, kv *mvccpb.KeyValue, now time.Time) (matters bool) {
	was := s.workers[term]
	w := worker{pulse: entry.DecodePulse(kv.Value), created: kv.CreateRevision, revision: kv.ModRevision, since: now, renewedAt: was.renewedAt}
	length, pause := millis(w.pulse.TermMillis), now.Sub(was.since)
	renewed := w.revision != 0 && w.pulse == was.pulse && w.created == was.created
	if renewed && record.IsTimely(pause, length) {
		w.renewedAt = now
	}
	s.workers[term], s.longest = w, max(s.longest, length)
	s.forgetIfUnused(term)
	return !renewed || pause >= length/2
}

func (s *State) observeSlot(name string, kv *mvccpb.KeyValue, now time.Time) {
	was, next := s.slots[name], slot{DecodeSlot(kv.Value), kv.ModRevision}
	if s.slots[name] = next; next.revision == 0 {
		delete(s.slots, name)
	}
	s.longest = max(s.longest, millis(next.TermMillis))
	if s.runs[name].phase == stopped {
		delete(s.runs, name)
	}
	if was.State == entry.Held {
		if delete(s.owned[was.Worker], name); len(s.owned[was.Worker]) == 0 {
			delete(s.owned, was.Worker)
		}
		s.forgetIfUnused(was.Worker)
	}
	if next.State == entry.Held {
		if s.owned[next.Worker] == nil {
			s.owned[next.Worker] = map[string]bool{}
		}
		s.owned[next.Worker][name] = true
		if _, known := s.workers[next.Worker]; !known {
			s.workers[next.Worker] = worker{since: now}
		}
	}
	s.indexUnowned(name)
}

// isOthersMove reports whether a shard has only been released or taken by others, and this worker has its
// share, or older ones lack all that is unowned.
func (s *State) isOthersMove(name string, was slot, now time.Time) bool {
	next := s.slots[name]
	released := was.State == entry.Held && next.State == entry.Released && len(s.owned[was.Worker]) > 0
	taken := was.State == entry.Released && next.State == entry.Held
	if (!released && !taken) || s.term.ID == "" || s.isOwn(was.Worker) || s.isOwn(next.Worker) || !s.names[name] {
		return false
	}
	var live, older, ownedByOlder int
	for term, w := range s.workers {
		if s.wantsShards(term, w, now) {
			if live++; w.created < s.term.created {
				older, ownedByOlder = older+1, ownedByOlder+len(s.owned[term])
			}
		}
	}
	lackedByOlder := -ownedByOlder
	for rank := range older {
		lackedByOlder += s.share(rank, live)
	}
	return len(s.owned[s.term.ID]) >= s.share(older, max(live, 1)) || len(s.unowned) <= lackedByOlder
}

func (s *State) indexUnowned(name string) {
	if slot := s.slots[name]; slot.State != entry.Held && (slot.revision != 0 || s.names[name]) {
		s.unowned[name] = true
	} else if s.unowned[name] {
		delete(s.unowned, name)
		if len(s.unowned) == 0 {
			s.unowned = map[string]bool{} // A map that once had every shard stays slow to range over.
		}
	}
}

func (s *State) forgetIfUnused(term string) {
	if s.workers[term].revision == 0 && len(s.owned[term]) == 0 {
		delete(s.workers, term)
	}
}

func millis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

// Slot returns what is stored for a shard.
func (s *State) Slot(name string) Slot { return s.slots[name].Slot }

// Previous returns what a tenure of a shard that begins now records of its predecessor.
func (s *State) Previous(name string) record.Previous {
	switch slot := s.slots[name]; {
	case slot.State == entry.Held && s.workers[slot.Worker].pulse.State == entry.Vacant:
		return record.Previous{Holder: slot.Holder, Token: slot.revision, Ended: record.Revoked, HeldAt: s.workers[slot.Worker].renewedAt, Direct: true}
	case slot.State == entry.Held:
		return record.Previous{Holder: slot.Holder, Token: slot.revision, Ended: record.Expired, HeldAt: s.workers[slot.Worker].renewedAt, Direct: true}
	case slot.Token == 0:
		return record.Previous{}
	case slot.State == entry.Released:
		return record.Previous{Holder: slot.Holder, Token: slot.Token, Ended: record.Released, Direct: true}
	default:
		return record.Previous{Holder: slot.Holder, Token: slot.Token, Ended: record.Revoked, Direct: true}
	}
}
