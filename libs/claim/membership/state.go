package membership

import (
	"cmp"
	"errors"
	"fmt"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/etcdflags"
)

// A state is everything that a joiner's decisions depend on. With [decide] and [state.after]
// it is the joiner's pure core: no clock, no goroutine and no I/O. Nothing that a state refers
// to is ever modified, so a copy is independent of the original.
//
// A join is a series of rounds. Each reads the disk and the cluster again, chooses a step, and
// makes that step's requests. Every field except round carries over to the next round. These fields
// hold what the reads cannot show, chiefly that a request got no reply and may still be applied.
type state struct {
	cfg Config // only the name, peer URLs, data directory and endpoints

	claimsHeld      bool // as of the last check
	intentRecorded  bool // the intent to add was written under the current claims
	addMayLand      bool // a request to add failed in a way that does not rule out its success
	boot            boot
	promoteAtLeader bool // send the next promotion to the leader's own client URL
	mayBeVoter      bool // a promotion has been applied, or may yet be
	promoted        ID   // the member that a join is known to have promoted
	undoing         bool // the join has failed, and is removing what it added

	round round
}

// A boot is the joiner's latest attempt to start etcd without data.
type boot struct {
	initialCluster string
	err            error  // why etcd did not start, or exited
	failures       int    // how many attempts with this initialCluster have failed
	absent         string // describes the voters that did not answer just before
}

// A round holds what the joiner has read and done in the current round.
type round struct {
	done uint64 // a bit for each op that has succeeded
	err  error  // if set, the round ends with it

	world   world
	step    step  // chosen from world
	refusal error // why no step could be chosen

	membersNow []Member // from opListMembersAgain
	exited     error    // from opCheckRunning or opCheckVoterRuns
	leaderURL  string
	role       role
}

// newState returns the state of a join that found d on its disk.
func newState(cfg Config, d data) state {
	return state{
		cfg: Config{
			Name: cfg.Name, PeerURLs: cfg.PeerURLs, DataDir: cfg.DataDir,
			Cluster: etcdflags.Config{Endpoints: cfg.Cluster.Endpoints},
		},
		// An earlier run may have sent a promotion.
		mayBeVoter: d.present() && d.note.Stage == promoting,
	}
}

// did reports whether o has succeeded in this round.
func (s state) did(o op) bool { return s.round.done&(1<<o) != 0 }

// after returns the state once action a has had result r.
func (s state) after(a action, r result) state {
	if a.op == opEndRound {
		s.round = round{}
		return s
	}
	s.recordAttempt(a, r)
	if err := s.roundError(a, r); err != nil {
		s.round.err = err
		return s
	}
	s.round.done |= 1 << a.op
	s.recordSuccess(a, r)
	return s
}

// recordAttempt makes the changes to the state that apply whether or not the action succeeded.
func (s *state) recordAttempt(a action, r result) {
	switch a.op {
	case opAcquireClaims, opListMembersAgain:
		// The intent may be deleted: by another joiner while the claims were lost, or by the
		// removal that follows.
		s.intentRecorded = false
	case opAddLearner:
		s.addMayLand = s.addMayLand || (r.err != nil && !hadNoEffect(r.err))
	case opRecordMemberID:
		s.intentRecorded, s.addMayLand, s.boot.initialCluster = false, false, ""
	case opStartEtcd:
		if a.initialCluster != s.boot.initialCluster {
			s.boot.failures = 0
		}
		s.boot.initialCluster, s.boot.err = a.initialCluster, r.err
	case opFindLeader:
		s.promoteAtLeader = false
	case opPromote:
		// A follower forwards a promotion without some or all of the caller's credentials,
		// depending on its version. With authentication on, the request then just times out.
		// etcd's proxy does not forward a promotion at all.
		s.promoteAtLeader = r.timedOut || proxyCannotPromote(r.err) || (a.leaderURL != "" && hadNoEffect(r.err))
		s.mayBeVoter = s.mayBeVoter || !hadNoEffect(r.err)
	case opSetDataAside:
		s.intentRecorded, s.mayBeVoter, s.boot.initialCluster, s.boot.err = false, false, "", nil
	default:
	}
}

// roundError returns the error with which a result ends the round, or nil if the round goes on.
func (s state) roundError(a action, r result) error {
	switch {
	case a.op == opTakeTurn && r.err == nil && !r.held:
		return errAgain // The membership may have changed between the reads and getting the turn.
	case r.err == nil:
		return nil
	case a.op == opReleaseOtherName, a.op == opReleaseTurnAtEnd:
		return nil // The holder keeps trying in the background.
	case a.op == opDeleteMark:
		return nil // A leftover mark costs only a few bytes.
	case a.op == opRemoveMember && errors.Is(r.err, rpctypes.ErrMemberNotFound):
		return nil
	case a.op == opAddLearner && errors.Is(r.err, rpctypes.ErrTooManyLearners):
		if other, ok := find(s.round.world.members, func(m Member) bool { return m.Learner }); ok {
			return waiting(fmt.Sprintf("waiting for %v, a learner that Tenure did not add, to be promoted or removed", other))
		}
	case a.op == opClaimOtherName && errors.As(r.err, new(*claim.HeldError)):
		return waiting("waiting for " + a.intent.Name + " to finish joining")
	case a.op == opStartEtcd:
		return waiting("trying again after: " + r.err.Error())
	case a.op == opPromote && proxyCannotPromote(r.err):
		return waiting("etcd grpc-proxy cannot promote, so asking the leader at its own client URL")
	case a.op == opReadThroughMember:
		return waiting("waiting for the promoted member to serve: " + r.err.Error())
	}
	return r.err
}

// recordSuccess stores what an action has read or achieved.
func (s *state) recordSuccess(a action, r result) {
	w := &s.round.world
	switch a.op {
	case opReadDisk:
		w.data = r.world.data
	case opListMembers:
		w.cluster, w.members = r.world.cluster, r.world.members
		// If the note's member has a name by now, the etcd that this run started has come up since
		// the disk was read. Treat its data as present.
		if m, _ := byID(w.members, w.data.note.Member); !w.data.present() && s.boot.initialCluster != "" && m.Name != "" {
			w.data.cluster, w.data.member = w.cluster, m.ID
		}
	case opReadIntents:
		w.intents, w.dropped = r.world.intents, r.world.dropped
	case opCheckClaims:
		s.claimsHeld = r.held
		s.round.step, s.round.refusal = chooseStep(s.cfg, *w)
		if next := s.round.step; s.claimsHeld && next.kind == stepFinish && !next.member.Learner {
			s.mayBeVoter = true
		}
	case opRecordIntent:
		s.intentRecorded = true
	case opListMembersAgain:
		s.round.membersNow = r.world.members
	case opFindAbsentVoters:
		s.boot.absent = r.absent
	case opCheckBoot:
		if s.boot.err = cmp.Or(s.boot.err, r.exited); s.boot.err != nil {
			s.boot.failures++
		}
	case opCheckRunning, opCheckVoterRuns:
		s.round.exited = r.exited
	case opFindLeader:
		s.round.leaderURL = r.leaderURL
	case opPromote:
		s.promoted = a.member.ID
	case opReadRole, opReadCurrentRole:
		if s.round.role = r.role; judgePromotion(a.member, w.data.note, r.role) == nil {
			s.promoted = a.member.ID
		}
	default:
	}
}

// failed returns the state of a join that has given up. Its further rounds undo its add.
func (s state) failed(claimsHeld bool) state {
	s.undoing, s.claimsHeld = true, claimsHeld
	return s
}

// outcome returns what [Join] reports for a join that ended with err.
func (s state) outcome(err error) error {
	if err != nil && s.mayBeVoter && (!errors.Is(err, ErrRefused) || errors.Is(err, ErrProxy)) {
		return fmt.Errorf("%w: %w", err, ErrUnconfirmed)
	}
	return err
}
