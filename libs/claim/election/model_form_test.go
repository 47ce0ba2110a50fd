//go:build !race

package election

import (
	"slices"

	"github.com/tenure/tenure/libs/claim/internal/explore"
)

// Describe leaves out what a seat keeps only for the history and for RunOnce.
func (w *world) Describe(f *explore.Form) {
	// Candidates are interchangeable, so list them in an order that does not depend on their names.
	actors := [3]*actor{&w.actors[0], &w.actors[1], &w.actors[2]}
	slices.SortStableFunc(actors[:], func(a, b *actor) int { return w.sortKey(a) - w.sortKey(b) })
	for _, a := range actors {
		f.Name(a.seat.name)
	}
	f.Revision(w.lastToken())
	f.Revision(w.etcd.Revision)
	f.Bool(w.etcd.Get(modelKey).Modified == 0)
	describePulse(f, w.stored, actors)
	for _, a := range actors {
		if f.If(a.up) {
			w.describeActor(f, a, actors)
		}
	}
	for _, r := range w.late {
		w.describeRequest(f, r, actors)
	}
}

func (w *world) sortKey(a *actor) (key int) {
	r := &a.request
	for _, flag := range []bool{
		a.serving, a.seat.incarnation == w.stored.Incarnation, a.seat.name == w.stored.Successor, w.isCurrent(&a.seat), a.seat.rev == 0,
		a.seat.asOf == 0, r.purpose != "", r.answered, r.applied, w.mayApply(*r), r.reply.Revision > a.seat.asOf, r.reply.Revision == w.etcd.Revision, true,
	} {
		if key *= 2; flag && a.up {
			key++
		}
	}
	return key
}

func (w *world) describeActor(f *explore.Form, a *actor, actors [3]*actor) {
	s, r := &a.seat, a.request
	current := w.etcd.Get(modelKey).Modified
	f.Current(s.asOf, w.etcd.Revision)
	f.Current(s.rev, current)
	f.Bool(s.last.Incarnation == s.incarnation && s.last.State != released, s.expired != 0 && s.expired == w.stored.Token)
	// What an old revision held does not matter: whatever the seat decides from it, etcd refuses.
	if w.isCurrent(s) {
		f.Revision(s.asOf) // the token of its next takeover
		for _, other := range actors {
			timed := other.request.purpose == toTake || other.request.purpose == toRenew
			f.Bool(other.serving && explore.Precedes(other.deadline(), s.since), timed && w.mayApply(other.request) && explore.Precedes(other.request.sent, s.since))
		}
	}
	if f.If(a.serving) {
		f.Revision(a.term.pulse.Token)
		f.Int(int(explore.Offset(a.deadline())))
	}
	f.Bool(r.answered, r.applied, r.overdue && w.mayApply(r))
	if f.If(r.purpose != "") {
		w.describeRequest(f, r, actors)
	}
	if r.answered && r.purpose != toRenew && f.If(r.reply.Revision > s.asOf) {
		found := r.reply.Get(modelKey)
		f.Current(r.reply.Revision, w.etcd.Revision)
		f.Current(found.Modified, current)
		p := decoded(found)
		f.Bool(p.Token != 0, p.Incarnation == s.incarnation && p.State != released)
	}
}

func (w *world) describeRequest(f *explore.Form, r request, actors [3]*actor) {
	if f.Bool(r.purpose == toRenew); !f.If(w.mayApply(r)) {
		return
	}
	f.Text(string(r.purpose))
	describePulse(f, r.pulse, actors)
	if r.answered {
		return
	}
	for _, c := range r.write.When {
		f.Bool(c.Field == explore.Value, c.Revision == 0, w.etcd.Holds(c))
	}
}

// mayApply reports whether a request has been applied, or still can be.
func (w *world) mayApply(r request) bool { return r.applied || (!r.answered && !w.etcd.Dead(r.write)) }

func (w *world) isCurrent(s *seat) bool { return s.rev != 0 && s.rev == w.etcd.Get(modelKey).Modified }

func describePulse(f *explore.Form, p pulse, actors [3]*actor) {
	f.Text(string(p.State))
	f.Name(p.Successor)
	f.Int(slices.IndexFunc(actors[:], func(a *actor) bool { return a.up && a.seat.incarnation == p.Incarnation }))
	if f.If(p.Token != 0) && p.State == held {
		f.Revision(p.Token)
	}
}

var decodedPulses = map[string]pulse{}

// decoded saves the time that JSON would take.
func decoded(k explore.Key) pulse {
	p, ok := decodedPulses[k.Value]
	if !ok {
		p = decodePulse(k.KV())
		decodedPulses[k.Value] = p
	}
	return p
}
