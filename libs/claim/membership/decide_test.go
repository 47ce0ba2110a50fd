package membership

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/tenure/tenure/libs/claim"
)

// afterReading returns the state of a joiner that has begun a round, read w, and holds its claims.
func afterReading(s state, w world) state {
	for _, o := range []op{opReadDisk, opListMembers, opReadIntents, opCheckClaims} {
		s = s.after(action{op: o}, result{world: w, held: true})
	}
	return s
}

// A script is one round: what the joiner finds, and what it must then do.
type script struct {
	world world
	// results overrides the default, which is success with the claims and the turn held.
	results map[op]result
	// giveUp makes the join fail before this round, which then undoes the add.
	giveUp bool

	want []op   // leaves out the reads that begin a round, and the release of the turn that ends it
	end  string // part of the round's error; empty for nil
}

// play runs one round of the core, and returns the new state and every action.
func (sc script) play(t *testing.T, s state) (state, []action, error) {
	t.Helper()
	if sc.giveUp {
		s = s.failed(true)
	}
	var actions []action
	for range 64 {
		next := decide(s)
		r, ok := sc.results[next.op]
		if !ok {
			r = result{world: sc.world, held: true}
		}
		if s = s.after(next, r); next.op == opEndRound {
			return s, actions, next.err
		}
		actions = append(actions, next)
	}
	t.Fatalf("the round does not end: %v", opsOf(actions))
	return s, nil, nil
}

func opsOf(actions []action) (ops []op) {
	for _, a := range actions {
		ops = append(ops, a.op)
	}
	return ops
}

var (
	myURLs, otherURLs = []string{"http://me:2380"}, []string{"http://other:2380"}

	founder = Member{ID: 1, Name: "founder", PeerURLs: []string{"http://founder:2380"}}

	// The worlds that a join passes through, in order.
	notAdded         = world{members: []Member{founder}}
	justAdded        = joining("", true, 0, data{})
	learnerUnstarted = joining("", true, 2, data{note: note{noteVersion, 2, learner}})
	learnerRuns      = joining("me", true, 2, data{member: 2, note: note{noteVersion, 2, learner}})
	promotionSent    = joining("me", true, 2, data{member: 2, note: note{noteVersion, 2, promoting}})
	listedAsVoter    = joining("me", false, 2, data{member: 2, note: note{noteVersion, 2, promoting}})

	intentOnly    = world{members: []Member{founder}, intents: justAdded.intents}
	othersLearner = world{
		members: []Member{founder, {ID: 3, PeerURLs: otherURLs, Learner: true}},
		intents: []intent{{Name: "other", PeerURLs: otherURLs, Member: 3}},
	}
)

// joining returns a world that has the joiner's member, with id 2, and its intent.
func joining(name string, isLearner bool, recorded ID, d data) world {
	return world{
		members: []Member{founder, {ID: 2, Name: name, PeerURLs: myURLs, Learner: isLearner}},
		intents: []intent{{Name: "me", PeerURLs: myURLs, Member: recorded}},
		data:    d,
	}
}

func freshState() state { return newState(Config{Name: "me", PeerURLs: myURLs}, data{}) }

func TestJoinerMakesTheseRequests(t *testing.T) {
	var (
		again   = errAgain.Error()
		noReply = context.DeadlineExceeded
		crashed = errors.New("exit status 1")

		add      = []op{opPreflight, opTakeTurn, opRecordIntent, opAddLearner}
		start    = []op{opStopEtcd, opFindAbsentVoters, opStartEtcd}
		restart  = append([]op{opCheckBoot}, start...)
		promote  = []op{opCheckRunning, opAskOwnPeerURL, opTakeTurn, opNotePromoting, opCheckClaimInEtcd, opPromote}
		atLeader = []op{opCheckRunning, opAskOwnPeerURL, opTakeTurn, opFindLeader, opCheckClaimInEtcd, opPromote}
		remove   = []op{opTakeTurn, opListMembersAgain, opMarkDropped, opRemoveMember, opDeleteIntent}
		readLog  = []op{opReleaseTurn, opReadRole, opCheckRunning, opReadCurrentRole}
		finish   = []op{opDeleteIntentAndMark, opCheckVoterRuns, opReadThroughMember, opNoteVoter}
	)
	fails := func(o op, err error) map[op]result { return map[op]result{o: {err: err}} }
	asOther := func(ops ...op) []op { return slices.Concat([]op{opClaimOtherName}, ops, []op{opReleaseOtherName}) }
	claimsLost := map[op]result{opCheckClaims: {}}
	addRefused := script{world: notAdded, results: fails(opAddLearner, rpctypes.ErrUnhealthy), want: add, end: "unhealthy"}
	promotionLost := script{world: learnerRuns, results: map[op]result{opPromote: {err: noReply, timedOut: true}}, want: promote, end: "deadline"}
	bootCrashed := script{world: learnerUnstarted, results: map[op]result{opCheckBoot: {exited: crashed}}, want: restart, end: again}
	grown := learnerUnstarted
	grown.members = append(slices.Clone(grown.members), Member{ID: 4, Name: "fourth", PeerURLs: otherURLs})

	for name, rounds := range map[string][]script{
		"a whole join": {
			{world: notAdded, results: claimsLost, want: []op{opAcquireClaims}, end: again},
			{world: notAdded, results: map[op]result{opTakeTurn: {}}, want: add[:2], end: again},
			{world: notAdded, want: add, end: again},
			{world: justAdded, want: []op{opNoteLearner, opRecordMemberID}, end: again},
			{world: learnerUnstarted, want: start, end: again},
			{world: learnerUnstarted, want: []op{opCheckBoot}, end: "waiting for etcd to start"},
			{world: learnerRuns, want: promote, end: again},
			{world: listedAsVoter, want: slices.Insert(slices.Clone(finish), 1, opReleaseTurn)},
		},
		"a taken name is refused only under the claims": {
			{world: world{members: listedAsVoter.members}, results: claimsLost, want: []op{opAcquireClaims}, end: again},
			{world: world{members: listedAsVoter.members}, end: "the name me belongs to"},
		},
		"foreign data is refused without a write": {
			{world: world{data: data{cluster: 9, member: 2}}, results: claimsLost, end: "belongs to cluster 9"},
		},
		"the intent is written once, and again after the claims were lost": {
			addRefused,
			{world: intentOnly, want: []op{opTakeTurn, opAddLearner}, end: again},
			{world: intentOnly, results: claimsLost, want: []op{opAcquireClaims}, end: again},
			{world: notAdded, want: add, end: again},
		},
		"no add without a recorded intent": {
			{world: notAdded, results: fails(opRecordIntent, noReply), want: add[:3], end: "deadline"},
			{world: notAdded, want: add, end: again},
		},
		"a learner that was added by hand is named": {
			{world: world{members: othersLearner.members}, results: fails(opAddLearner, rpctypes.ErrTooManyLearners), want: add, end: "unstarted member 3"},
		},

		"a dead joiner's learner is removed": {
			{world: othersLearner, want: asOther(remove...), end: again},
		},
		"a live joiner's learner is waited for": {
			{world: othersLearner, results: fails(opClaimOtherName, &claim.HeldError{}), want: []op{opClaimOtherName}, end: "waiting for other"},
		},
		"a learner that has just been promoted stays": {{
			world: othersLearner, results: map[op]result{opListMembersAgain: {world: world{members: []Member{{ID: 3}}}}},
			want: asOther(remove[:2]...), end: again,
		}},
		"a learner that is gone leaves only its intent to delete": {{
			world: othersLearner, results: map[op]result{opListMembersAgain: {world: notAdded}},
			want: asOther(opTakeTurn, opListMembersAgain, opDeleteIntent), end: again,
		}},
		"no removal once the claim is lost": {
			{world: othersLearner, results: fails(opMarkDropped, claim.ErrRevoked), want: asOther(remove[:3]...), end: "no longer held"},
		},
		"a removal that finds no member has succeeded": {
			{world: othersLearner, results: fails(opRemoveMember, rpctypes.ErrMemberNotFound), want: asOther(remove...), end: again},
		},

		"etcd is started three times": {
			{world: learnerUnstarted, want: start, end: again},
			bootCrashed,
			bootCrashed,
			{world: learnerUnstarted, results: bootCrashed.results, want: []op{opCheckBoot}, end: "etcd did not start: exit status 1"},
		},
		"a new member list resets the count of starts": {
			{world: learnerUnstarted, want: start, end: again},
			bootCrashed,
			bootCrashed,
			{world: grown, want: start, end: again},
			{world: grown, results: bootCrashed.results, want: restart, end: again},
		},
		"etcd comes up just after the disk was read": {
			{world: learnerUnstarted, want: start, end: again},
			{world: joining("me", true, 2, learnerUnstarted.data), want: promote, end: again},
		},
		"a learner that ran, but not on this disk, is removed": {
			{world: joining("me", true, 2, learnerUnstarted.data), want: remove, end: again},
		},
		"a removed learner starts over, and may be undone again": {
			promotionLost,
			{
				world: world{members: notAdded.members, data: promotionSent.data, dropped: true}, results: fails(opDeleteMark, noReply),
				want: []op{opStopEtcd, opSetDataAside, opDeleteMark}, end: again,
			},
			{world: justAdded, giveUp: true, want: remove},
		},

		"a learner that has exited is not promoted": {
			{world: learnerRuns, results: map[op]result{opCheckRunning: {exited: crashed}}, want: promote[:1], end: "stopped before it was promoted"},
		},
		"no promotion once the claim is lost": {
			{world: learnerRuns, results: fails(opCheckClaimInEtcd, claim.ErrRevoked), want: promote[:5], end: "no longer held"},
		},
		"a promotion that timed out is next sent to the leader": {
			promotionLost,
			{world: promotionSent, want: atLeader, end: again},
		},
		"a promotion whose reply was lost is confirmed by the log, once": {
			promotionLost,
			{
				world: listedAsVoter, results: map[op]result{opReadRole: {role: roleVoter}, opReadThroughMember: {err: noReply}},
				want: slices.Concat(readLog[:2], finish[:3]), end: "waiting for the promoted member",
			},
			{world: listedAsVoter, want: slices.Insert(slices.Clone(finish), 1, opReleaseTurn)},
		},
		"a log that is behind is read again": {{
			world: listedAsVoter, results: map[op]result{opReadRole: {role: roleLearner}, opReadCurrentRole: {role: roleVoter}},
			want: slices.Concat(readLog, finish),
		}},
		"a listed voter that is a learner in Raft is refused": {{
			world: listedAsVoter, results: map[op]result{opReadCurrentRole: {role: roleLearner}},
			want: slices.Concat(readLog, []op{opNoteLearner}), end: "does not vote",
		}},
		"a promotion by hand is refused, and not undone": {
			{world: joining("me", false, 2, learnerRuns.data), results: map[op]result{opReadRole: {role: roleVoter}}, want: readLog[:2], end: "no join promoted it"},
			{world: learnerRuns, giveUp: true},
		},

		"undo removes the learner after a refused promotion": {
			{world: learnerRuns, results: fails(opPromote, rpctypes.ErrMemberLearnerNotReady), want: promote, end: "in sync"},
			{world: promotionSent, giveUp: true, want: remove},
		},
		"undo keeps the learner after a promotion with no reply": {
			promotionLost,
			{world: promotionSent, giveUp: true},
		},
		"undo deletes the intent after a refused add": {
			addRefused,
			{world: intentOnly, giveUp: true, want: []op{opDeleteIntent}},
		},
		"undo keeps the intent after an add with no reply": {
			{world: notAdded, results: fails(opAddLearner, noReply), want: add, end: "deadline"},
			{world: intentOnly, results: addRefused.results, want: []op{opTakeTurn, opAddLearner}, end: "unhealthy"},
			{world: intentOnly, giveUp: true},
		},
		"undo keeps the intent of an unconfirmed voter": {{world: listedAsVoter, giveUp: true}},
		"undo leaves another joiner's learner":          {{world: othersLearner, giveUp: true}},
	} {
		t.Run(name, func(t *testing.T) {
			s := freshState()
			for i, sc := range rounds {
				next, actions, err := sc.play(t, s)
				s = next
				if releases := slices.Contains(opsOf(actions), opReleaseTurnAtEnd); releases != (!sc.giveUp && sc.end != again) {
					t.Errorf("round %d ended with %v; it released the turn: %v", i, err, releases)
				}
				got := slices.DeleteFunc(opsOf(actions), func(o op) bool { return o <= opCheckClaims || o == opReleaseTurnAtEnd })
				if !slices.Equal(got, sc.want) || (err == nil) != (sc.end == "") || !strings.Contains(fmt.Sprint(err), sc.end) {
					t.Fatalf("round %d did ops %v and ended with %v; want %v and %q", i, got, err, sc.want, sc.end)
				}
			}
		})
	}
}

func TestRemovalIsGuardedByTheNameOfTheLearnersJoiner(t *testing.T) {
	for _, sc := range []script{{world: othersLearner}, {world: learnerRuns, giveUp: true}} {
		_, actions, _ := sc.play(t, freshState())
		for _, o := range []op{opMarkDropped, opDeleteIntent} {
			if a := actions[slices.Index(opsOf(actions), o)]; a.underOtherName != (a.intent.Name == "other") {
				t.Errorf("the wrong claim guards %+v", a)
			}
		}
	}
}

func TestJoinerWithoutItsClaimsUndoesNothing(t *testing.T) {
	if _, actions, err := (script{world: learnerRuns}).play(t, freshState().failed(false)); len(actions) > 0 || err != nil {
		t.Errorf("it did ops %v and ended with %v", opsOf(actions), err)
	}
}

func TestFailedJoinSaysWhenTheMemberMayBeAVoter(t *testing.T) {
	for name, tc := range map[string]struct {
		disk data
		err  error
		want bool
	}{
		"no promotion was sent":            {learnerRuns.data, context.Canceled, false},
		"an earlier run may have sent one": {promotionSent.data, context.Canceled, true},
		"the join succeeded":               {promotionSent.data, nil, false},
		"the data was refused":             {promotionSent.data, refuse("removed"), false},
		"a proxy hid the members":          {promotionSent.data, ErrProxy, true},
	} {
		err := newState(Config{}, tc.disk).outcome(tc.err)
		if errors.Is(err, ErrUnconfirmed) != tc.want || !errors.Is(err, tc.err) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
