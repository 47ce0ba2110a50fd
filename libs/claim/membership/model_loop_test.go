//go:build !race

package membership

import (
	"errors"
	"slices"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
)

// startJoin stands for the beginning of [Join].
func (m *model) startJoin(i int) {
	j := &m.machines[i]
	m.Say("joiner %d starts, as %s at %s", i, j.cfg.Name, j.cfg.PeerURLs[0])
	j.status, j.state, j.running, j.exited = inProgress, newState(*j.cfg, j.disk), j.disk.member, false
	m.overtake(func(r lateRequest) bool { return r.from == i })
	if j.disk.present() && !j.disk.unfinished() {
		m.endJoin(i, nil)
		return
	}
	m.decide(i)
}

func (m *model) overtake(match func(lateRequest) bool) {
	for i, r := range m.late {
		m.late[i].overtaken = r.overtaken || (r.action.op == opAddLearner && match(r))
	}
}

// advance gives a joiner the result of its action.
func (m *model) advance(i int, r result) {
	j := &m.machines[i]
	if r.err != nil {
		m.Say("%v", r.err)
	}
	j.state = j.state.after(j.next, r)
	m.decide(i)
}

// decide runs a joiner up to its next action that needs a step of its own.
func (m *model) decide(i int) {
	j := &m.machines[i]
	for range 100 {
		j.next = decide(j.state)
		if !j.isPrivate(j.next.op) {
			return
		}
		j.state = j.state.after(j.next, m.perform(i, j.next))
		switch err := j.next.err; {
		case j.next.op != opEndRound, isTemporary(err):
		case j.state.undoing:
			m.stop(i, stopped)
			return
		case err == nil, errors.Is(err, ErrRefused):
			m.endJoin(i, err)
			if j.status != inProgress {
				return
			}
			fallthrough
		default:
			m.Say("joiner %d fails: %v", i, err)
			j.state = j.state.failed(j.hasClaims)
		}
	}
	m.Fail("joiner %d spins without making a request", i)
}

// isPrivate reports whether it makes no difference when an op is performed.
func (j *machine) isPrivate(o op) bool {
	switch o {
	case opEndRound, opReadDisk, opCheckClaims, opPreflight, opFindAbsentVoters, opFindLeader, opCheckBoot, opCheckRunning, opCheckVoterRuns:
		return true
	case opListMembers, opReadIntents:
		// With no claims and no data, a joiner goes on to acquire its claims whatever it has read.
		return !j.hasClaims && !j.disk.present() && j.running == 0 && !j.state.undoing && j.state.boot.initialCluster == ""
	case opTakeTurn:
		return j.hasTurn
	case opReleaseTurn, opReleaseTurnAtEnd:
		return !j.hasTurn
	default:
		return false
	}
}

// isTemporary is what repeat asks, but needs no client.
func isTemporary(err error) bool {
	if err == nil || errors.Is(err, errAgain) || errors.Is(err, rpctypes.ErrTimeout) {
		return err != nil
	}
	_, temporary := reasonToWait(noClient, err)
	return temporary
}

// endJoin checks a success or a refusal. A refused join that has yet to undo its add stays in progress.
func (m *model) endJoin(i int, refusal error) {
	j := &m.machines[i]
	self := m.member(j.disk.member)
	if refusal == nil {
		m.Say("joiner %d has joined", i)
		if self == nil || !self.votes {
			m.Fail("joiner %d reports success, but its member was never a voter", i)
		}
		m.stop(i, joined)
		return
	}
	if j.state.claimsHeld && !m.holds(i, "name "+j.cfg.Name) {
		return // It has yet to notice that its claim is gone, so the refusal can be false. It is run again.
	}
	if !m.mayRefuse(i) {
		m.Fail("joiner %d is refused for no good reason: %v", i, refusal)
	}
	j.wasRefused = true
}

// mayRefuse reports whether a join clashes with another machine's voter, or meets one of the limits in doc.go.
func (m *model) mayRefuse(i int) bool {
	cfg := m.machines[i].cfg
	return slices.ContainsFunc(m.members, func(other modelMember) bool {
		clash := other.Name == cfg.Name || slices.Equal(other.PeerURLs, cfg.PeerURLs)
		return clash && (other.tampered || (other.machine != i && !other.removed && !other.Learner))
	})
}

func (m *model) stop(i int, s progress) {
	// The claims of a dead process last a while longer, but that is the same as its dying later.
	m.dropClaims(i)
	j := &m.machines[i]
	if j.wasRefused {
		s = refused
	}
	*j = machine{cfg: j.cfg, disk: j.disk, status: s}
}

func (m *model) isUp(j *machine) bool {
	self := m.member(j.running)
	return self != nil && !j.exited && !self.removed && self.Name != "" && j.disk.present()
}

// boot takes a starting etcd one step on: it writes its log, and then it publishes its name.
func (m *model) boot(i int) {
	j := &m.machines[i]
	switch self := m.member(j.running); {
	case self.removed:
		m.Say("joiner %d's etcd exits, because member %v was removed", i, self.ID)
		j.exited = true
	case !j.disk.present():
		m.Say("joiner %d's etcd writes its log as member %v", i, self.ID)
		j.disk.cluster, j.disk.member = modelCluster, self.ID
	default:
		m.Say("member %v catches up, and publishes its name", self.ID)
		self.Name, self.ran, self.machine = j.cfg.Name, true, i
	}
}

func (m *model) member(id ID) *modelMember {
	if id == 0 {
		return nil
	}
	return &m.members[id-1]
}
