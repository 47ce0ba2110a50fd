package host

import (
	"context"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/claim/registry"
)

func TestViewReportsOnlyAPrimaryThatItCanTrust(t *testing.T) {
	var (
		now     = time.Now()
		standby = election.Primary{Name: "a", Address: "a:1"}
		leading = election.Primary{Name: "a", Address: "a:1", Token: 9}
		other   = election.Primary{Name: "b", Address: "b:1", Token: 5}
		nobody  election.Primary
	)
	for name, tc := range map[string]struct {
		view       view
		self, want election.Primary
	}{
		"a fresh record":                 {view{lastPrimary: other, lastGoodPoll: now}, standby, other},
		"its term, ahead of its watch":   {view{lastPrimary: other, lastGoodPoll: now}, leading, leading},
		"its term, while reads fail":     {view{lastPrimary: leading, failure: context.DeadlineExceeded}, leading, leading},
		"its own term, which has ended":  {view{lastPrimary: leading, lastGoodPoll: now}, standby, nobody},
		"a record that it cannot check":  {view{lastPrimary: other, lastGoodPoll: now, failure: context.DeadlineExceeded}, standby, nobody},
		"a record in a full etcd":        {view{lastPrimary: other, lastGoodPoll: now, failure: rpctypes.ErrNoSpace}, standby, nobody},
		"a record from before its pause": {view{lastPrimary: other, lastGoodPoll: now.Add(-time.Minute)}, standby, nobody},
	} {
		if got := tc.view.primary(tc.self, now); got != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}

func TestEachRegistrationIsOfferedTheTermOnceAMinute(t *testing.T) {
	instances := []registry.Instance{{Address: "a:1", Token: 1}, {Address: "b:1", Token: 2}, {Address: "c:1", Token: 3}}
	tried, now := triedSuccessors{}, time.Now()
	expect := func(addresses ...string) {
		t.Helper()
		for _, want := range append(addresses, "") {
			if got, ok := tried.next(instances, "b:1", now); got.Address != want || ok != (want != "") {
				t.Fatalf("got %q, %v, want %q", got.Address, ok, want)
			}
		}
	}
	expect("c:1", "a:1")
	now = now.Add(successorRetryInterval / 2)
	instances[0].Token = 4 // It has restarted.
	expect("a:1")
	now = now.Add(successorRetryInterval / 2)
	expect("c:1")
}
