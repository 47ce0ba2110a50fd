package disaggregated

import (
	"slices"
	"testing"
)

func FuzzChildNameGivesItsPlaceBack(f *testing.F) {
	f.Add("llm", "llm-0-33f6f410-decode")
	f.Add("a-1", "a-1-12345678-12345678-b")
	f.Fuzz(func(t *testing.T, set, name string) {
		p, ok := parseName(set, name)
		if !ok || set == "" {
			return
		}
		again := ChildName(set, p.slice, p.revision, p.role)
		if p.legacy {
			again = set + "-" + p.revision + "-" + p.role
		}
		if again != name || !slices.Contains(setsThatCouldWant(name), set) {
			t.Errorf("%q of %q was read as %+v, and could be of %q", name, set, p, setsThatCouldWant(name))
		}
	})
}
