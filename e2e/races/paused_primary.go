package races

import (
	"fmt"
	"time"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/unguarded"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/api/tsopb"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

var pausedPrimary = Race{
	Name:  "paused-primary",
	Story: "the primary is frozen past its term with a write on its way, then resumes",
	Usual: "concurrency.Election and plain writes",
	script: func(s *stage) {
		link, viaLink := s.link()
		paused := s.start("tso-1", viaLink)
		s.awaitTimestamp(paused)
		successor := s.start("tso-2")

		// Freeze it after it has decided to save its bound, and before etcd hears.
		save := link.Hold(claimtest.Writes(lab.TSOPrefix + "bound"))
		s.must(save.Wait(s.ctx))
		s.must(paused.Freeze())

		// The successor moves an hour ahead, so that the clock cannot hide a step back.
		target := tso.At(s.awaitTimestamp(successor).Time().Add(time.Hour))
		_, err := tsopb.NewTimestampServiceClient(successor.conn).Advance(s.ctx, &tsopb.AdvanceRequest{Target: uint64(target)})
		s.must(err)
		newest := s.awaitTimestamp(successor)
		successor.Kill()

		s.must(save.Deliver(s.ctx))
		s.damageIf(storedBound(s) < newest, "a stale write lowered the bound")

		// It wakes to a waiting request, and in time is the primary again.
		waiting := s.ask(paused)
		s.must(paused.Resume())
		next := waiting()
		if next == 0 {
			next = s.awaitTimestamp(paused)
		}
		s.damageIf(next <= newest, "timestamps went back by %v", newest.Time().Sub(next.Time()).Round(time.Minute))
		s.instead("the stale write was refused, and timestamps kept rising")
	},
}

func storedBound(s *stage) (bound tso.Timestamp) {
	kvs := s.read("bound")
	s.require(len(kvs) == 1, "there is no stored bound")
	_, err := fmt.Sscanf(string(kvs[0].Value), unguarded.BoundFormat, &bound)
	s.must(err)
	return bound
}
