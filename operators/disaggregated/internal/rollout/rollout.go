// Package rollout plans the next step of one slice. The plan is a pure function of the current
// children, so a restart or another change in the middle of an update needs no special handling.
//
// # Guarantees
//
// While older revisions have replicas, and for each role:
//
//  1. No replica is added if the total would exceed Replicas+MaxSurge.
//  2. No ready replica is removed if fewer than Replicas-MaxUnavailable would remain ready. Limits
//     describes the one exception.
//  3. Roles are updated in step. No role gets a larger fraction of its replicas updated than the
//     slowest role's MaxSurge and MaxUnavailable allow.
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

// A Role is one role's desired size and rolling update limits. MaxSurge+MaxUnavailable must be
// positive.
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
	states := make([]*roleState, len(roles))
	for i, role := range roles {
		states[i] = newRoleState(role, next)
	}

	// reachable is the largest fraction of its replicas that every role could have on the current
	// revision after this step. done is the fraction that is updated and ready in every role.
	reachable, done, allReady := whole, whole, true
	for _, s := range states {
		if s.Replicas > 0 {
			room := s.Replicas + s.MaxSurge - s.oldReplicas()
			reachable = smaller(reachable, fraction{max(s.current.Ready+s.MaxSurge+s.MaxUnavailable, room), s.Replicas})
			done = smaller(done, fraction{s.current.Ready, s.Replicas})
		}
		allReady = allReady && s.current.Ready == s.current.Replicas
	}
	updating := slices.ContainsFunc(children, func(c Child) bool { return c.Revision != "" && c.Replicas > 0 })

	for _, s := range states {
		switch want := reachable.ceilOf(s.Replicas); {
		case !updating:
			s.current.Replicas = s.Replicas
		case !allReady:
			// Take no new step, but give each role at least one new replica: the previous step may have
			// been interrupted, and a role may need the others in order to become ready.
			s.step(max(s.current.Replicas, min(s.Replicas, 1)), 0)
		case reachable != whole && s.MaxSurge == 0 && s.Replicas > 1:
			// Keep this role's last old replica for now, because the other roles' old replicas
			// still need it. With no surge allowed, adding the role's last new replica would mean
			// removing that old one, so stop one short.
			s.step(min(want, s.Replicas-1), done.floorOf(s.Replicas))
		default:
			s.step(want, done.floorOf(s.Replicas))
		}
	}
	retireRoles(roles, children, next, done == whole)
	return next
}

// A roleState points at one role's children in the plan.
type roleState struct {
	Role
	current *Child
	old     []*Child
}

func newRoleState(role Role, children []Child) *roleState {
	s := &roleState{Role: role}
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

func (s *roleState) oldReplicas() (n int) {
	for _, c := range s.old {
		n += c.Replicas
	}
	return n
}

// step grows the current child towards want replicas, and shrinks the old children. replaced is how
// many of the role's desired replicas count as updated, so the old children need to supply only the
// rest. They shrink to that total or below, as far as MaxUnavailable allows.
func (s *roleState) step(want, replaced int) {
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
func (s *roleState) shrink(keep, spare int) (shrunk bool) {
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
// its revision. If none of that revision's roles is still in the spec, the removed role keeps
// running until the update is finished.
func retireRoles(roles []Role, before, next []Child, finished bool) {
	wanted := func(c Child) bool { return slices.ContainsFunc(roles, func(r Role) bool { return r.Name == c.Role }) }
	for i, c := range before {
		if wanted(c) {
			continue
		}
		var rest fraction
		hasRoleInSpec := false
		for j, other := range before {
			if other.Revision == c.Revision && wanted(other) {
				rest, hasRoleInSpec = fraction{rest.part + next[j].Replicas, rest.of + other.Replicas}, true
			}
		}
		switch {
		case rest.of > 0:
			next[i].Replicas = rest.ceilOf(c.Replicas)
		case hasRoleInSpec || finished:
			next[i].Replicas = 0
		}
	}
}

// A fraction is kept as two integers, so that it is exact.
type fraction struct{ part, of int }

var whole = fraction{1, 1}

// smaller returns the smaller fraction, or a if they are equal.
func smaller(a, b fraction) fraction {
	if int64(b.part)*int64(a.of) < int64(a.part)*int64(b.of) {
		return b
	}
	return a
}

func (s fraction) floorOf(n int) int { return int(int64(n) * int64(s.part) / int64(s.of)) }
func (s fraction) ceilOf(n int) int {
	return int((int64(n)*int64(s.part) + int64(s.of) - 1) / int64(s.of))
}
