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
	Story: "the primary is frozen past its term with a write and a command on their way, then resumes",
	Usual: "concurrency.Election, plain writes, and stores that compare no tokens",
	script: func(s *stage) {
		link, viaLink := s.link()
		paused := s.start("tso-1", viaLink)
		s.awaitTimestamp(paused)
		successor := s.start("tso-2")

		// Freeze it after it has decided to save its bound, and before etcd hears.
		save := link.Hold(claimtest.Writes(lab.Key("tso", "bound")))
		s.must(save.Wait(s.ctx))
		s.must(paused.Freeze())

		// The successor moves an hour ahead, so that the clock cannot hide a step back.
		target := tso.At(s.awaitTimestamp(successor).Time().Add(time.Hour))
		_, err := tsopb.NewTimestampServiceClient(successor.conn).Advance(s.ctx, &tsopb.AdvanceRequest{Target: uint64(target)})
		s.must(err)
		newest := s.awaitTimestamp(successor)
		s.killPrimary(successor)

		s.must(save.Deliver(s.ctx))
		s.staleWrite(storedBound(s) < newest, paused, "lowered the bound")

		// It wakes to a waiting request, and in time is the primary again.
		waiting := s.ask(paused)
		s.must(paused.Resume())
		next := waiting()
		if next == 0 {
			next = s.awaitTimestamp(paused)
		}
		s.damageIf(next <= newest, "timestamps went back by %v", newest.Time().Sub(next.Time()).Round(time.Minute))
		s.instead("the stale write was refused, and timestamps kept rising")
		s.succeeds(successor.Name, paused.Name)
		s.traced(inProgram+"election.campaign", "election.refused", facts{"holder": paused.Name, "held_by": successor.Name})
	},
	scheduling: func(s *stage) {
		link, viaLink := s.link()
		paused := s.start("scheduling-1", viaLink)
		s.awaitReplicasSet(paused, 1)
		successor := s.start("scheduling-2")
		command := &delay{}
		stores := s.startStores(command, paused, successor)
		old := s.awaitToken(stores, 0)

		// Freeze it after it has asked for a second replica, and decided to save a setting.
		s.must(s.setReplicas(paused, 2))
		s.until("the command is on its way", func() bool { return command.held.Load() != nil })
		save := link.Hold(claimtest.Writes(lab.Key("scheduling", "settings")))
		go func() { _ = s.setReplicas(paused, 5) }()
		s.must(save.Wait(s.ctx))
		s.must(paused.Freeze())

		s.awaitReplicasSet(successor, 1)
		s.awaitToken(stores, old)
		s.must(save.Deliver(s.ctx))
		s.staleWrite(s.storedReplicas() != 1, paused, "replaced the successor's settings")

		// The store gets the old command first. If it refuses that, it gets the same from the successor.
		s.must(paused.Resume())
		command.released.Store(true)
		s.until("the store obeys a command", func() bool {
			return s.setReplicas(successor, 2) == nil && stores[0].testimony().obeyed != 0
		})
		s.require(command.delivered.Load(), "the old command never arrived")
		seen := stores[0].testimony()
		s.damageIf(seen.stale != 0, "a store that had seen token %d obeyed token %d", seen.newest, seen.stale)
		s.instead("the stale write was refused, and so was the stale command")
		s.traced(inProgram+"election.campaign > election.term ~ scheduling.move > scheduling.obey", "command.refused",
			facts{"token": fmt.Sprint(old), "newest_token": fmt.Sprint(seen.newest)})
	},
}

// BrokenFence returns the Scheduling half of paused-primary, with a fence in the shipped client
// that sees no token change. Its guarded run must show damage, which proves that it can.
func BrokenFence() Race {
	return Race{Name: pausedPrimary.Name, script: func(s *stage) {
		s.service, s.brokenFence = "scheduling", true
		pausedPrimary.scheduling(s)
	}}
}

// staleWrite records what became of a write whose sender is frozen, and cannot hear of it.
func (s *stage) staleWrite(landed bool, from actor, effect string) {
	s.damageIf(landed, "a stale write %s", effect)
	if !landed {
		s.note("refused", "etcd refuses the late write of %s", from.Name)
	}
}

func storedBound(s *stage) (bound tso.Timestamp) {
	kvs := s.read("bound")
	s.require(len(kvs) == 1, "there is no stored bound")
	_, err := fmt.Sscanf(string(kvs[0].Value), unguarded.BoundFormat, &bound)
	s.must(err)
	return bound
}
