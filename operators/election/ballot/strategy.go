package ballot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// A Strategy ranks candidates. In a tie, the one that was created first wins, and then the name
// that sorts first.
type Strategy struct {
	// Compare is negative if a is better than b. It must not look at Heard or Pinged.
	Compare func(a, b Candidate) int
	// Describe returns the values that Compare looks at, for the Lease's reason annotation.
	Describe func(Candidate) string
}

// Strategies returns the built-in strategies. Add your own to the map.
func Strategies() map[v1alpha1.Strategy]Strategy {
	return map[v1alpha1.Strategy]Strategy{
		v1alpha1.OldestEmulationVersion: {compareVersions, describeVersions},
		v1alpha1.NewestVersion:          {func(a, b Candidate) int { return compareVersions(b, a) }, describeVersions},
		v1alpha1.HighestPriority: {
			func(a, b Candidate) int { return cmp.Or(cmp.Compare(b.Priority, a.Priority), compareVersions(a, b)) },
			func(c Candidate) string { return fmt.Sprintf("priority %d and %s", c.Priority, describeVersions(c)) },
		},
	}
}

func compareVersions(a, b Candidate) int {
	compare := func(x, y *version.Version) int {
		if x.LessThan(y) {
			return -1
		} else if y.LessThan(x) {
			return 1
		}
		return 0
	}
	return cmp.Or(compare(a.Emulation, b.Emulation), compare(a.Binary, b.Binary))
}

func describeVersions(c Candidate) string {
	if c.Emulation.EqualTo(c.Binary) {
		return "version " + c.Binary.String()
	}
	return fmt.Sprintf("version %s (binary %s)", c.Emulation, c.Binary)
}

func oldestFirst(a, b Candidate) int {
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name))
}

// mergePreferences picks the election's strategy from the candidates' lists of preferred
// strategies. In each list, a strategy outranks the next one. The result is the strategy that
// nothing outranks. If there is not exactly one, it reports a dispute and picks one anyway, so that
// one wrong list does not leave the Lease without a holder.
func mergePreferences(candidates []Candidate, breakTie func(tied []v1alpha1.Strategy) v1alpha1.Strategy) (strategy v1alpha1.Strategy, dispute string) {
	directlyOutranks := map[v1alpha1.Strategy][]v1alpha1.Strategy{}
	for _, c := range candidates {
		for i, s := range c.Strategies {
			directlyOutranks[s] = append(directlyOutranks[s], c.Strategies[i+1:min(i+2, len(c.Strategies))]...)
		}
	}
	all := slices.Sorted(maps.Keys(directlyOutranks))
	outranks := map[v1alpha1.Strategy]map[v1alpha1.Strategy]bool{} // outranks[a][b]: directly or not
	for _, s := range all {
		outranks[s] = map[v1alpha1.Strategy]bool{}
		for todo := slices.Clone(directlyOutranks[s]); len(todo) > 0; todo = todo[1:] {
			if next := todo[0]; !outranks[s][next] {
				outranks[s][next], todo = true, append(todo, directlyOutranks[next]...)
			}
		}
	}
	// Keep the strategies that nothing outranks. Strategies in a cycle count as tied.
	first := slices.DeleteFunc(slices.Clone(all), func(s v1alpha1.Strategy) bool {
		return slices.ContainsFunc(all, func(other v1alpha1.Strategy) bool { return outranks[other][s] && !outranks[s][other] })
	})
	strategy = breakTie(first)
	if cycle := slices.DeleteFunc(all, func(s v1alpha1.Strategy) bool { return !outranks[s][s] }); len(cycle) > 0 {
		dispute = fmt.Sprintf("the preferred strategies form a cycle among %v; using %s", cycle, strategy)
	} else if len(first) > 1 {
		dispute = fmt.Sprintf("no candidate's list decides between %v; using %s", first, strategy)
	}
	return strategy, dispute
}
