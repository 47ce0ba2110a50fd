package tso

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/services/internal/hosttest"
)

func TestPrimaryAndStandbyDoNotLogInWhileTheirTokensLast(t *testing.T) {
	f := &fixture{Fixture: hosttest.New(t, claimtest.Config{TokenTTL: time.Hour})}
	link, viaLink := f.Link()
	var logins, pulses atomic.Int64
	isPulse := claimtest.Writes("/tenure/tso/primary")
	link.Hold(func(r claimtest.Request) bool { // It counts requests, and holds none.
		if r.Method == "/etcdserverpb.Auth/Authenticate" {
			logins.Add(1)
		} else if isPulse(r) {
			pulses.Add(1)
		}
		return false
	})
	a := f.start("a", viaLink)
	f.get(a)
	f.start("b", viaLink)
	// Each instance renews its registration several times in eight pulses.
	serve := func(count int64) {
		for end := pulses.Load() + count; pulses.Load() < end; time.Sleep(100 * time.Millisecond) {
			a.step(time.Minute)
			f.get(a)
		}
	}
	serve(2) // The standby opens its watches meanwhile.
	before := logins.Load()
	serve(8)
	if after := logins.Load(); before == 0 || after != before {
		t.Errorf("they logged in %d times as they started, and %d times since", before, after-before)
	}
}
