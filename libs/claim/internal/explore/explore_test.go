package explore

import (
	"errors"
	"strings"
	"testing"
	"time"
)

// A walk is a model whose states are the nodes of a graph.
type walk struct {
	Story
	at            byte
	steps, faults string // edges, as in "ab bc"
	goals, bad    string
}

func (w *walk) Clone() *walk     { clone := *w; return &clone }
func (w *walk) Describe(f *Form) { f.Int(int(w.at)) }
func (w *walk) Goal() bool       { return strings.IndexByte(w.goals, w.at) >= 0 }

func (w *walk) Next(s *Steps[*walk]) {
	offer := func(edges string, as func(func(*walk))) {
		for edge := range strings.FieldsSeq(edges) {
			if edge[0] != w.at {
				continue
			}
			as(func(w *walk) {
				w.Say("to %c", edge[1])
				if w.at = edge[1]; strings.IndexByte(w.bad, w.at) >= 0 {
					w.Fail("%c is bad", w.at)
				}
			})
		}
	}
	offer(w.steps, s.Step)
	offer(w.faults, s.Fault)
}

func TestSearchGivesItsVerdict(t *testing.T) {
	const stuck = "no progress: from here the system never settles in its goal, though faults have stopped\nafter these steps:"
	for name, c := range map[string]struct {
		walk   walk
		states int
		want   string
	}{
		"all is well":             {walk{steps: "ab ac bd cd ea", faults: "de", goals: "d"}, 5, ""},
		"beyond the bound":        {walk{steps: "ba", faults: "ab bx", goals: "a", bad: "x"}, 2, ""},
		"the fewest steps":        {walk{steps: "ab bc cx ad dx", bad: "x"}, 0, "x is bad\nafter these steps:\n  1. to d\n  2. to x"},
		"the fewest faults":       {walk{steps: "ab bx", faults: "ax", bad: "x"}, 0, "x is bad\nafter these steps:\n  1. to b\n  2. to x"},
		"an early fault":          {walk{steps: "ab bc de ex", faults: "ad ce", bad: "x"}, 0, "x is bad\nafter these steps:\n  1. to d [fault]\n  2. to e\n  3. to x"},
		"only a fault leads on":   {walk{faults: "ab ba", goals: "a"}, 0, stuck + "\n  1. to b [fault]"},
		"the goal is always left": {walk{steps: "ab ba", goals: "a"}, 0, stuck},
	} {
		c.walk.at = 'a'
		count, err := Search(&c.walk, Bound{Faults: 1, MaxStates: 100})
		if c.want == "" && (err != nil || count.States != c.states) {
			t.Errorf("%s: got %d states and %v, want %d states", name, count.States, err, c.states)
		} else if c.want != "" && (err == nil || err.Error() != c.want) {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
	}
}

func TestSearchThatHitsItsLimitHasNotPassed(t *testing.T) {
	if _, err := Search(&walk{at: 'a', steps: "ab bc cd", goals: "d"}, Bound{MaxStates: 3}); !errors.Is(err, ErrLimit) {
		t.Errorf("got %v, want %v", err, ErrLimit)
	}
}

func TestFormKeepsOnlyTheOrderOfRevisionsAndThePatternOfNames(t *testing.T) {
	form := func(a, b int64, x, y string) sum {
		var f Form
		f.Revision(a)
		f.Revision(b)
		f.Name(x)
		f.Name(y)
		return f.sum()
	}
	want := form(3, 5, "a", "b")
	if form(7, 90, "b", "c") != want {
		t.Error("other revisions in the same order, or other names, change the form")
	}
	for i, other := range []sum{form(5, 3, "a", "b"), form(3, 3, "a", "b"), form(0, 5, "a", "b"), form(3, 5, "a", "a"), form(3, 5, "a", "")} {
		if other == want {
			t.Errorf("state %d differs, but has the same form", i)
		}
	}
}

func TestWaitOutlastsOnlyAnEarlierHoldThatLeavesRoomForDrift(t *testing.T) {
	var clock Clock
	before, began, after := clock.Now(), clock.Now(), clock.Now()
	for deadline, want := range map[time.Time]bool{
		before.Add(952 * time.Millisecond): true,
		before.Add(953 * time.Millisecond): false,
		after.Add(500 * time.Millisecond):  false,
	} {
		if got := Outlasts(began, time.Second, deadline); got != want {
			t.Errorf("a deadline %v after event %d: got %v", Offset(deadline), event(deadline), got)
		}
	}
}

func TestTransactionComparesFirstAndWritesAtOneRevision(t *testing.T) {
	e := NewEtcd()
	e.Txn(Write{Key: "a", Value: "1"}, Write{Key: "gone"})
	seen := e
	swap := Write{When: []Compare{{Key: "a", Revision: 2}}, Key: "a", Value: "2"}
	e.Txn(swap, Write{When: []Compare{{Key: "a", Field: Value, Value: "1"}}, Key: "gone", Delete: true}, Write{When: []Compare{{Key: "b", Field: Value}}, Key: "b"})
	if got := e.Since(seen); len(got) != 2 || got[0] != (Key{"a", "2", 2, 3}) || got[1] != (Key{Name: "gone"}) {
		t.Errorf("the watch delivers %v", got)
	}
	if applied := e.Txn(swap); applied != nil || !e.Dead(swap) || seen.Dead(swap) {
		t.Errorf("a second copy of a swap is not refused for good: applied %v", applied)
	}
}
