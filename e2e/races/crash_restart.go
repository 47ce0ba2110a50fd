package races

import (
	"context"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

var crashRestart = Race{
	Name:          "crash-restart",
	Story:         "an instance is killed and restarts at once; etcd changes leader meanwhile",
	UnguardedCode: "create-if-absent, retried for one TTL",
	etcdMembers:   3,
	script: func(r *run) {
		ttl := 5 * time.Second
		if r.Env.RunsPods() {
			ttl = 15 * time.Second // The entry must outlast the start of a pod.
		}
		ttlFlag := "--lease-ttl=" + ttl.String()

		// An instance is killed. Its registry entry stays until its lease expires.
		crashed := r.startInstance("tso-1", ttlFlag)
		entries := r.readKeys("instances/" + crashed.Address)
		r.Require(len(entries) == 1, "tso-1 has no registry entry")
		stale, lease := entries[0].ModRevision, clientv3.LeaseID(entries[0].Lease)
		crashed.Kill()

		// It restarts with the same address, and finds that entry, however slowly it starts.
		flags := []string{ttlFlag, "--advertise-listen-addr=" + crashed.Address}
		if !r.guarded {
			flags = append(flags, "--create-if-absent")
		}
		restarted, began := r.startInstanceNoWait("tso-1", flags...), time.Now()
		r.changeLeaderUntil(lease, ttl, "the restart finds the entry", func() bool {
			return restarted.Exited() || restarted.Logged("waiting for an earlier claim") != ""
		})
		restarted.AwaitLog("waiting for an earlier claim")

		// etcd's leader changes, so the entry is still there when the restart has waited for a TTL.
		found := time.Now()
		r.changeLeaderUntil(lease, ttl, "the restart has waited for a TTL", func() bool { return time.Since(found) > ttl })

		restarted.AwaitLogOrExit("term began")
		r.damageIf(restarted.Exited(), "the restart failed, taking its own stale entry for a duplicate")
		r.otherwiseSafe("waited out the extended lease, and led after %.1fs", time.Since(began).Seconds())
		r.expectEvent(inProgram+"claim.acquire", "claim.refused", attrs{"holder": "tso-1", "held_by": "tso-1", "held_token": fmt.Sprint(stale)})
	},
}

// changeLeaderUntil keeps a lease that nobody renews from expiring, until done is true. It changes
// etcd's leader whenever about half of the TTL is left, because a new leader resets every lease.
func (r *run) changeLeaderUntil(id clientv3.LeaseID, ttl time.Duration, what string, done func() bool) {
	r.Until(what, func() bool {
		// Raft abandons a slow transfer of leadership, and MoveLeader then waits until ctx ends.
		ctx, cancel := context.WithTimeout(r.Ctx, ttl/3)
		defer cancel()
		lease, err := r.Client.TimeToLive(ctx, id)
		if err != nil {
			return false // etcd is between two leaders.
		}
		r.Require(lease.TTL >= 0, "the stale entry expired before etcd changed leader")
		if lease.TTL > lease.GrantedTTL/2 {
			return done()
		}
		if r.etcd.MoveLeader(ctx) == nil {
			r.noteStep("etcd changes leader")
		}
		return false
	})
}
