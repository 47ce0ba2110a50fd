package hosttest

import (
	"sync/atomic"

	"github.com/tenure/tenure/libs/claim/claimtest"
)

// HoldAll keeps every matching request from etcd, resent ones too, until letGo is
// called. Those that it has caught by then are never answered.
func HoldAll(link *claimtest.Link, match func(claimtest.Request) bool) (letGo func()) {
	var over atomic.Bool
	// A trap catches one request. A hedged call sends fewer than this before a test's time is up.
	for range 1000 {
		link.Hold(func(r claimtest.Request) bool { return !over.Load() && match(r) })
	}
	return func() { over.Store(true) }
}
