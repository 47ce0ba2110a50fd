//go:build !race

package membership

import (
	"errors"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

var (
	noClient     = new(store.Store)
	errExited    = errors.New("etcd has exited")
	errNoAnswer  = waiting("the member does not answer")
	errOtherLive = errors.New("the name or a peer address belongs to another joiner")
)

var opNames = map[op]string{
	opListMembers: "lists the members", opReadIntents: "reads the intents", opListMembersAgain: "lists the members again",
	opAcquireClaims: "claims its name and peer URL", opTakeTurn: "asks for the turn",
	opReleaseTurn: "releases the turn", opReleaseTurnAtEnd: "releases the turn",
	opRecordIntent: "records its intent", opAddLearner: "asks to add its learner", opRecordMemberID: "records its member id",
	opClaimOtherName: "claims the other joiner's name", opReleaseOtherName: "releases the other joiner's name",
	opMarkDropped: "marks the learner as dropped", opRemoveMember: "asks to remove the learner", opDeleteIntent: "deletes the intent",
	opStopEtcd: "stops its etcd", opStartEtcd: "starts its etcd", opAskOwnPeerURL: "checks that its etcd answers",
	opCheckClaimInEtcd: "checks its claim in etcd", opPromote: "asks for its promotion",
	opReadRole: "reads its Raft log", opReadCurrentRole: "reads its Raft log again", opReadThroughMember: "reads through its member",
	opDeleteIntentAndMark: "deletes its intent and its mark", opSetDataAside: "sets its data aside", opDeleteMark: "deletes its mark",
	opNoteLearner: "notes that it is a learner", opNotePromoting: "notes that it is promoting", opNoteVoter: "notes that it is a voter",
}

// perform stands for [joiner.perform].
func (m *model) perform(i int, a action) (r result) {
	j, id := &m.machines[i], a.member.ID
	if !j.isPrivate(a.op) {
		m.Say("joiner %d %s", i, opNames[a.op])
	}
	switch a.op {
	case opEndRound, opPreflight, opFindAbsentVoters:
	case opFindLeader:
		r.leaderURL = "leader"
	case opReadDisk:
		r.world.data = j.disk
	case opListMembers, opListMembersAgain:
		r.world.cluster = modelCluster
		for _, member := range m.members {
			if !member.removed {
				r.world.members = append(r.world.members, member.Member)
			}
		}
	case opReadIntents:
		r.world.intents, r.world.dropped = slices.Clone(m.intents), slices.Contains(m.dropped, j.state.round.world.data.member)

	case opCheckClaims:
		r.held = j.hasClaims
	case opAcquireClaims:
		m.release(i, "name "+j.cfg.Name)
		m.release(i, j.cfg.PeerURLs[0])
		if j.hasClaims = m.acquire(i, "name "+j.cfg.Name) && m.acquire(i, j.cfg.PeerURLs[0]); !j.hasClaims {
			r.err = errOtherLive
		}
	case opTakeTurn:
		r.held = j.hasTurn
		if j.hasTurn = j.hasTurn || m.acquire(i, "turn"); !j.hasTurn {
			r.err = waiting("it is another joiner's turn")
		}
	case opReleaseTurn, opReleaseTurnAtEnd:
		m.release(i, "turn")
		j.hasTurn = false
	case opClaimOtherName:
		if j.otherName = "name " + a.intent.Name; !m.acquire(i, j.otherName) {
			j.otherName, r.err = "", &claim.HeldError{}
		}
	case opReleaseOtherName:
		m.release(i, j.otherName)
		j.otherName = ""

	case opRecordIntent, opRecordMemberID, opMarkDropped, opDeleteIntent, opDeleteIntentAndMark, opDeleteMark, opCheckClaimInEtcd:
		r.err = m.write(i, a)
	case opAddLearner, opRemoveMember, opPromote:
		r.err = m.change(i, a, false)

	case opStopEtcd:
		j.running, j.exited = 0, false
	case opStartEtcd:
		if self := m.member(id); !slices.Equal(self.PeerURLs, j.cfg.PeerURLs) || (self.ran && !self.removed && !j.disk.present()) {
			m.Fail("joiner %d starts etcd as member %v, which is not its own or has run before", i, id)
		}
		j.running, j.exited = id, false
	case opCheckBoot, opCheckRunning, opCheckVoterRuns:
		if j.exited {
			r.exited = errExited
		}
	case opAskOwnPeerURL, opReadThroughMember, opReadCurrentRole:
		if !m.isUp(j) {
			r.err = errNoAnswer
		} else if r.role = roleLearner; m.member(j.running).votes {
			r.role = roleVoter
		}
	case opReadRole:
		r.role = roleLearner // The log is as far behind as it can be.

	case opNoteLearner:
		j.disk.note = note{noteVersion, id, learner}
	case opNotePromoting:
		j.disk.note = note{noteVersion, id, promoting}
	case opNoteVoter:
		j.disk.note = note{noteVersion, id, voter}
	case opSetDataAside:
		if self := m.member(j.disk.member); !self.removed || (self.votes && !self.tampered) {
			m.Fail("joiner %d sets aside the data of member %v, which is not a removed learner", i, self.ID)
		}
		j.disk.cluster, j.disk.member = 0, 0
	}
	return r
}

func (m *model) holds(i int, key string) bool { return slices.Contains(m.claims, modelClaim{key, i}) }

func (m *model) acquire(i int, key string) bool {
	at, taken := slices.BinarySearchFunc(m.claims, key, func(c modelClaim, key string) int { return strings.Compare(c.key, key) })
	if !taken {
		m.claims = slices.Insert(m.claims, at, modelClaim{key, i})
	}
	return !taken
}

func (m *model) release(i int, key string) {
	m.claims = slices.DeleteFunc(m.claims, func(c modelClaim) bool { return c == modelClaim{key, i} })
}

func (m *model) dropClaims(i int) {
	m.claims = slices.DeleteFunc(m.claims, func(c modelClaim) bool { return c.owner == i })
}

// guarded reports whether etcd has the claim that an action is made under.
func (m *model) guarded(i int, a action) bool {
	if a.underOtherName {
		return m.holds(i, "name "+a.intent.Name)
	}
	return m.holds(i, "name "+m.machines[i].cfg.Name)
}

// write is a transaction under a claim.
func (m *model) write(i int, a action) error {
	j := &m.machines[i]
	if !m.guarded(i, a) {
		j.hasClaims = j.hasClaims && a.underOtherName
		return claim.ErrRevoked
	}
	deleteIntent := func(name string) {
		m.intents = slices.DeleteFunc(m.intents, func(in intent) bool { return in.Name == name })
	}
	deleteMark := func() { m.dropped = slices.DeleteFunc(m.dropped, func(id ID) bool { return id == a.member.ID }) }
	switch a.op {
	case opRecordIntent, opRecordMemberID:
		m.overtake(func(r lateRequest) bool { return r.from != i && r.action.intent.Name == a.intent.Name })
		deleteIntent(a.intent.Name)
		m.intents = append(m.intents, a.intent)
		slices.SortFunc(m.intents, func(a, b intent) int { return strings.Compare(a.Name, b.Name) })
	case opMarkDropped:
		deleteMark()
		m.dropped = append(m.dropped, a.member.ID)
	case opDeleteIntent:
		deleteIntent(a.intent.Name)
	case opDeleteIntentAndMark:
		deleteIntent(j.cfg.Name)
		deleteMark()
	case opDeleteMark:
		deleteMark()
	default:
	}
	return nil
}

// change is a change of membership, which etcd cannot make conditional on a claim. The cluster allows one learner.
func (m *model) change(i int, a action, late bool) error {
	unguarded := late || !m.guarded(i, a)
	switch target := m.member(a.member.ID); {
	case a.op == opAddLearner && m.listsPeerURLs(a.intent.PeerURLs):
		return rpctypes.ErrPeerURLExist
	case a.op == opAddLearner && m.lists(func(other modelMember) bool { return other.Learner }):
		return rpctypes.ErrTooManyLearners
	case a.op == opAddLearner:
		id := ID(len(m.members) + 1)
		m.Say("etcd adds learner %v for joiner %d", id, i)
		m.members = append(m.members, modelMember{Member: Member{ID: id, PeerURLs: a.intent.PeerURLs, Learner: true}, machine: i, tampered: unguarded})
		m.overtake(func(r lateRequest) bool { return slices.Equal(r.action.intent.PeerURLs, a.intent.PeerURLs) })
	case target.removed:
		return rpctypes.ErrMemberNotFound
	case a.op == opRemoveMember:
		m.Say("etcd removes member %v", target.ID)
		target.removed, target.tampered = true, target.tampered || unguarded
		m.checkRemoval(i, target)
	case !target.Learner:
		return rpctypes.ErrMemberNotLearner
	case !target.ran:
		return rpctypes.ErrMemberLearnerNotReady
	default:
		m.Say("etcd promotes member %v", target.ID)
		if m.lists(func(other modelMember) bool { return !other.Learner && other.Name == target.Name && !other.tampered }) && !unguarded {
			m.Fail("two voters are named %s", target.Name)
		}
		target.Learner, target.votes, target.tampered = false, true, target.tampered || unguarded
	}
	return nil
}

func (m *model) lists(match func(modelMember) bool) bool {
	return slices.ContainsFunc(m.members, func(member modelMember) bool { return !member.removed && match(member) })
}

func (m *model) listsPeerURLs(urls []string) bool {
	return m.lists(func(member modelMember) bool { return slices.Equal(member.PeerURLs, urls) })
}

func (m *model) checkRemoval(i int, target *modelMember) {
	switch owner := target.machine; {
	case target.tampered:
	case !target.Learner:
		m.Fail("joiner %d removes member %v, which is a voter", i, target.ID)
	case owner != i && m.holds(owner, "name "+m.machines[owner].cfg.Name):
		m.Fail("joiner %d removes the learner of joiner %d, which holds its claims", i, owner)
	}
}
