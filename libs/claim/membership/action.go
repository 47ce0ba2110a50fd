package membership

// An op is one thing that a joiner can ask of the cluster, of its own etcd or of its disk. A round
// (see [state]) performs each op at most once.
type op int

const (
	opEndRound op = iota // not a request: it ends the round, and action.err is the outcome

	// Reading the current state.
	opReadDisk
	opListMembers
	opReadIntents

	// The claims on the joiner's name and peer addresses, and the turn (see turnHolder).
	opCheckClaims      // ask the local clock whether the claims are still held
	opAcquireClaims    // release what is left of the claims, and acquire them again
	opTakeTurn         // acquire the turn, unless it is held already
	opReleaseTurn      // if the release fails, the round ends with that error
	opReleaseTurnAtEnd // a failure is ignored: the holder keeps trying in the background

	// Adding the learner.
	opPreflight
	opRecordIntent
	opAddLearner
	opRecordMemberID // write the intent again, now with the learner's id

	// Removing a learner.
	opClaimOtherName // claim the name of the joiner that added it; fails if that one is alive
	opReleaseOtherName
	opListMembersAgain
	opMarkDropped
	opRemoveMember
	opDeleteIntent

	// The joiner's own etcd.
	opStopEtcd
	opFindAbsentVoters
	opStartEtcd
	opCheckBoot      // has etcd exited since opStartEtcd?
	opCheckRunning   // has etcd exited before the promotion is confirmed?
	opCheckVoterRuns // has etcd exited since the promotion was confirmed?

	// Promoting the learner.
	opAskOwnPeerURL
	opFindLeader
	opCheckClaimInEtcd // commit an empty transaction under the claim on the name
	opPromote
	opReadRole        // from the member's Raft log, which may lag behind the cluster
	opReadCurrentRole // from the log, once the member has caught up
	opDeleteIntentAndMark
	opReadThroughMember

	// The data directory. Each opNote op writes its stage to the note there.
	opNoteLearner
	opNotePromoting
	opNoteVoter
	opSetDataAside
	opDeleteMark // delete the etcd key that opMarkDropped wrote
)

// An action is an op with its arguments. Each op uses only some of the fields.
type action struct {
	op     op
	member Member
	intent intent
	// underOtherName means that the claim from opClaimOtherName guards the write, instead of
	// the claim on the joiner's own name.
	underOtherName bool
	initialCluster string // for opStartEtcd
	leaderURL      string // for opPromote; if it is empty, any endpoint will do
	err            error  // for opEndRound
}

// endRound ends a round. A nil err means that the join, or its undoing, is complete. After
// errAgain the next round starts at once, and after a temporary error it starts after a pause.
// Any other error fails the join.
func endRound(err error) action { return action{op: opEndRound, err: err} }

// A result is the outcome of an action. Each op sets only some of the fields.
type result struct {
	err error

	// world has the part that was read by opReadDisk, opListMembers, opReadIntents or
	// opListMembersAgain.
	world     world
	held      bool   // opCheckClaims: the claims are held; opTakeTurn: the turn was held already
	exited    error  // why etcd has exited, for opCheckBoot, opCheckRunning and opCheckVoterRuns
	absent    string // opFindAbsentVoters
	leaderURL string // opFindLeader
	timedOut  bool   // opPromote
	role      role   // opReadRole and opReadCurrentRole
}
