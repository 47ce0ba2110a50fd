package races

import (
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/lab"
)

var revokedPrimary = Race{
	Name:  "revoked-primary",
	Story: "the primary's keys are deleted from outside while it is cut off from etcd",
	Usual: "concurrency.Election",
	script: func(s *stage) {
		link, viaLink := s.link()
		revoked := s.start("tso-1", viaLink)
		s.awaitTimestamp(revoked)
		successor := s.start("tso-2", verbose)
		s.awaitStandby(successor, revoked)

		link.Cut()
		// On both sides, the oldest key under this name is the primary's.
		seat := s.read("primary", clientv3.WithFirstCreate()...)
		s.require(len(seat) == 1, "the election has no key")
		_, err := s.lab.Client.Txn(s.ctx).Then(
			clientv3.OpDelete(string(seat[0].Key)),
			clientv3.OpDelete(lab.Key("tso", "instances/")+revoked.Address),
		).Commit()
		s.must(err)
		deleted := time.Now()
		s.note("step", "tso-1 is cut off, and its keys are deleted")
		s.require(s.ask(revoked)() != 0, "tso-1 had stopped serving before its keys were deleted")

		newer := s.awaitTimestamp(successor)
		waited := time.Since(deleted)
		older := s.ask(revoked)()
		s.damageIf(older != 0, "two primaries served at once")
		s.damageIf(older != 0 && older <= newer, "a timestamp went back")
		s.instead("tso-2 waited %.1fs, and tso-1 had stopped by then", waited.Seconds())
		s.traced(inProgram+"election.campaign", "election.refused", facts{"holder": successor.Name, "held_by": revoked.Name, "state": "vacant"})
		s.succeeds(successor.Name, revoked.Name)
		link.Heal()
	},
}
