// Package rollout plans the next step of one slice. The plan is a pure function of the current
// children, so a restart or another change in the middle of an update needs no special handling.
//
// # Guarantees
//
// While older revisions have replicas, and for each role:
//
//  1. Nothing is added beyond Replicas+MaxSurge.
//  2. No ready replica is removed below Replicas-MaxUnavailable, with one exception
//     under Limits.
//  3. Measured as a fraction of its replicas, no role advances further than the slowest role's
//     limits allow.
//  4. No further step is taken until every new replica is ready.
//  5. If new replicas become ready, the update ends.
//
// The guarantees also hold if only part of a plan is carried out, provided that children are shrunk
// before any is grown.
//
// # Limits
//
// A LeaderWorkerSet that shrinks drops its last groups, not its unready ones. If an older revision
// is only partly ready and no other step is possible, the plan removes one of its replicas,
// although that replica may be ready. Otherwise an update could never replace a broken pod.
package rollout

import (
	"cmp"
	"slices"
)

// A Role is what the spec asks of one role. MaxSurge+MaxUnavailable must be positive.
type Role struct {
	Name                               string
	Replicas, MaxSurge, MaxUnavailable int
}

// A Child is one role at one revision.
type Child struct {
	Role string
	// Revision is empty for the current one.
	Revision        string
	Replicas, Ready int
}

// Plan returns the children with the replicas that they should have next. Children of older
// revisions shrink in the order given. A current child is appended for each role that has none.
func Plan(roles []Role, children []Child) []Child {
	next := slices.Clone(children)
	for _, role := range roles {
		if !slices.ContainsFunc(next, func(c Child) bool { return c.Role == role.Name && c.Revision == "" }) {
			next = append(next, Child{Role: role.Name})
		}
	}
	states := make([]*state, len(roles))
	for i, role := range roles {
		states[i] = newState(role, next)
	}

	// reach is the fraction of their replicas that all roles could be updated to now. done is the
	// fraction that is updated and ready in every role.
	reach, done, allReady := whole, whole, true
	for _, s := range states {
		if s.Replicas > 0 {
			room := s.Replicas + s.MaxSurge - s.oldReplicas()
			reach = least(reach, share{max(s.current.Ready+s.MaxSurge+s.MaxUnavailable, room), s.Replicas})
			done = least(done, share{s.current.Ready, s.Replicas})
		}
		allReady = allReady && s.current.Ready == s.current.Replicas
	}
	updating := slices.ContainsFunc(children, func(c Child) bool { return c.Revision != "" && c.Replicas > 0 })

	for _, s := range states {
		switch want := reach.up(s.Replicas); {
		case !updating:
			s.current.Replicas = s.Replicas
		case !allReady:
			// Take no new step, but give each role at least one new replica: the previous step may have
			// been interrupted, and a role may need the others in order to become ready.
			s.step(max(s.current.Replicas, min(s.Replicas, 1)), 0)
		case reach != whole && s.MaxSurge == 0 && s.Replicas > 1:
			// Keep this role's last old replica for now. Without surge it would have to go to make room,
			// and the other roles' old replicas still need it.
			s.step(min(want, s.Replicas-1), done.down(s.Replicas))
		default:
			s.step(want, done.down(s.Replicas))
		}
	}
	retireRoles(roles, children, next, done == whole)
	return next
}

// A state points at one role's children in the plan.
type state struct {
	Role
	current *Child
	old     []*Child
}

func newState(role Role, children []Child) *state {
	s := &state{Role: role}
	for i := range children {
		c := &children[i]
		if c.Ready = min(c.Ready, c.Replicas); c.Role != role.Name {
			continue
		}
		if c.Revision == "" {
			s.current, c.Replicas, c.Ready = c, min(c.Replicas, role.Replicas), min(c.Ready, role.Replicas)
		} else {
			s.old = append(s.old, c)
		}
	}
	// Shrink the children with no ready replicas first, as that costs no availability.
	slices.SortStableFunc(s.old, func(a, b *Child) int { return cmp.Compare(min(a.Ready, 1), min(b.Ready, 1)) })
	return s
}

func (s *state) oldReplicas() (n int) {
	for _, c := range s.old {
		n += c.Replicas
	}
	return n
}

// step grows the current child towards want replicas. It shrinks the old children by at least
// replaced replicas in total, counted from the role's desired size, as far as MaxUnavailable
// allows.
func (s *state) step(want, replaced int) {
	// Drop an old child with no ready replicas once the current one has enough. After a rollback, it
	// may be using resources that the current one needs.
	for _, c := range s.old {
		if c.Ready == 0 && s.current.Ready > 0 && s.current.Ready >= s.Replicas-s.MaxUnavailable {
			c.Replicas = 0
		}
	}
	keep := s.Replicas - max(replaced, want-s.MaxSurge)
	spare := s.current.Ready - max(s.Replicas-s.MaxUnavailable, 0)
	for _, c := range s.old {
		spare += c.Ready
	}
	room := func() int { return s.Replicas + s.MaxSurge - s.oldReplicas() }
	if shrunk := s.shrink(keep, spare); !shrunk && s.current.Ready == s.current.Replicas && s.current.Replicas < want && room() <= s.current.Replicas {
		// No step is possible, so remove one replica of an old child that is only partly ready.
		broken := func(c *Child) bool { return c.Ready < c.Replicas }
		if i := slices.IndexFunc(s.old, broken); i >= 0 {
			s.old[0], s.old[i] = s.old[i], s.old[0]
		}
		s.shrink(keep, 1)
	}
	s.current.Replicas = max(s.current.Replicas, min(want, room()))
}

// shrink scales the old children down towards a total of keep replicas. spare is the most ready
// replicas that it may remove.
func (s *state) shrink(keep, spare int) (shrunk bool) {
	for _, c := range s.old {
		n := min(c.Replicas, s.oldReplicas()-keep)
		if c.Ready > max(spare, 0) {
			n = min(n, spare)
		}
		if n > 0 {
			lost := min(n, c.Ready)
			c.Replicas, c.Ready, spare, shrunk = c.Replicas-n, c.Ready-lost, spare-lost, true
		}
	}
	return shrunk
}

// retireRoles shrinks each role that was removed from the spec, in proportion to the other roles of
// its revision. If that revision has no other role left in the spec, the role keeps running until
// the update is finished.
func retireRoles(roles []Role, before, next []Child, finished bool) {
	wanted := func(c Child) bool { return slices.ContainsFunc(roles, func(r Role) bool { return r.Name == c.Role }) }
	for i, c := range before {
		if wanted(c) {
			continue
		}
		var rest share
		accompanied := false
		for j, other := range before {
			if other.Revision == c.Revision && wanted(other) {
				rest, accompanied = share{rest.part + next[j].Replicas, rest.of + other.Replicas}, true
			}
		}
		switch {
		case rest.of > 0:
			next[i].Replicas = rest.up(c.Replicas)
		case accompanied || finished:
			next[i].Replicas = 0
		}
	}
}

// A share is an exact fraction.
type share struct{ part, of int }

var whole = share{1, 1}

// least returns the smaller share, or a if they are equal.
func least(a, b share) share {
	if int64(b.part)*int64(a.of) < int64(a.part)*int64(b.of) {
		return b
	}
	return a
}

func (s share) down(n int) int { return int(int64(n) * int64(s.part) / int64(s.of)) }
func (s share) up(n int) int   { return int((int64(n)*int64(s.part) + int64(s.of) - 1) / int64(s.of)) }
