package races

import "github.com/tenure/tenure/e2e/harness"

var abandonedJoin = Race{
	Name:          "abandoned-join",
	Story:         "a joiner dies after its MemberAdd; the reply to the next one's MemberPromote is lost",
	UnguardedCode: "add and promote with plain retries",
	script: func(r *run) {
		link := r.Link()
		dead, next := r.NewNode("dead"), r.NewNode("next")

		// The first joiner is killed while its MemberAdd is on the way. etcd still adds it as a learner.
		add := link.Hold(harness.Calls("MemberAdd"))
		r.startJoin(dead, link.Endpoint())
		r.Must(add.Wait(r.Ctx))
		dead.Kill()
		r.Must(add.Deliver(r.Ctx))
		r.noteStep("the dead joiner's learner is added")

		// etcd allows one learner at a time, so the next joiner has to get rid of that one.
		promotion := link.LoseReply(harness.Calls("MemberPromote"))
		r.startJoin(next, link.Endpoint())
		if !awaitJoin(next) && next.Logged("too many learner") != "" {
			r.damageIf(true, "later joins were blocked until a person removed the learner")
			abandoned, _ := r.findMember(dead)
			_, err := r.Client.MemberRemove(r.Ctx, uint64(abandoned.ID))
			r.Must(err)
			r.startJoin(next, link.Endpoint())
		}

		// etcd promotes the next joiner, but the reply is lost.
		joined := awaitJoin(next)
		r.Must(promotion.Wait(r.Ctx))
		// etcd gives this answer only about a member that is a voter already.
		misreported := !joined && next.Logged("can only promote a learner member") != ""
		r.damageIf(misreported, "a finished join was reported as failed")
		r.Require(joined || misreported, "the join failed for another reason")
		if joined {
			r.requireVoter(next)
			_, stillListed := r.findMember(dead)
			r.Require(!stillListed, "the dead joiner's learner is still a member")
		}
		r.otherwiseSafe("removed the abandoned learner, and saw its own promotion")
		r.expectEvent(inProgram+"membership.join", "membership.refused", attrs{"holder": next.Name, "held_by": dead.Name, "reason": "abandoned"})
	},
}
