package explore

import (
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"
)

// Etcd is a linearizable store of keys with revisions. It is a value: a copy is a snapshot, which is how
// a model keeps what a watch has delivered so far.
type Etcd struct {
	Revision int64
	// Keys is sorted. Neither it nor its elements are ever modified.
	Keys []Key
}

// A Key is one stored key. All but the name is zero if it is absent.
type Key struct {
	Name, Value       string
	Created, Modified int64
}

// KV returns the key as etcd's client does, or nil if it is absent.
func (k Key) KV() *mvccpb.KeyValue {
	if k.Modified == 0 {
		return nil
	}
	return &mvccpb.KeyValue{Key: []byte(k.Name), Value: []byte(k.Value), CreateRevision: k.Created, ModRevision: k.Modified}
}

// NewEtcd returns an empty store.
func NewEtcd() Etcd { return Etcd{Revision: 1} }

// Get reads one key.
func (e Etcd) Get(name string) Key {
	for _, k := range e.Keys {
		if k.Name == name {
			return k
		}
	}
	return Key{Name: name}
}

// A Field is the part of a key that a [Compare] looks at.
type Field int

// The fields.
const (
	Modified Field = iota
	Created
	Value
)

// A Compare is a comparison for equality.
type Compare struct {
	Key      string
	Field    Field
	Revision int64
	Value    string
}

// Holds reports whether all the comparisons hold. As in etcd, an absent key has no value to be equal to.
func (e Etcd) Holds(when ...Compare) bool {
	for _, c := range when {
		k := e.Get(c.Key)
		if (c.Field == Modified && k.Modified != c.Revision) || (c.Field == Created && k.Created != c.Revision) ||
			(c.Field == Value && (k.Modified == 0 || k.Value != c.Value)) {
			return false
		}
	}
	return true
}

// A Write puts or deletes one key, if its comparisons hold.
type Write struct {
	When       []Compare
	Key, Value string
	Delete     bool
}

// Dead reports whether a write can never be applied, because it compares a revision that is gone.
func (e Etcd) Dead(w Write) bool {
	return slices.ContainsFunc(w.When, func(c Compare) bool { return c.Revision != 0 && !e.Holds(c) })
}

// Txn runs writes as the nested transactions of one transaction, and returns those that were applied.
// As in etcd, all the comparisons are made first, and all the changes get one revision.
func (e *Etcd) Txn(writes ...Write) (applied []Write) {
	before := *e
	for _, w := range writes {
		if !before.Holds(w.When...) {
			continue
		}
		applied = append(applied, w)
		i, found := slices.BinarySearchFunc(e.Keys, w.Key, func(k Key, name string) int { return strings.Compare(k.Name, name) })
		revision := before.Revision + 1
		switch {
		case w.Delete && !found:
			continue
		case w.Delete:
			e.Keys = slices.Concat(e.Keys[:i], e.Keys[i+1:])
		case found:
			e.Keys = slices.Concat(e.Keys[:i], []Key{{w.Key, w.Value, e.Keys[i].Created, revision}}, e.Keys[i+1:])
		default:
			e.Keys = slices.Concat(e.Keys[:i], []Key{{w.Key, w.Value, revision, revision}}, e.Keys[i:])
		}
		e.Revision = revision
	}
	return applied
}

// Since returns what a watch that has delivered seen must deliver to catch up: the keys that were
// written, and then those that were deleted.
func (e Etcd) Since(seen Etcd) (changed []Key) {
	for _, k := range e.Keys {
		if k.Modified > seen.Revision {
			changed = append(changed, k)
		}
	}
	for _, k := range seen.Keys {
		if now := e.Get(k.Name); now.Modified == 0 {
			changed = append(changed, now)
		}
	}
	return changed
}
