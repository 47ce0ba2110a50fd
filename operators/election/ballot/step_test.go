package ballot_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
	"pgregory.net/rapid"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
	"github.com/tenure/tenure/operators/election/ballot"
)

const (
	window = 5 * time.Second
	never  = ballot.Never
	oldest = v1alpha1.OldestEmulationVersion
	newest = v1alpha1.NewestVersion
	other  = v1alpha1.Strategy("foo.com/bar")
)

var rules = ballot.Rules{Window: window, Strategies: ballot.Strategies()}

type candidates = []ballot.Candidate

// at returns a candidate that is named after its version.
func at(v string, heard, pinged time.Duration, strategies ...v1alpha1.Strategy) ballot.Candidate {
	parsed := version.MustParseSemantic(v + ".0")
	if strategies == nil {
		strategies = []v1alpha1.Strategy{oldest}
	}
	return ballot.Candidate{Name: v, Binary: parsed, Emulation: parsed, Strategies: strategies, Heard: heard, Pinged: pinged}
}

func renewed(v string, strategies ...v1alpha1.Strategy) ballot.Candidate {
	return at(v, 0, never, strategies...)
}

func lease(holder string, age time.Duration, changes ...func(*ballot.Lease)) *ballot.Lease {
	l := &ballot.Lease{Holder: holder, Strategy: oldest, Duration: 15 * time.Second, Age: age, Predecessor: v1alpha1.PredecessorUnknown}
	for _, change := range changes {
		change(l)
	}
	return l
}

func prefers(name string) func(*ballot.Lease) { return func(l *ballot.Lease) { l.Preferred = name } }
func released(l *ballot.Lease)                { l.Predecessor = v1alpha1.PredecessorReleased }
func offered(l *ballot.Lease)                 { l.Offered, l.Duration = true, window }

func describe(o ballot.Outcome) string {
	var parts []string
	if len(o.Ping) > 0 {
		parts = append(parts, "ping "+strings.Join(o.Ping, " "))
	}
	if w := o.Write; w != nil && w.Elect != nil {
		parts = append(parts, fmt.Sprintf("elect %s by %s after %s", w.Elect.Name, w.Strategy, w.Predecessor))
	} else if w != nil {
		parts = append(parts, fmt.Sprintf("record %s, prefer %q", w.Strategy, w.Preferred))
	}
	if o.Err != nil {
		parts = append(parts, "error")
	}
	if o.Requeue > 0 {
		parts = append(parts, "requeue "+o.Requeue.String())
	}
	return strings.ReplaceAll(strings.Join(parts, "; "), string(oldest), "oldest")
}

func TestStep(t *testing.T) {
	const minute = time.Minute
	native := renewed("1.19")
	native.Native = true
	stuck := renewed("1.18")
	stuck.Stuck = true
	twin, aside := renewed("1.19"), renewed("1.19")
	twin.Name, aside.SetAside = "twin", "was asked to stand aside"
	for _, tc := range []struct {
		name       string
		candidates candidates
		lease      *ballot.Lease
		want       string
	}{
		{"nothing", nil, nil, ""},
		{"a Lease without candidates", nil, lease("x", minute, prefers("y")), ""},
		{"one, just renewed", candidates{renewed("1.19")}, nil, "elect 1.19 by oldest after unknown; requeue 5s"},
		{"a better one", candidates{renewed("1.19"), renewed("1.18")}, lease("1.19", 0), `record oldest, prefer "1.18"; requeue 5s`},
		{"the better one is silent", candidates{at("1.19", never, 2*window), renewed("1.20")}, nil, "elect 1.20 by oldest after unknown; requeue 5s"},
		{"expired", candidates{renewed("1.19")}, lease("x", minute), "elect 1.19 by oldest after expired; requeue 5s"},
		{"no answer", candidates{at("1.19", never, minute)}, nil, "error"},
		{"renewed long ago", candidates{at("1.19", 2*window, never)}, nil, "ping 1.19; requeue 5s"},
		{"pinged just now", candidates{at("1.19", never, 0)}, nil, "requeue 5s"},
		{"a third party's strategy", candidates{renewed("1.19", other)}, lease("x", minute), `record foo.com/bar, prefer ""; requeue 5s`},

		{"first sight", candidates{at("1.20", never, never), at("1.19", never, never)}, nil, "ping 1.19 1.20; requeue 5s"},
		{"the better one may yet answer", candidates{at("1.19", never, time.Second), renewed("1.20")}, nil, "requeue 4s"},
		{"a worse one is not waited for", candidates{renewed("1.19"), at("1.20", never, 0)}, nil, "elect 1.19 by oldest after unknown; requeue 5s"},
		{"the best holds it", candidates{at("1.19", never, never), at("1.20", never, never)}, lease("1.19", 0), "requeue 5s"},
		{"a holder need not answer", candidates{at("1.19", never, minute), renewed("1.20")}, lease("1.19", 0), "requeue 5s"},
		{"a better one must answer first", candidates{at("1.19", never, never), at("1.18", minute, never)}, lease("1.19", 0), "ping 1.18; requeue 5s"},
		{"the preferred one is asked again", candidates{renewed("1.19"), at("1.18", window, never)}, lease("1.19", 0, prefers("1.18")), "ping 1.18; requeue 5s"},
		{"the preferred one died", candidates{renewed("1.19"), at("1.18", minute, window)}, lease("1.19", 0, prefers("1.18")), `record oldest, prefer ""; requeue 5s`},
		{"the preferred one was deleted", candidates{renewed("1.19")}, lease("1.19", 0, prefers("1.18")), `record oldest, prefer ""; requeue 5s`},
		{"a live non-candidate", candidates{renewed("1.19")}, lease("plain", 14*time.Second, func(l *ballot.Lease) { l.Strategy = "" }), "requeue 1s"},
		{"a native holder is not asked to hand over", candidates{native, renewed("1.18")}, lease("1.19", 0), "requeue 5s"},
		{"released", candidates{renewed("1.19")}, lease("", 0, released), "elect 1.19 by oldest after released; requeue 5s"},
		{"emptied by someone else", candidates{renewed("1.19")}, lease("", 0), "elect 1.19 by oldest after unknown; requeue 5s"},
		{"a late holder is pinged", candidates{at("1.19", minute, never)}, lease("1.19", 10*time.Second), "ping 1.19; requeue 5s"},
		{"a late holder is pinged only once", candidates{at("1.19", time.Second, never)}, lease("1.19", 12*time.Second), "requeue 3s"},
		{"an open offer is left alone", candidates{renewed("1.19")}, lease("1.19", 0, offered), "requeue 1.25s"},
		{"an expired offer says nothing about the predecessor", candidates{renewed("1.19")}, lease("1.19", minute, offered), "elect 1.19 by oldest after unknown; requeue 5s"},
		{"an offer to one that has left", candidates{renewed("1.20")}, lease("1.19", 0, offered, released), "elect 1.20 by oldest after released; requeue 5s"},
		{"a third party's strategy, with no holder", candidates{at("1.19", never, never, other)}, lease("", minute), "ping 1.19; requeue 5s"},
		{"a third party's candidate that has answered is not pinged again", candidates{at("1.19", 2*window, never, other)}, lease("", minute), "requeue 5s"},
		{"it is pinged again if another candidate prefers our strategy", candidates{at("1.18", 4*window, never, other, oldest), renewed("1.19")}, lease("", minute), `ping 1.18; record foo.com/bar, prefer ""; requeue 5s`},
		{"a stuck candidate is passed over", candidates{stuck, renewed("1.19")}, lease("1.18", minute, offered), "elect 1.19 by oldest after unknown; requeue 5s"},
		{"a stuck candidate does not pre-empt the holder", candidates{stuck, renewed("1.19")}, lease("1.19", 0), "requeue 5s"},
		{"a tie does not unseat the holder", candidates{renewed("1.19"), twin}, lease("twin", 0), "requeue 5s"},
		{"a holder that is set aside hands over", candidates{aside, renewed("1.20")}, lease("1.19", 0), `record oldest, prefer "1.20"; requeue 5s`},
		{"unless it is alone", candidates{aside}, lease("1.19", 0), "requeue 5s"},
		{"a holder that is no candidate is not asked to hand over", candidates{renewed("1.19")}, lease("plain", 0, prefers("1.19")), `record oldest, prefer ""; requeue 5s`},
		{"a dead candidate's strategies are ignored", candidates{at("1.18", never, minute, other, oldest), renewed("1.19")}, nil, "elect 1.19 by oldest after unknown; requeue 5s"},
	} {
		out := rules.Step(tc.candidates, tc.lease)
		if got := describe(out); got != tc.want || (out.Err != nil && !errors.Is(out.Err, ballot.ErrNoAnswer)) {
			t.Errorf("%s: got %s, want %s", tc.name, got, tc.want)
		}
	}
}

func TestRanking(t *testing.T) {
	c := func(name, emulation, binary string, priority int32, created int64) ballot.Candidate {
		return ballot.Candidate{
			Name: name, Emulation: version.MustParseSemantic(emulation), Binary: version.MustParseSemantic(binary),
			Priority: priority, Created: time.Unix(created, 0), Pinged: never,
		}
	}
	all := candidates{
		c("a", "1.10.0", "1.10.0", 0, 0), c("b", "1.9.0", "1.11.0", 0, 0), c("c", "1.9.0", "1.10.0", 0, 2), c("d", "1.9.0", "1.10.0", 0, 1),
		c("e", "1.9.0", "1.10.0", 0, 2), c("f", "1.9.0-rc.10", "1.12.0", -1, 0), c("g", "1.9.0-rc.2", "1.12.0", 0, 0), c("h", "2.0.0", "2.0.0", 1, 0),
	}
	for strategy, want := range map[v1alpha1.Strategy]string{oldest: "gfdcebah", newest: "habdcefg", v1alpha1.HighestPriority: "hgdcebaf"} {
		got, left := "", slices.Clone(all)
		for i := range left {
			left[i].Strategies = []v1alpha1.Strategy{strategy}
		}
		for len(left) > 0 {
			winner := rules.Step(left, nil).Write.Elect.Name
			got, left = got+winner, slices.DeleteFunc(left, func(c ballot.Candidate) bool { return c.Name == winner })
		}
		if got != want {
			t.Errorf("%s: the order is %s, want %s", strategy, got, want)
		}
	}
	const want = "OldestEmulationVersion: version 1.18.0, against version 1.19.0 of 1.19"
	if got := rules.Step(candidates{renewed("1.19"), renewed("1.18")}, nil).Write.Reason; got != want {
		t.Errorf("the reason is %q", got)
	}
}

func TestListsMergeAsAPartialOrder(t *testing.T) {
	names := map[rune]v1alpha1.Strategy{'o': oldest, 'n': newest, 'p': v1alpha1.HighestPriority, 'x': other}
	for _, tc := range []struct{ lists, recorded, want, dispute string }{
		{"no o", "", "n", ""},
		{"no pn", "", "p", ""},
		{"pn po o", "", "p", ""},
		{"no po", "", "p", "no candidate's list decides between [tenure.example.com/HighestPriority tenure.example.com/NewestVersion]"},
		{"no po", "n", "n", "no candidate's list decides"},
		{"o o x", "", "o", "no candidate's list decides"},
		{"x o", "x", "o", "no candidate's list decides"},
		{"x n", "", "n", "no candidate's list decides"},
		{"no on", "", "o", "cycle"},
		{"no op pn", "p", "p", "cycle"},
		{"pn no on", "", "p", "cycle among [OldestEmulationVersion tenure.example.com/NewestVersion]"},
	} {
		var all candidates
		for i, list := range strings.Fields(tc.lists) {
			var strategies []v1alpha1.Strategy
			for _, s := range list {
				strategies = append(strategies, names[s])
			}
			all = append(all, renewed(fmt.Sprint("1.", i), strategies...))
		}
		out := rules.Step(all, lease("", 0, func(l *ballot.Lease) { l.Strategy = names[rune((tc.recorded + " ")[0])] }))
		if out.Write.Strategy != names[rune(tc.want[0])] || out.Write.Elect == nil || (out.Dispute == "") != (tc.dispute == "") || !strings.Contains(out.Dispute, tc.dispute) {
			t.Errorf("%q: got %s and %q", tc.lists, out.Write.Strategy, out.Dispute)
		}
	}
}

func TestAnyStepIsSafeInAnyOrder(t *testing.T) {
	ages := rapid.SampledFrom([]time.Duration{0, time.Second, window, 12 * time.Second, time.Minute, never})
	strategies := rapid.SliceOfNDistinct(rapid.SampledFrom([]v1alpha1.Strategy{oldest, newest, v1alpha1.HighestPriority, other}), 1, 3, rapid.ID)
	versions := rapid.SampledFrom([]string{"1.1", "1.2", "1.3", "1.4", "1.5"})
	rapid.Check(t, func(t *rapid.T) {
		var all candidates
		for _, v := range rapid.SliceOfNDistinct(versions, 1, 4, rapid.ID).Draw(t, "versions") {
			all = append(all, at(v, ages.Draw(t, "heard"), ages.Draw(t, "pinged"), strategies.Draw(t, "list")...))
		}
		l := lease(versions.Draw(t, "holder"), min(ages.Draw(t, "age"), time.Hour), prefers(rapid.OneOf(versions, rapid.Just("")).Draw(t, "preferred")))
		l.Offered = rapid.Bool().Draw(t, "offered")
		out := rules.Step(all, l)
		if again := rules.Step(rapid.Permutation(all).Draw(t, "order"), l); !reflect.DeepEqual(out, again) {
			t.Fatalf("%+v in one order, and %+v in another", out, again)
		}
		w := out.Write
		if w == nil {
			return
		}
		heard := func(name string) bool {
			return slices.ContainsFunc(all, func(c ballot.Candidate) bool { return c.Name == name && c.Heard < window })
		}
		if w.Preferred != "" && w.Preferred != l.Preferred && !heard(w.Preferred) {
			t.Fatalf("it prefers %s, which has not answered", w.Preferred)
		}
		if w.Elect != nil && (!heard(w.Elect.Name) || (l.Age < l.Duration && !l.Offered)) {
			t.Fatalf("it elects %+v over %+v", w.Elect, l)
		}
		for _, c := range all {
			if w.Elect != nil && (c.Pinged == never || c.Pinged < window) && rules.Strategies[w.Strategy].Compare(c, *w.Elect) < 0 {
				t.Fatalf("it elects %s, although %s may be alive", w.Elect.Name, c.Name)
			}
		}
	})
}
