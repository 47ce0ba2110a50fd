package races

import "strings"

var concurrentJoin = Race{
	Name:    "concurrent-join",
	Story:   "a member joins while another is added but not started",
	Usual:   "every nameless member gets the joiner's name",
	members: 3,
	script: func(s *stage) {
		unstarted, joiner := s.node("unstarted"), s.node("joiner")
		s.until("etcd admits a member", func() bool {
			_, err := s.lab.Client.MemberAdd(s.ctx, []string{unstarted.PeerURL})
			return err == nil
		})

		s.begin()
		s.holds(unstarted.Name, "peer URL")
		s.join(joiner, s.lab.Endpoints[0])
		joined := s.joined(joiner)
		rendered := joiner.Logged("initial_cluster=")
		s.require(strings.Contains(rendered, "="+unstarted.PeerURL), "the joiner never met the unstarted member")
		taken := strings.Contains(rendered, "joiner="+unstarted.PeerURL)
		if taken {
			s.holds(joiner.Name, "peer URL")
		}
		s.damageIf(taken, "--initial-cluster gave the joiner another member's URL")
		unequal := joiner.Logged("member count is unequal") != ""
		s.damageIf(unequal, "etcd refused to start: member count is unequal")
		s.require(joined || unequal, "the join failed for another reason")

		if joined {
			m, _ := s.member(joiner)
			s.require(m.Name == joiner.Name && !m.Learner, "the joiner reported success, but etcd does not list it as a voter")
		}

		m, _ := s.member(unstarted)
		s.instead("joined, listing the unstarted member as %v", m.ID)
		s.traced(inProgram+"membership.join", "membership.refused", facts{"holder": joiner.Name, "held_by": unstarted.PeerURL, "member": m.ID.String()})
	},
}
