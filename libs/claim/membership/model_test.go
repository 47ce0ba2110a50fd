//go:build !race

package membership

import (
	"slices"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/tenure/tenure/libs/claim/internal/explore"
)

func TestModelOfTheJoiners(t *testing.T) {
	for _, c := range []struct {
		name         string
		joiners      []string // a name and a host each
		small, large int
	}{
		{"one", []string{"ax"}, 3, 5},
		{"two", []string{"ax", "by"}, 1, 1},
		{"two with one name", []string{"ax", "ay"}, 0, 1},
		{"two with one peer URL", []string{"ax", "bx"}, 0, 1},
		{"three", []string{"ax", "by", "cz"}, 0, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := &model{members: []modelMember{{Member: founder, votes: true, ran: true, machine: -1}}}
			for i, joiner := range c.joiners {
				m.machines = append(m.machines, machine{cfg: &Config{Name: joiner[:1], PeerURLs: []string{"http://" + joiner[1:] + ":2380"}}})
				m.startJoin(i)
			}
			explore.Check(t, m, c.small, c.large)
		})
	}
}

const modelCluster = ID(0xc)

// A model is a cluster that has one member at first, and the machines that join it. Its steps do what
// join.go does, and leave every decision to [decide] and [state.after].
type model struct {
	explore.Story
	members  []modelMember // by id, including those that were removed
	intents  []intent      // by name
	dropped  []ID
	claims   []modelClaim // by key
	machines []machine
	late     []lateRequest
}

type modelMember struct {
	Member
	votes, ran, removed bool
	machine             int // that added it, or once it has run, that runs it
	// tampered means that one of the limits in doc.go applies to it: it was changed by hand, or by a request
	// that arrived when its sender no longer held its claims or had stopped waiting.
	tampered bool
}

type modelClaim struct {
	key   string
	owner int
}

// A machine is a disk, an etcd process and a run of Join.
type machine struct {
	cfg     *Config
	disk    data
	running ID // the member that its etcd runs as, or is starting as
	exited  bool

	status progress
	state  state
	next   action // always one that the others can see, or that a crash can come before
	// These are what the claims' own Check says. etcd may disagree.
	hasClaims, hasTurn bool
	otherName          string // the key from opClaimOtherName
	wasRefused         bool
}

type progress int

const (
	inProgress progress = iota
	stopped             // it has crashed or failed, and will be run again
	refused
	joined
)

// A lateRequest has timed out, and may still be applied.
type lateRequest struct {
	from   int
	action action
	// overtaken is set for an add once its joiner can no longer know of it: another add with its peer URL
	// was applied, or a later join with its name has begun.
	overtaken bool
}

func (m *model) Clone() *model {
	c := *m
	c.members, c.intents, c.dropped = slices.Clone(m.members), slices.Clone(m.intents), slices.Clone(m.dropped)
	c.claims, c.machines, c.late = slices.Clone(m.claims), slices.Clone(m.machines), slices.Clone(m.late)
	return &c
}

// Goal is that every join has succeeded or was refused. [model.endJoin] checks that it was right to.
func (m *model) Goal() bool {
	return !slices.ContainsFunc(m.machines, func(j machine) bool { return j.status != joined && j.status != refused })
}

func (m *model) Next(s *explore.Steps[*model]) {
	// An op on a joiner's own disk commutes with all that the others do, so they may as well wait for it.
	if i := slices.IndexFunc(m.machines, func(j machine) bool { return j.status == inProgress && slices.Contains(diskOps, j.next.op) }); i >= 0 {
		m.joinSteps(s, i)
		return
	}
	for i := range m.machines {
		switch m.machines[i].status {
		case stopped:
			s.Step(func(m *model) { m.startJoin(i) })
		case inProgress:
			m.joinSteps(s, i)
		case refused, joined:
		}
	}
	for i, r := range m.late {
		s.Step(func(m *model) {
			m.late = slices.Delete(m.late, i, i+1)
			m.Say("a late request arrives")
			_ = m.change(r.from, r.action, r.overtaken || r.action.op != opAddLearner) // Nobody gets the reply.
		})
	}
	for i, member := range m.members {
		if member.tampered && member.Learner && !member.removed && !slices.ContainsFunc(m.intents, func(in intent) bool { return in.ownsLearner(member.Member) }) {
			s.Step(func(m *model) {
				m.Say("learner %v has no intent, and is removed by hand, as the joiners' messages ask", member.ID)
				m.members[i].removed = true
			})
		}
		if !member.Learner || member.removed || !member.ran {
			continue
		}
		for _, votes := range []bool{true, false} {
			s.Fault(func(m *model) {
				m.Say("learner %v is listed as a voter after a change by hand (it votes: %v)", member.ID, votes)
				m.members[i].Learner, m.members[i].votes, m.members[i].tampered = false, votes, true
			})
		}
	}
}

var diskOps = []op{opNoteLearner, opNotePromoting, opNoteVoter, opReadRole, opSetDataAside}

func (m *model) joinSteps(s *explore.Steps[*model], i int) {
	j := &m.machines[i]
	s.Step(func(m *model) { m.advance(i, m.perform(i, j.next)) })
	if j.running != 0 && !j.exited && !m.isUp(j) {
		s.Step(func(m *model) { m.boot(i) })
	}
	m.lossSteps(s, i)
	m.joinFaults(s, i)
}

// lossSteps offers what time brings to a joiner whose claims are gone.
func (m *model) lossSteps(s *explore.Steps[*model], i int) {
	j := &m.machines[i]
	lost := !m.holds(i, "name "+j.cfg.Name)
	if (j.hasClaims && lost) || (j.hasTurn && !m.holds(i, "turn")) {
		s.Step(func(m *model) {
			m.Say("joiner %d sees that its claims were deleted", i)
			j := &m.machines[i]
			j.hasClaims, j.hasTurn = j.hasClaims && !lost, j.hasTurn && m.holds(i, "turn")
		})
	}
	if j.state.undoing && lost {
		s.Step(func(m *model) {
			m.Say("joiner %d runs out of time to undo its add", i)
			m.stop(i, stopped)
		})
	}
}

func (m *model) joinFaults(s *explore.Steps[*model], i int) {
	fault := func(format string, change func(m *model, j *machine)) {
		s.Fault(func(m *model) {
			m.Say(format, i)
			change(m, &m.machines[i])
		})
	}
	j, timeout := &m.machines[i], result{err: rpctypes.ErrTimeout, timedOut: true}
	fault("joiner %d is killed, with its etcd", func(m *model, _ *machine) { m.stop(i, stopped) })
	if !j.state.undoing {
		fault("joiner %d is interrupted", func(m *model, j *machine) {
			j.state = j.state.after(endRound(nil), result{}).failed(j.hasClaims)
			m.decide(i)
		})
	}
	if slices.ContainsFunc(m.claims, func(c modelClaim) bool { return c.owner == i }) {
		fault("joiner %d is paused until its claims have expired", func(m *model, j *machine) {
			m.dropClaims(i)
			j.hasClaims, j.hasTurn = false, false
		})
		fault("the keys of joiner %d's claims are deleted", func(m *model, _ *machine) { m.dropClaims(i) })
	}
	if j.running != 0 && !j.exited {
		fault("joiner %d's etcd exits", func(_ *model, j *machine) { j.exited = true })
	}
	switch j.next.op {
	case opAddLearner, opRemoveMember, opPromote:
		fault("joiner %d's request times out, and is still on its way", func(m *model, j *machine) {
			m.late = append(m.late, lateRequest{from: i, action: j.next, overtaken: j.next.op == opAddLearner && m.listsPeerURLs(j.cfg.PeerURLs)})
			m.advance(i, timeout)
		})
		fallthrough
	case opRecordIntent, opRecordMemberID, opMarkDropped, opDeleteIntent, opDeleteIntentAndMark, opDeleteMark:
		fault("joiner %d's next reply is lost", func(m *model, j *machine) {
			m.perform(i, j.next)
			m.advance(i, timeout)
		})
		fallthrough
	case opListMembers, opReadIntents, opListMembersAgain, opAcquireClaims, opTakeTurn, opClaimOtherName, opCheckClaimInEtcd:
		fault("joiner %d's next request is lost", func(m *model, _ *machine) { m.advance(i, timeout) })
	default:
	}
}
