package races

import "github.com/tenure/tenure/libs/api/hostpb"

var expiredWaiter = Race{
	Name:          "expired-waiter",
	Story:         "a waiting candidate's session lapses, then the primary leaves",
	UnguardedCode: "concurrency.Election",
	script: func(r *run) {
		// tso-1 is the primary. tso-2 and then tso-3 wait for their turn.
		first := r.startInstance("tso-1")
		r.awaitTimestamp(first)
		waiter := r.startInstance("tso-2", "--lease-ttl=3s", debugLog)
		successor := r.startInstance("tso-3")

		// tso-2 is frozen until its lease expires. Meanwhile tso-1 leaves, and tso-3 takes over.
		r.Must(waiter.Freeze())
		r.Until("the waiter's lease lapses", func() bool { return r.entryRevision(waiter) == 0 })
		first.Terminate()
		r.awaitTimestamp(successor)
		r.Must(waiter.Resume())

		// tso-2 wakes up. Both its own key and those of the candidates ahead of it are gone.
		won := func() bool { return waiter.Logged("term began") != "" }
		r.Until("the waiter has caught up", func() bool {
			resp, _ := hostpb.NewHostServiceClient(waiter.Conn).Describe(r.Ctx, &hostpb.DescribeRequest{})
			return won() || (resp.GetView().GetPrimary().GetName() == successor.Name && r.entryRevision(waiter) != 0)
		})
		r.damageIf(won() && r.tryTimestamp(successor) != 0, "told that it won while tso-3 was the primary")
		r.Require(won() || r.tryTimestamp(waiter) == 0, "the waiter serves without a term")
		r.awaitStandby(waiter, successor)
		r.otherwiseSafe("registered again, and stayed a standby of tso-3")
		r.expectEvent(inProgram+"election.campaign", "election.refused", attrs{"holder": waiter.Name, "held_by": successor.Name})
		r.expectLink(inProgram+"election.campaign > election.term", successor.Name, first.Name)
	},
}
