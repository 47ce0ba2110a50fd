package races

var abandonedJoin = Race{
	Name:  "abandoned-join",
	Story: "a joiner dies after its add; another's promote reply is lost",
	Usual: "add and promote with plain retries",
	script: func(s *stage) {
		link, _ := s.link()
		dead, next := s.node("dead"), s.node("next")
		add := link.Hold(calls("MemberAdd"))
		s.join(dead, link.Endpoint())
		s.must(add.Wait(s.ctx))
		dead.Kill()
		s.must(add.Deliver(s.ctx))
		s.note("step", "the dead joiner's learner is added")

		promotion := link.LoseReply(calls("MemberPromote"))
		s.join(next, link.Endpoint())
		if !s.joined(next) && next.Logged("too many learner") != "" {
			s.damageIf(true, "later joins were blocked until a person removed the learner")
			abandoned, _ := s.member(dead)
			_, err := s.lab.Client.MemberRemove(s.ctx, uint64(abandoned.ID))
			s.must(err)
			s.join(next, link.Endpoint())
		}

		joined := s.joined(next)
		s.must(promotion.Wait(s.ctx))
		// etcd gives this answer only about a member that is a voter already.
		misreported := !joined && next.Logged("can only promote a learner member") != ""
		s.damageIf(misreported, "a finished join was reported as failed")
		s.require(joined || misreported, "the join failed for another reason")
		if joined {
			m, _ := s.member(next)
			_, left := s.member(dead)
			s.require(m.Name == next.Name && !m.Learner && !left, "the member list is wrong after the join")
		}
		s.instead("removed the abandoned learner, and saw its own promotion")
		s.traced(inProgram+"membership.join", "membership.refused", facts{"holder": next.Name, "held_by": dead.Name, "reason": "abandoned"})
	},
}
