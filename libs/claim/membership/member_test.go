package membership_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/etcd/client/pkg/v3/types"
	"pgregory.net/rapid"

	"github.com/tenure/tenure/libs/claim/membership"
)

func TestInitialClusterIsParsedBackIntoTheSameMembers(t *testing.T) {
	// There are few names, and awkward ones, so that they collide with each other and with ids.
	names := rapid.SampledFrom([]string{"", "", "", "a", "b", "1", "2", "2-", "x=y", "x,y", "a b", "$(x)", "é"})
	rapid.Check(t, func(t *rapid.T) {
		var members []membership.Member
		for _, id := range rapid.SliceOfNDistinct(rapid.Uint64Range(1, 12), 1, 8, rapid.ID).Draw(t, "ids") {
			m := membership.Member{ID: membership.ID(id), Name: names.Draw(t, "name")}
			for i := range rapid.IntRange(1, 3).Draw(t, "urls") {
				m.PeerURLs = append(m.PeerURLs, fmt.Sprintf("http://host-%d:238%d", id, i))
			}
			members = append(members, m)
		}
		self := rapid.SampledFrom(members).Draw(t, "self")
		name := names.Filter(func(n string) bool { return n != "" && !strings.ContainsAny(n, ",=") }).Draw(t, "own name")

		text, err := membership.InitialCluster(members, self.ID, name)
		if err != nil {
			t.Fatal(err)
		}
		parsed, err := types.NewURLsMap(text) // etcd's own parser
		if err != nil || len(parsed) != len(members) {
			t.Fatalf("%q has %d of %d members: %v", text, len(parsed), len(members), err)
		}
		for _, m := range members {
			want := m.Name
			if m.Name == "" {
				want = m.ID.String()
			}
			clashes := want == name || strings.ContainsAny(want, ",=") ||
				slices.ContainsFunc(members, func(o membership.Member) bool { return o.ID != m.ID && o.Name == want })
			if m.ID == self.ID {
				want, clashes = name, false
			}
			if !clashes && !slices.Equal(parsed[want].StringSlice(), m.PeerURLs) {
				t.Fatalf("%q does not list %v as %q", text, m, want)
			}
		}
		if again, _ := membership.InitialCluster(rapid.Permutation(members).Draw(t, "order"), self.ID, name); again != text {
			t.Fatalf("%q became %q in another order", text, again)
		}
	})
}

func ExampleInitialCluster() {
	fmt.Println(membership.InitialCluster([]membership.Member{
		{ID: 0x1a, Name: "a", PeerURLs: []string{"http://a:2380"}},
		{ID: 0x2b, PeerURLs: []string{"http://b:2380"}}, // added, but not started
		{ID: 0x3c, PeerURLs: []string{"http://c:2380"}}, // the joiner
	}, 0x3c, "c"))
	// Output: a=http://a:2380,2b=http://b:2380,c=http://c:2380 <nil>
}
