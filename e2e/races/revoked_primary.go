package races

import (
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/harness"
)

var revokedPrimary = Race{
	Name:          "revoked-primary",
	Story:         "the primary's keys are deleted from outside while it is cut off from etcd",
	UnguardedCode: "concurrency.Election",
	script: func(r *run) {
		// tso-1 is the primary. Its lease is long and its stored bound is an hour ahead, so that
		// neither runs out during the race: only the election can make it stop serving.
		link := r.Link()
		revoked := r.startInstance("tso-1", "--endpoints="+link.Endpoint(), "--lease-ttl=5m")
		r.advanceOneHour(revoked)
		successor := r.startInstance("tso-2", debugLog)
		r.awaitStandby(successor, revoked)

		// The primary is cut off from etcd, so it does not learn that someone deletes its keys.
		link.Cut()
		// In both kinds of election, the oldest key with this prefix is the primary's.
		oldest := r.readKeys("primary", clientv3.WithFirstCreate()...)
		r.Require(len(oldest) == 1, "the election has no key")
		_, err := r.Client.Txn(r.Ctx).Then(
			clientv3.OpDelete(string(oldest[0].Key)),
			clientv3.OpDelete(harness.Key("tso", "instances/")+revoked.Address),
		).Commit()
		r.Must(err)
		deleted := time.Now()
		r.noteStep("tso-1 is cut off, and its keys are deleted")
		r.Require(r.tryTimestamp(revoked) != 0, "tso-1 had stopped serving before its keys were deleted")

		// By the time the successor serves, the former primary must have stopped.
		newer := r.awaitTimestamp(successor)
		waited := time.Since(deleted)
		older := r.tryTimestamp(revoked)
		r.damageIf(older != 0, "two primaries served at once")
		r.damageIf(older != 0 && older <= newer, "a timestamp went back")
		r.otherwiseSafe("tso-2 waited %.1fs, and tso-1 had stopped by then", waited.Seconds())
		r.expectEvent(inProgram+"election.campaign", "election.refused", attrs{"holder": successor.Name, "held_by": revoked.Name, "state": "vacant"})
		r.expectExpiryBeforeWin(revoked.Name, successor.Name)
		link.Heal()
	},
}
