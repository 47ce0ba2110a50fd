package races

import (
	"fmt"
	"time"
)

var crashRestart = Race{
	Name:    "crash-restart",
	Story:   "an instance is killed and restarts at once; etcd changes leader meanwhile",
	Usual:   "create-if-absent, retried for one TTL",
	members: 3,
	script: func(r *run) {
		ttl := "--lease-ttl=5s"
		if r.Env.RunsPods() {
			ttl = "--lease-ttl=15s" // The entry must outlast the start of a pod.
		}

		// An instance is killed. Its registry entry stays until its lease expires.
		crashed := r.startInstance("tso-1", ttl)
		stale := r.registration(crashed)
		crashed.Kill()

		// It restarts with the same address, and finds that entry.
		flags := []string{ttl, "--advertise-listen-addr=" + crashed.Address}
		if !r.guarded {
			flags = append(flags, "--create-if-absent")
		}
		restarted, began := r.launchInstance("tso-1", flags...), time.Now()
		restarted.AwaitLog("waiting for an earlier claim")

		// A new etcd leader restarts every lease, so the entry lasts for longer than one more TTL.
		r.Must(r.etcd.MoveLeader(r.Ctx))
		r.note("step", "etcd changes leader")
		r.Require(r.registration(crashed) == stale, "the stale entry expired before etcd changed leader")

		restarted.AwaitLogOrExit("term began")
		r.damageIf(restarted.Exited(), "the restart failed, taking its own stale entry for a duplicate")
		r.instead("waited out the extended lease, and led after %.1fs", time.Since(began).Seconds())
		r.expectEvent(inProgram+"claim.acquire", "claim.refused", attrs{"holder": "tso-1", "held_by": "tso-1", "held_token": fmt.Sprint(stale)})
	},
}
