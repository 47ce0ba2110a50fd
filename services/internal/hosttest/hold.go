package hosttest

import (
	"sync/atomic"

	"github.com/tenure/tenure/libs/claim/claimtest"
)

// HoldAll keeps every matching request from reaching etcd, including retries, until letGo is
// called. The requests that it has held by then are never answered.
func HoldAll(link *claimtest.Link, match func(claimtest.Request) bool) (letGo func()) {
	var over atomic.Bool
	// Each Hold catches one request. A hedged call sends fewer than 1000 before the test times out.
	for range 1000 {
		link.Hold(func(r claimtest.Request) bool { return !over.Load() && match(r) })
	}
	return func() { over.Store(true) }
}
