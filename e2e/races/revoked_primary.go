package races

import (
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/harness"
)

var revokedPrimary = Race{
	Name:  "revoked-primary",
	Story: "the primary's keys are deleted from outside while it is cut off from etcd",
	Usual: "concurrency.Election",
	script: func(r *run) {
		link := r.Link()
		revoked := r.startInstance("tso-1", "--endpoints="+link.Endpoint())
		r.awaitTimestamp(revoked)
		successor := r.startInstance("tso-2", verbose)
		r.awaitStandby(successor, revoked)

		// The primary is cut off from etcd, so it does not learn that someone deletes its keys.
		link.Cut()
		// In both kinds of election, the oldest key with this prefix is the primary's.
		pulse := r.read("primary", clientv3.WithFirstCreate()...)
		r.Require(len(pulse) == 1, "the election has no key")
		_, err := r.Client.Txn(r.Ctx).Then(
			clientv3.OpDelete(string(pulse[0].Key)),
			clientv3.OpDelete(harness.Key("tso", "instances/")+revoked.Address),
		).Commit()
		r.Must(err)
		deleted := time.Now()
		r.note("step", "tso-1 is cut off, and its keys are deleted")
		r.Require(r.timestamp(revoked) != 0, "tso-1 had stopped serving before its keys were deleted")

		// By the time the successor serves, the former primary must have stopped.
		newer := r.awaitTimestamp(successor)
		waited := time.Since(deleted)
		older := r.timestamp(revoked)
		r.damageIf(older != 0, "two primaries served at once")
		r.damageIf(older != 0 && older <= newer, "a timestamp went back")
		r.instead("tso-2 waited %.1fs, and tso-1 had stopped by then", waited.Seconds())
		r.expectEvent(inProgram+"election.campaign", "election.refused", attrs{"holder": successor.Name, "held_by": revoked.Name, "state": "vacant"})
		r.expectExpiryBeforeWin(revoked.Name, successor.Name)
		link.Heal()
	},
}
