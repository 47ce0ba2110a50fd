package membership

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// maxBoots is how often the first start of etcd is tried with one member list. A retry helps if
// a peer had not yet applied the add, but not if, say, a port is in use.
const maxBoots = 3

// decide returns the joiner's next action. The caller performs it, and passes the result to
// [state.after].
//
// Each step below is a checklist, in order: the first case that applies is the next action.
func decide(s state) action {
	var next action
	switch {
	case s.round.err != nil:
		next = endRound(s.round.err)
	case s.undoing:
		next = s.undo()
	default:
		next = s.join()
	}

	switch {
	case next.op != opEndRound:
		return next
	case s.did(opClaimOtherName) && !s.did(opReleaseOtherName):
		return action{op: opReleaseOtherName}
	case !s.undoing && !errors.Is(next.err, errAgain) && !s.did(opReleaseTurnAtEnd):
		// Release the turn before waiting: the joiner may be waiting for another process's
		// membership change, which needs the turn.
		return action{op: opReleaseTurnAtEnd}
	default:
		return next
	}
}

func (s state) join() action {
	switch {
	case !s.did(opReadDisk):
		return action{op: opReadDisk}
	case !s.did(opListMembers):
		return action{op: opListMembers}
	case !s.did(opReadIntents): // After the members: an intent is written before its learner is added.
		return action{op: opReadIntents}
	case !s.did(opCheckClaims):
		return action{op: opCheckClaims}
	case s.did(opAcquireClaims):
		return endRound(errAgain)
	case s.round.refusal != nil && (s.claimsHeld || s.round.world.data.present()):
		// A refusal is final only while the claims are held. Otherwise another joiner with this
		// name may remove its learner between the reads of the members and of the intents, and so
		// cause a false refusal. The exception is a refusal of the data on disk: it is final
		// without the claims, and must write nothing to the cluster.
		return endRound(s.round.refusal)
	case !s.claimsHeld:
		return action{op: opAcquireClaims}
	}

	switch next := s.round.step; next.kind {
	case stepAdd:
		return s.add()
	case stepRemove:
		if next.intent.Name != s.cfg.Name && !s.did(opClaimOtherName) {
			return action{op: opClaimOtherName, intent: next.intent}
		}
		return s.removeLearner(next.member, next.intent, errAgain)
	case stepBoot:
		return s.firstBoot(next.member, next.intent)
	case stepPromote:
		return s.promote(next.member)
	case stepStartOver:
		return s.startOver()
	default:
		return s.finish(next.member)
	}
}

func (s state) add() action {
	own := intent{Name: s.cfg.Name, PeerURLs: s.cfg.PeerURLs}
	switch {
	case !s.intentRecorded && !s.did(opPreflight):
		return action{op: opPreflight}
	case !s.did(opTakeTurn):
		return action{op: opTakeTurn}
	case !s.intentRecorded:
		return action{op: opRecordIntent, intent: own}
	case !s.did(opAddLearner):
		return action{op: opAddLearner, intent: own}
	default:
		return endRound(errAgain)
	}
}

// removeLearner removes the learner m, unless it has become a voter, and then ends the round with
// outcome. m was added for the given intent, and the joiner must hold the claim on that intent's
// name.
func (s state) removeLearner(m Member, in intent, outcome error) action {
	do := func(o op) action {
		return action{op: o, member: m, intent: in, underOtherName: s.did(opClaimOtherName)}
	}
	switch now, listed := byID(s.round.membersNow, m.ID); {
	case !s.did(opTakeTurn):
		return action{op: opTakeTurn}
	case !s.did(opListMembersAgain):
		return do(opListMembersAgain)
	case listed && !now.Learner:
		return endRound(outcome)
	case listed && !s.did(opMarkDropped):
		// MemberRemove cannot be conditional on the claim, so make a guarded write just before it.
		return do(opMarkDropped)
	case listed && !s.did(opRemoveMember):
		return do(opRemoveMember)
	case !s.did(opDeleteIntent):
		return do(opDeleteIntent)
	default:
		return endRound(outcome)
	}
}

// firstBoot starts the learner's etcd. The join stays in this step until etcd has written its log,
// which shows that etcd has accepted its --initial-cluster.
func (s state) firstBoot(self Member, in intent) action {
	if in.Member == 0 {
		in.Member = self.ID
		switch {
		case !s.did(opNoteLearner):
			// Write the note first. If the joiner crashed with the id in its intent but no note on
			// disk, its next run could not tell that this learner has never run.
			return action{op: opNoteLearner, member: self}
		case !s.did(opRecordMemberID):
			return action{op: opRecordMemberID, intent: in}
		default:
			return endRound(errAgain)
		}
	}

	initialCluster, err := InitialCluster(s.round.world.members, self.ID, s.cfg.Name)
	switch tried := initialCluster == s.boot.initialCluster; {
	case err != nil:
		return endRound(err)
	case s.did(opStartEtcd):
		return endRound(errAgain)
	case tried && !s.did(opCheckBoot):
		return action{op: opCheckBoot}
	case tried && s.boot.err == nil:
		return endRound(waiting("waiting for etcd to start" + s.boot.absent))
	case tried && s.boot.failures == maxBoots:
		return endRound(fmt.Errorf("etcd did not start: %s", s.boot.err.Error()))
	case !s.did(opStopEtcd):
		return action{op: opStopEtcd}
	case !s.did(opFindAbsentVoters):
		// etcd may accept an add while a voter is frozen. The new member then waits for that
		// voter as it starts, so the log should name it.
		return action{op: opFindAbsentVoters}
	default:
		return action{op: opStartEtcd, member: self, initialCluster: initialCluster}
	}
}

func (s state) promote(self Member) action {
	switch stopped := cmp.Or(s.boot.err, s.round.exited); {
	case s.did(opPromote):
		return endRound(errAgain)
	case !s.did(opCheckRunning):
		return action{op: opCheckRunning}
	case stopped != nil:
		// firstBoot does not retry a start that failed after etcd had written its log.
		return endRound(fmt.Errorf("etcd stopped before it was promoted: %s", stopped.Error()))
	case self.Name == "":
		return endRound(waiting("waiting for etcd to start"))
	case !s.did(opAskOwnPeerURL):
		// Check that the learner still runs: etcd would promote one that caught up and then died.
		return action{op: opAskOwnPeerURL}
	case !s.did(opTakeTurn):
		return action{op: opTakeTurn}
	case s.round.world.data.note != note{noteVersion, self.ID, promoting} && !s.did(opNotePromoting):
		return action{op: opNotePromoting, member: self}
	case s.promoteAtLeader:
		return action{op: opFindLeader}
	case !s.did(opCheckClaimInEtcd):
		// MemberPromote cannot be conditional on the claim, so check the claim in a transaction
		// just before it.
		return action{op: opCheckClaimInEtcd}
	default:
		return action{op: opPromote, member: self, leaderURL: s.round.leaderURL}
	}
}

// confirmPromotion reads the Raft log of a member that is listed as a voter, although etcd has not
// confirmed a promotion to this run of the join. If the log shows a join's promotion, [state.after]
// sets s.promoted, and finish goes on.
func (s state) confirmPromotion(self Member) action {
	switch r := s.round.role; {
	case !s.did(opReleaseTurn):
		return action{op: opReleaseTurn}
	case !s.did(opReadRole):
		return action{op: opReadRole, member: self}
	case r != roleVoter && !s.did(opCheckRunning):
		return action{op: opCheckRunning}
	case s.round.exited != nil:
		return endRound(fmt.Errorf("etcd stopped before its promotion was confirmed: %s", s.round.exited.Error()))
	case r != roleVoter && !s.did(opReadCurrentRole):
		return action{op: opReadCurrentRole, member: self}
	case r == roleLearner && !s.did(opNoteLearner):
		// Record that the member is still a learner. Once someone has removed it, the next join may
		// then set its data aside and start over.
		return action{op: opNoteLearner, member: self}
	default:
		return endRound(judgePromotion(self, s.round.world.data.note, r))
	}
}

func (s state) finish(self Member) action {
	switch {
	case self.Learner:
		return endRound(refuse("%s belongs to %v, a learner that this join did not add: promote or remove it by hand", s.cfg.DataDir, self))
	case s.promoted != self.ID:
		return s.confirmPromotion(self)
	case s.round.world.data.note.Stage != promoting && !s.did(opNotePromoting):
		// The note on disk is from an earlier learner in this directory.
		return action{op: opNotePromoting, member: self}
	case !s.did(opDeleteIntentAndMark):
		// Delete the "dropped" mark too. A removal may have written the mark and then never been
		// applied, and the mark would make this voter's data look abandoned.
		return action{op: opDeleteIntentAndMark, member: self}
	case !s.did(opReleaseTurn):
		return action{op: opReleaseTurn}
	case !s.did(opCheckVoterRuns):
		return action{op: opCheckVoterRuns}
	case s.round.exited != nil:
		return endRound(fmt.Errorf("etcd stopped after it was promoted: %s", s.round.exited.Error()))
	case !s.did(opReadThroughMember):
		return action{op: opReadThroughMember, member: self}
	case !s.did(opNoteVoter):
		// This comes last, because a later join that finds the voter stage in the note only starts
		// etcd, and skips all the steps above.
		return action{op: opNoteVoter, member: self}
	default:
		return endRound(nil)
	}
}

func (s state) startOver() action {
	removed := Member{ID: s.round.world.data.member}
	switch {
	case !s.did(opStopEtcd):
		return action{op: opStopEtcd}
	case !s.did(opSetDataAside):
		return action{op: opSetDataAside, member: removed}
	case !s.did(opDeleteMark):
		return action{op: opDeleteMark, member: removed}
	default:
		return endRound(errAgain)
	}
}

// undo removes the learner and the intent of a join that has failed, as far as that is safe.
func (s state) undo() action {
	w := s.round.world
	i := slices.IndexFunc(w.intents, func(in intent) bool { return in.Name == s.cfg.Name })
	switch {
	case !s.claimsHeld, s.mayBeVoter:
		return endRound(nil)
	case !s.did(opListMembers):
		return action{op: opListMembers}
	case !s.did(opReadIntents):
		return action{op: opReadIntents}
	case i < 0:
		return endRound(nil)
	}

	own := w.intents[i]
	switch self, added := find(w.members, own.ownsLearner); {
	case added:
		return s.removeLearner(self, own, nil)
	case slices.ContainsFunc(w.members, own.unconfirmed):
		return endRound(nil) // Keep the intent: it shows that this listed voter may not really vote.
	case s.addMayLand:
		return endRound(nil) // Keep the intent: if the add lands, the next join removes the learner.
	case !s.did(opDeleteIntent):
		return action{op: opDeleteIntent, intent: own}
	default:
		return endRound(nil)
	}
}
