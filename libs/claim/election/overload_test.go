// With the race detector, this many elections take most of a processor, and end because the client is too slow.

//go:build !race

package election_test

import (
	"maps"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

func TestOverloadedEtcdKeepsSomeTermsAndThenRegainsAll(t *testing.T) {
	// Not in parallel: so many elections would starve the tests that have short terms.
	etcd := claimtest.Start(t, claimtest.Config{})
	link, _ := etcd.Link(t)
	cfg := etcd.ClientConfig()
	cfg.Endpoints = []string{link.Endpoint()}
	var txns, reads atomic.Int64
	const elections = 700
	f := startFleet(t, Dial(t, cfg, Count[*pb.TxnRequest](&txns), Count[*pb.RangeRequest](&reads)), fleetKeys(elections))
	// Starting so many takes bursts of reads. No client can take back one that is on its way when etcd slows down.
	Eventually(t, "the primaries send only pulses", func() bool {
		before := reads.Load()
		time.Sleep(fleetTerm / 4)
		return reads.Load() == before && len(f.primaries()) == elections
	})

	// At this rate etcd cannot carry all the terms, even though they share transactions.
	const serviceTime = 200 * time.Millisecond
	terms := f.primaries()
	link.Slow(serviceTime)
	Eventually(t, "terms end", func() bool { return len(f.primaries()) < elections })
	before := txns.Load() + reads.Load()
	time.Sleep(2 * fleetTerm)
	if sent, served := txns.Load()+reads.Load()-before, int64(2*fleetTerm/serviceTime); sent > 3*served {
		t.Errorf("sent %d requests to an etcd that could serve %d", sent, served)
	}
	maps.DeleteFunc(terms, func(_ string, term *election.Term) bool { return term.Check() != nil })
	if len(terms) == 0 {
		t.Error("the overload ended every term")
	}
	link.Slow(0)
	f.awaitPrimaries()
}
