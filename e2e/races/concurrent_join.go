package races

import "strings"

var concurrentJoin = Race{
	Name:          "concurrent-join",
	Story:         "a member joins while another is added but not started",
	UnguardedCode: "every nameless member gets the joiner's name",
	etcdMembers:   3,
	script: func(r *run) {
		// Someone adds a member and has not started it yet, so etcd lists it without a name.
		unstarted, joiner := r.NewNode("unstarted"), r.NewNode("joiner")
		r.Until("etcd admits a member", func() bool {
			_, err := r.Client.MemberAdd(r.Ctx, []string{unstarted.PeerURL})
			return err == nil
		})

		// Another node joins, and builds its --initial-cluster from etcd's member list.
		r.beginTimeline()
		r.drawHolder(unstarted.Name, "peer URL")
		r.startJoin(joiner, r.Endpoints[0])
		joined := awaitJoin(joiner)

		// Did it take the member without a name for itself?
		initialCluster := joiner.Logged("initial_cluster=")
		r.Require(strings.Contains(initialCluster, "="+unstarted.PeerURL), "the joiner's --initial-cluster lacks the unstarted member")
		taken := strings.Contains(initialCluster, "joiner="+unstarted.PeerURL)
		if taken {
			r.drawHolder(joiner.Name, "peer URL")
		}
		r.damageIf(taken, "--initial-cluster gave the joiner another member's URL")
		unequal := joiner.Logged("member count is unequal") != ""
		r.damageIf(unequal, "etcd refused to start: member count is unequal")
		r.Require(joined || unequal, "the join failed for another reason")
		if joined {
			r.requireVoter(joiner)
		}

		m, _ := r.findMember(unstarted)
		r.otherwiseSafe("joined, listing the unstarted member as %v", m.ID)
		r.expectEvent(inProgram+"membership.join", "membership.refused", attrs{"holder": joiner.Name, "held_by": unstarted.PeerURL, "member": m.ID.String()})
	},
}
