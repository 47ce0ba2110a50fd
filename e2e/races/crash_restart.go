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
	script: func(s *stage) {
		ttl := "--lease-ttl=5s"
		if s.pods {
			ttl = "--lease-ttl=15s" // The entry must outlast the start of a pod.
		}
		crashed := s.start("tso-1", ttl)
		stale := s.entry(crashed)
		crashed.Kill()

		flags := []string{ttl, "--advertise-listen-addr=" + crashed.Address}
		if !s.guarded {
			flags = append(flags, "--create-if-absent")
		}
		restarted, began := s.launch("tso-1", flags...), time.Now()
		s.awaitLog(restarted, "waiting for an earlier claim")

		// The new leader gives the dead instance's lease its whole TTL again, and more.
		s.must(s.members.MoveLeader(s.ctx))
		s.note("step", "etcd changes leader")
		s.require(s.entry(crashed) == stale, "the stale entry expired before etcd changed leader")

		s.until("the restart leads or fails", func() bool { return restarted.Exited() || restarted.Logged("term began") != "" })
		s.damageIf(restarted.Exited(), "the restart failed, taking its own stale entry for a duplicate")
		s.instead("waited out the extended lease, and led after %.1fs", time.Since(began).Seconds())
		s.traced(inProgram+"claim.acquire", "claim.refused", facts{"holder": "tso-1", "held_by": "tso-1", "held_token": fmt.Sprint(stale)})
	},
}
