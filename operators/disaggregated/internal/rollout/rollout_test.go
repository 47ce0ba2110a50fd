package rollout_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tenure/tenure/operators/disaggregated/internal/rollout"
)

type tally struct{ current, currentReady, old, oldReady int }

func count(children []rollout.Child, role string) (t tally) {
	for _, c := range children {
		if c.Role == role && c.Revision == "" {
			t.current, t.currentReady = c.Replicas, min(c.Ready, c.Replicas)
		} else if c.Role == role {
			t.old, t.oldReady = t.old+c.Replicas, t.oldReady+min(c.Ready, c.Replicas)
		}
	}
	return t
}

// carryOut makes the first n changes, shrinking first. A shrinking child loses its ready replicas first.
func carryOut(children, plan []rollout.Child, n int) []rollout.Child {
	after := slices.Clone(children)
	for _, c := range plan[len(children):] {
		after = append(after, rollout.Child{Role: c.Role})
	}
	for _, grow := range []bool{false, true} {
		for i, c := range after {
			if change := plan[i].Replicas - c.Replicas; change != 0 && (change > 0) == grow && n > 0 {
				after[i].Replicas, after[i].Ready, n = plan[i].Replicas, max(c.Ready+min(change, 0), 0), n-1
			}
		}
	}
	return after
}

func becomeReady(children []rollout.Child) {
	for i, c := range children {
		if c.Revision == "" {
			children[i].Ready = c.Replicas
		}
	}
}

func finished(roles []rollout.Role, children []rollout.Child) bool {
	return !slices.ContainsFunc(children, func(c rollout.Child) bool { return c.Revision != "" && c.Replicas > 0 }) &&
		!slices.ContainsFunc(roles, func(r rollout.Role) bool { return count(children, r.Name).current != r.Replicas })
}

func TestSteps(t *testing.T) {
	old := func(role string, n int) rollout.Child {
		return rollout.Child{Role: role, Revision: "old", Replicas: n, Ready: n}
	}
	role := func(name string, n, surge, unavailable int) rollout.Role {
		return rollout.Role{Name: name, Replicas: n, MaxSurge: surge, MaxUnavailable: unavailable}
	}
	// Each step is the replicas of the old children, and then of the new ones.
	for name, tc := range map[string]struct {
		roles    []rollout.Role
		children []rollout.Child
		want     string
	}{
		"first": {[]rollout.Role{role("p", 4, 1, 0), role("d", 2, 1, 0)}, nil, "42"},
		"surge": {
			[]rollout.Role{role("p", 4, 1, 0), role("d", 2, 1, 0)}, []rollout.Child{old("p", 4), old("d", 2)},
			"4211 3221 2132 1142 0042",
		},
		"no surge": {
			[]rollout.Role{role("p", 4, 0, 1), role("d", 2, 0, 1)}, []rollout.Child{old("p", 4), old("d", 2)},
			"3111 2121 1131 0042",
		},
		"a role is added and one removed": {
			[]rollout.Role{role("p", 2, 1, 0), role("new", 4, 1, 0)}, []rollout.Child{old("p", 2), old("gone", 4)},
			"2412 1224 0024",
		},
		"every role is renamed": {
			[]rollout.Role{role("a", 2, 1, 0), role("b", 1, 1, 0)}, []rollout.Child{old("p", 2), old("d", 1)},
			"2121 0021",
		},
		"growing at the same time": {
			[]rollout.Role{role("p", 8, 1, 0), role("d", 8, 1, 0)}, []rollout.Child{old("p", 2), old("d", 2)},
			"2277 1188 0088",
		},
	} {
		var steps []string
		for children := tc.children; !finished(tc.roles, children) && len(steps) < 20; becomeReady(children) {
			children = carryOut(children, rollout.Plan(tc.roles, children), 99)
			step := ""
			for _, c := range children {
				step += fmt.Sprint(c.Replicas)
			}
			steps = append(steps, step)
		}
		if got := strings.Join(steps, " "); got != tc.want {
			t.Errorf("%s: the steps are %s, want %s", name, got, tc.want)
		}
	}
}

func drawRoles(t *rapid.T) (roles []rollout.Role) {
	for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c", "d"}), 1, 4, rapid.ID).Draw(t, "roles") {
		surge := rapid.IntRange(0, 3).Draw(t, "surge")
		roles = append(roles, rollout.Role{
			Name: name, Replicas: rapid.IntRange(0, 12).Draw(t, "replicas"), MaxSurge: surge, MaxUnavailable: rapid.IntRange(max(1-surge, 0), 3).Draw(t, "unavailable"),
		})
	}
	return roles
}

// checkLimits checks one step, which may have been carried out only in part.
func checkLimits(t *rapid.T, roles []rollout.Role, before, after []rollout.Child) {
	updating := slices.ContainsFunc(before, func(c rollout.Child) bool { return c.Revision != "" && c.Replicas > 0 })
	waiting := slices.ContainsFunc(roles, func(r rollout.Role) bool {
		was := count(before, r.Name)
		return was.currentReady < min(was.current, r.Replicas)
	})
	for _, r := range roles {
		was, is := count(before, r.Name), count(after, r.Name)
		if is.current > was.current && is.current+is.old > r.Replicas+r.MaxSurge {
			t.Fatalf("%v surged from %v to %v", r, before, after)
		}
		if updating && waiting && is.current > max(was.current, 1) {
			t.Fatalf("%v did not wait between %v and %v", r, before, after)
		}
		// Replicas beyond what the spec now asks for are not counted.
		ready := func(t tally) int {
			return min(max(t.currentReady, min(was.currentReady, r.Replicas)), r.Replicas) + t.oldReady
		}
		floor := min(ready(was), r.Replicas-r.MaxUnavailable)
		if was.oldReady < was.old {
			floor--
		}
		if ready(is) < floor {
			t.Fatalf("%v fell below %d ready from %v to %v", r, floor, before, after)
		}
	}
}

func TestAnyHistoryKeepsTheLimitsAndEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		roles, revision := drawRoles(t), 0
		var children []rollout.Child
		step := func(changes int) {
			after := carryOut(children, rollout.Plan(roles, children), changes)
			checkLimits(t, roles, children, after)
			children = after
		}
		t.Repeat(map[string]func(*rapid.T){
			"step":    func(*rapid.T) { step(99) },
			"restart": func(t *rapid.T) { step(rapid.IntRange(0, 3).Draw(t, "changes")) },
			"ready":   func(*rapid.T) { becomeReady(children) },
			"flap": func(t *rapid.T) {
				if len(children) > 0 {
					c := &children[rapid.IntRange(0, len(children)-1).Draw(t, "child")]
					c.Ready = rapid.IntRange(0, c.Replicas).Draw(t, "ready")
				}
			},
			"scale": func(t *rapid.T) {
				roles[rapid.IntRange(0, len(roles)-1).Draw(t, "role")].Replicas = rapid.IntRange(0, 12).Draw(t, "replicas")
			},
			"change": func(t *rapid.T) {
				revision++
				for i, c := range children {
					if c.Revision == "" {
						children[i].Revision = fmt.Sprint(revision)
					}
				}
				roles = drawRoles(t)
			},
		})

		// Old replicas that are not ready never will be.
		for steps := 0; !finished(roles, children); steps++ {
			if becomeReady(children); steps > 200 {
				t.Fatalf("%v is stuck at %v", roles, children)
			}
			step(99)
		}
		before := slices.Clone(children)
		if step(99); !slices.Equal(before, children[:len(before)]) {
			t.Fatalf("it went on from %v to %v", before, children)
		}
	})
}

func TestRolesMoveInProportion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		roles := slices.DeleteFunc(drawRoles(t), func(r rollout.Role) bool { return r.Replicas == 0 })
		var children []rollout.Child
		for _, r := range roles {
			children = append(children, rollout.Child{Role: r.Name, Revision: "old", Replicas: r.Replicas, Ready: r.Replicas})
		}
		for ; !finished(roles, children); becomeReady(children) {
			children = carryOut(children, rollout.Plan(roles, children), 99)
			for _, a := range roles {
				for _, b := range roles {
					// Apart from rounding, a is no further than b.
					x, y := count(children, a.Name), count(children, b.Name)
					if (x.current-1)*b.Replicas >= (y.current+1)*a.Replicas || y.current == 0 {
						t.Fatalf("%v is ahead of %v in %v", a, b, children)
					}
					if b.MaxSurge > 0 && b.MaxUnavailable == 0 && x.old > 0 && y.old == 0 {
						t.Fatalf("the old %v is left without %v in %v", a, b, children)
					}
				}
			}
		}
	})
}

func TestBrokenRevisionIsTheOneThatShrinks(t *testing.T) {
	child := func(revision string, replicas, ready int) rollout.Child {
		return rollout.Child{Role: "a", Revision: revision, Replicas: replicas, Ready: ready}
	}
	for unavailable, children := range [][]rollout.Child{
		{child("broken", 2, 1), child("sound", 2, 2), child("", 1, 1)},
		{child("broken", 1, 0), child("", 4, 3)},
	} {
		slices.Reverse(children)
		plan := rollout.Plan([]rollout.Role{{Name: "a", Replicas: 4, MaxSurge: 1, MaxUnavailable: unavailable}}, children)
		for i, c := range children {
			if shrunk := plan[i].Replicas < c.Replicas; shrunk != (c.Revision == "broken") {
				t.Errorf("%v became %v", children, plan)
			}
		}
	}
}
