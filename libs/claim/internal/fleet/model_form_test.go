//go:build !race

package fleet

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/explore"
)

// A stored value is what matters of a key and its value.
type stored struct {
	folder, name string
	state        entry.State
	owner        string // the term that holds a shard
}

var decodedValues = map[[2]string]*stored{}

// decoded remembers its results, to save the time that JSON would take.
func decoded(key, value string) *stored {
	v := decodedValues[[2]string{key, value}]
	if v != nil {
		return v
	}
	v = new(stored)
	v.folder, v.name, _ = strings.Cut(strings.TrimPrefix(key, modelKeys.Prefix()), "/")
	if slot := DecodeSlot([]byte(value)); v.folder != shardsFolder {
		v.state = entry.DecodePulse([]byte(value)).State
	} else if v.state = slot.State; slot.State == entry.Held {
		v.owner = slot.Worker
	}
	decodedValues[[2]string{key, value}] = v
	return v
}

// A describer writes a world's form. It leaves out what is kept only for the history, and the indexes of a
// State, which follow from its slots. Most revisions are only compared for equality. The exceptions are
// create revisions, a vacant shard's against the epoch's, and tokens.
type describer struct {
	*world
	*explore.Form
	order [3]int // of the actors, by the age of their terms rather than by name
}

func (w *world) Describe(f *explore.Form) {
	d := describer{w, f, [3]int{0, 1, 2}}
	slices.SortStableFunc(d.order[:], func(i, j int) int { return cmp.Compare(w.age(i), w.age(j)) })
	d.Text(w.set)
	d.store()
	for _, i := range d.order {
		if a := &w.actors[i]; d.If(a.up()) {
			d.loop(a)
			d.view(a.state)
		}
	}
	for _, writes := range w.late {
		d.writes(writes)
	}
}

func (w *world) age(i int) int64 {
	switch a := &w.actors[i]; {
	case !a.up():
		return math.MaxInt64
	case a.inTerm():
		return a.term.created
	case a.state.joining.ID != "":
		return cmp.Or(w.key(workersFolder, a.state.joining.ID).Created, math.MaxInt64-2)
	default:
		return math.MaxInt64 - 1
	}
}

// key is Etcd.Get without building the key's name.
func (w *world) key(folder, name string) explore.Key {
	for _, k := range w.etcd.Keys {
		rest, ok := strings.CutPrefix(k.Name[len(modelKeys)+1:], folder)
		if ok && len(rest) == 0 && name == "" || ok && len(rest) > 0 && rest[1:] == name {
			return k
		}
	}
	return explore.Key{}
}

func (d describer) compareTerms(a, b string) int {
	return cmp.Or(slices.Index(d.order[:], owner(a))-slices.Index(d.order[:], owner(b)), strings.Compare(a, b))
}

func sortedTerms[V any](d describer, byTerm map[string]V, terms []string) []string {
	for term := range byTerm {
		terms = append(terms, term)
	}
	slices.SortFunc(terms, d.compareTerms)
	d.Int(len(terms))
	return terms
}

func (d describer) term(id string) {
	if d.Name(id); id != "" {
		if a := &d.actors[owner(id)]; d.If(a.up() && strings.HasPrefix(id, a.state.incarnation)) {
			d.Int(slices.Index(d.order[:], owner(id)))
		}
	}
}

func (d describer) value(v *stored, text string) {
	d.Text(v.folder)
	if v.folder == shardsFolder {
		d.Text(v.name)
	} else {
		d.term(v.name)
	}
	if v.folder == "set" {
		d.Text(text)
	}
	d.Text(string(v.state))
	d.term(v.owner)
}

func (d describer) store() {
	type pair struct {
		*explore.Key
		*stored
	}
	keys := make([]pair, 0, 16)
	for i, k := range d.etcd.Keys {
		keys = append(keys, pair{&d.etcd.Keys[i], decoded(k.Name, k.Value)})
	}
	slices.SortStableFunc(keys, func(a, b pair) int {
		if a.folder == b.folder && a.folder != shardsFolder {
			return d.compareTerms(a.name, b.name)
		}
		return strings.Compare(a.folder, b.folder)
	})
	epoch := d.key("epoch", "").Modified
	d.Int(len(keys))
	for _, k := range keys {
		switch d.value(k.stored, k.Value); k.folder {
		case workersFolder:
			d.Revision(k.Created)
		case shardsFolder:
			d.slot(k.name, k.state, k.Modified, epoch)
		}
	}
}

func (d describer) slot(name string, state entry.State, revision, epoch int64) {
	token := d.latest[shardIndex(name)].token
	d.Bool(state == entry.Vacant && revision < epoch, state == entry.Held && revision > token, state == entry.Held && revision == token)
}

func (d describer) loop(a *actor) {
	s := a.state
	d.Bool(a.wakes, s.quitting, s.writing, s.isJoining(), s.waitsToWrite())
	d.Current(a.seen.Revision, d.etcd.Revision)
	if s.waitsToWrite() {
		d.Bool(s.writeRevision <= d.etcd.Revision, s.writeRevision == math.MaxInt64, s.writeAt.IsZero())
	}
	if s.isJoining() {
		d.term(s.joining.ID)
	}
	if d.term(a.term.ID); a.inTerm() {
		d.Current(a.term.created, d.key(workersFolder, a.term.ID).Created)
		d.Bool(a.epoch == s.epoch)
		d.Int(int(explore.Offset(a.deadline())))
	}
	for n, work := range a.works {
		r, started := s.runs[shardName(n)]
		d.Bool(work.running, work.held, work.held && work.told, started, started && r.token == s.slots[shardName(n)].revision)
		d.Int(int(r.phase))
	}
	for _, r := range []*request{&a.batch, &a.pulse} {
		if d.Bool(r.pending(), r.answered, r.revoked, r.revision != 0); r.pending() && !r.answered {
			d.writes(r.writes)
		}
	}
	if s.writing {
		d.Bool(s.revision < s.writeRevision, s.revision < a.batch.revision)
	}
}

func (d describer) view(s *State) {
	d.Text(s.set)
	d.Bool(s.names == nil)
	d.Current(s.setRevision, d.key("set", "").Modified)
	d.Current(s.epoch, d.key("epoch", "").Modified)
	if d.If(s.epoch != 0 && !elapsed(s.epochSince)) {
		for _, i := range d.order {
			d.timing(&d.actors[i], s.epochSince)
		}
	}
	var terms [8]string
	for _, term := range sortedTerms(d, s.workers, terms[:0]) {
		w := s.workers[term]
		d.term(term)
		d.Text(string(w.pulse.State))
		d.Revision(w.created)
		d.Current(w.revision, d.key(workersFolder, term).Modified)
		d.Int(int(explore.Offset(w.since)))
		if a := &d.actors[owner(term)]; a.term.ID == term && a.state != s && !elapsed(w.since) {
			d.timing(a, w.since)
		}
	}
	for _, term := range sortedTerms(d, s.leaving, terms[:0]) {
		d.term(term)
		d.Current(s.leaving[term], d.key(leavingFolder, term).Modified)
	}
	for n := range maxShards {
		slot := s.slots[shardName(n)]
		d.Text(string(slot.State))
		d.Current(slot.revision, d.key(shardsFolder, shardName(n)).Modified)
		if d.slot(shardName(n), slot.State, slot.revision, s.epoch); slot.State == entry.Held {
			d.term(slot.Worker)
		}
	}
}

func (d describer) writes(writes []explore.Write) {
	for _, w := range writes {
		if d.etcd.Dead(w) {
			continue
		}
		d.Bool(true, w.Delete)
		d.value(decoded(w.Key, w.Value), w.Value)
		d.Int(len(w.When))
		for _, c := range w.When {
			d.value(decoded(c.Key, ""), "")
			d.Bool(c.Field == explore.Value, c.Revision == 0, d.etcd.Holds(c))
		}
	}
	d.Bool(false)
}

// timing writes whether a wait that began at some time can outlast a worker's term, now and after its pulse.
func (d describer) timing(a *actor, began time.Time) {
	d.Bool(a.inTerm() && explore.Precedes(a.deadline(), began), a.pulse.pending() && explore.Precedes(a.pulse.sent, began))
}
