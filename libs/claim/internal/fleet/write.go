package fleet

import (
	"time"

	"github.com/tenure/tenure/libs/claim/internal/entry"
)

// A Field is the part of a key that a [Condition] compares.
type Field int

// The fields. The revisions of an absent key are zero.
const (
	ModRevision Field = iota
	CreateRevision
	Value
)

// A Condition is one comparison of a transaction. It is a plain value, so that a model of etcd can evaluate it too.
type Condition struct {
	Key      string
	Field    Field
	Revision int64
	Value    string
}

func unchanged(key string, revision int64) Condition { return Condition{Key: key, Revision: revision} }

// A Write puts or deletes one key, if all its conditions hold. Every write is safe to send again, and
// to arrive late. Workers learn of its effect from their watch.
type Write struct {
	When   []Condition
	Key    string
	Value  string
	Delete bool
	// Shard and Slot are set if it takes or releases a shard. Value is then that slot, encoded.
	Shard string
	Slot  Slot
}

// A Term is one worker's uninterrupted membership. All its shards have its deadline.
type Term struct {
	ID string
	// SentAt is when its first pulse was first sent. The deadline counts from there.
	SentAt time.Time

	keys    Keys
	value   string
	created int64
}

// Guard is the condition of every write in the term. It compares the create revision too, because a late
// copy of the first pulse can put the key back after it was deleted.
func (t Term) Guard() []Condition {
	key := t.keys.Worker(t.ID)
	return []Condition{{Key: key, Field: CreateRevision, Revision: t.created}, {Key: key, Field: Value, Value: t.value}}
}

// ShardGuard is the condition of a write under one of the term's shards.
func (t Term) ShardGuard(name string, token int64) []Condition {
	return append(t.Guard(), unchanged(t.keys.Shard(name), token))
}

// Pulse renews the term. epoch is [Plan.Epoch]. So a worker that has not yet seen that one of its shards
// was marked vacant cannot renew, and is past its deadline by the time that shard is taken.
func (t Term) Pulse(epoch int64) Write {
	return Write{When: append(t.Guard(), unchanged(t.keys.Epoch(), epoch)), Key: t.keys.Worker(t.ID), Value: t.value}
}

func (s *State) slotWrite(name string, slot Slot, when ...Condition) Write {
	slot.TermMillis = s.length.Milliseconds()
	key := s.keys.Shard(name)
	w := Write{When: append(when, unchanged(key, s.slots[name].revision)), Key: key, Value: slot.Encode()}
	if slot.State != entry.Vacant {
		w.Shard, w.Slot = name, slot
	}
	return w
}

func (s *State) take(name string) Write {
	return s.slotWrite(name, Slot{State: entry.Held, Holder: s.name, Worker: s.term.ID}, append(s.term.Guard(), s.ownerUnchanged(name)...)...)
}

// ownerUnchanged compares the pulse of a shard's owner, if it has one. A pulse that lands just before the
// write would otherwise renew a term whose shard is then taken.
func (s *State) ownerUnchanged(name string) []Condition {
	if slot := s.slots[name]; slot.State == entry.Held {
		return []Condition{unchanged(s.keys.Worker(slot.Worker), s.workers[slot.Worker].revision)}
	}
	return nil
}

func (s *State) release(name string) Write {
	return s.slotWrite(name, Slot{State: entry.Released, Holder: s.name, Worker: s.term.ID, Token: s.slots[name].revision})
}

func deletion(key string, revision int64, when ...Condition) Write {
	return Write{When: append(when, unchanged(key, revision)), Key: key, Delete: true}
}

func (s *State) newEpoch() Write {
	return Write{When: []Condition{unchanged(s.keys.Epoch(), s.epoch)}, Key: s.keys.Epoch(), Value: `{"v":1}`}
}
