package host

import "testing"

func TestNameMatches(t *testing.T) {
	for _, tc := range []struct {
		pattern, name string
		want          bool
	}{
		{"ops", "ops", true},
		{"ops", "ops2", false},
		{"ops", "Ops", false},
		{"spiffe://example.com/ops", "spiffe://example.com/ops", true},
		{"*.stores.example", "s1.stores.example", true},
		{"*.stores.example", "*.stores.example", true},
		{"*.stores.example", "stores.example", false},
		{"*.stores.example", ".stores.example", false},
		{"*.stores.example", "a.b.stores.example", false},
		{"*.stores.example", "eve@mail.stores.example", false},
		{"*.stores.example", "spiffe://elsewhere/x.stores.example", false},
		{"admin.tso.example", "*.tso.example", false},
	} {
		if got := nameMatches(tc.pattern, tc.name); got != tc.want {
			t.Errorf("nameMatches(%q, %q) is %v", tc.pattern, tc.name, got)
		}
	}
}
