package races

import "github.com/tenure/tenure/libs/api/hostpb"

var expiredWaiter = Race{
	Name:  "expired-waiter",
	Story: "a waiting candidate's session lapses, then the primary leaves",
	Usual: "concurrency.Election",
	script: func(s *stage) {
		leaver := s.start("tso-1")
		s.awaitTimestamp(leaver)
		waiter := s.start("tso-2", "--lease-ttl=3s", verbose)
		successor := s.start("tso-3")

		s.must(waiter.Freeze())
		s.until("the waiter's lease lapses", func() bool { return s.entry(waiter) == 0 })
		s.must(leaver.Terminate(s.ctx))
		s.awaitTimestamp(successor)
		s.must(waiter.Resume())

		won := func() bool { return waiter.Logged("term began") != "" }
		s.until("the waiter has caught up", func() bool {
			resp, _ := hostpb.NewHostServiceClient(waiter.conn).Describe(s.ctx, &hostpb.DescribeRequest{})
			return won() || (resp.GetView().GetPrimary().GetName() == successor.Name && s.entry(waiter) != 0)
		})
		s.damageIf(won() && s.ask(successor)() != 0, "told that it won while tso-3 was the primary")
		s.require(won() || s.ask(waiter)() == 0, "the waiter serves without a term")
		s.awaitStandby(waiter, successor)
		s.instead("registered again, and stayed a standby of tso-3")
		s.traced(inProgram+"election.campaign", "election.refused", facts{"holder": waiter.Name, "held_by": successor.Name})
		s.linked(inProgram+"election.campaign > election.term", successor.Name, "election.term", leaver.Name)
	},
}
