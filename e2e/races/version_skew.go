package races

import (
	"slices"
	"syscall"
)

var versionSkew = Race{
	Name:       "version-skew",
	Story:      "three replicas are upgraded one by one, and then one is rolled back",
	Usual:      "client-go's plain leader election",
	Kubernetes: true,
	script: func(s *stage) {
		e := election{s, !s.guarded}
		if s.guarded {
			e.startController()
		}
		replicas := []replica{e.start("a", "1.0.0"), e.start("b", "1.0.0"), e.start("c", "1.0.0")}
		leader := func() (i int) {
			s.until("one replica works", func() bool {
				i = slices.IndexFunc(replicas, replica.working)
				return i >= 0
			})
			return i
		}
		replace := func(i int, version string) {
			s.must(replicas[i].Terminate(s.ctx))
			replicas[i] = e.start(replicas[i].Name, version)
			s.note("step", "%s is now %s", replicas[i].Name, version)
		}

		// One follower is upgraded, and then the leader goes. The other is slow to react.
		first := leader()
		s.begin()
		upgraded, old := (first+1)%3, (first+2)%3
		replace(upgraded, "1.1.0")
		s.must(replicas[old].Freeze())
		s.must(replicas[first].Signal(syscall.SIGTERM))
		s.until("the election is decided, or waits for the slow one", func() bool { return replicas[upgraded].working() || e.awaited(replicas[old].Name) })
		s.must(replicas[old].Resume())
		s.must(replicas[first].AwaitExit(s.ctx))
		s.damageIf(leader() == upgraded, "1.1.0 won an election against 1.0.0")
		s.traced(inProgram+"election.step", "candidate.refused", facts{"holder": replicas[upgraded].Name, "held_by": replicas[old].Name})
		s.linked(inProgram+"candidate.term", replicas[old].Name, "candidate.term", replicas[first].Name)

		replicas[first] = e.start(replicas[first].Name, "1.1.0")
		s.note("step", "%s is now 1.1.0", replicas[first].Name)
		replace(old, "1.1.0")
		back := (leader() + 1) % 3
		replace(back, "1.0.0")
		s.damageIf(!e.within(replicas[back].working), "1.1.0 still led %v after the rollback", electionWindow+leaseDuration)
		s.instead("1.0.0 led for as long as it ran, and again after the rollback")
	},
}
