package placement

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

func TestFirstStepFollowsFromTheReportAlone(t *testing.T) {
	for _, tc := range []struct {
		name, zones, peers, down, want string
	}{
		{"settled", "abcd", "1 2 3", "", ""},
		{"missing, into the empty zone", "abbc", "1 2", "", "add_missing, add_learner 4"},
		{"down, within its zone", "abcac", "1 2 3", "3", "replace_down, add_learner 5"},
		{"down, with nowhere to go", "abc", "1 2 3", "3", ""},
		{"no quorum", "abcde", "1 2 3", "23", ""},
		{"no quorum, says the leader", "abcde", "1 2~ 3~", "3", ""},
		{"extra, in the crowded zone", "abbc", "1 2 3~ 4", "", "remove_extra, remove 3"},
		{"extra and down", "abcc", "1 2 3 4", "2", "remove_extra, remove 2"},
		{"crowded zone", "aabc", "1 2 3", "", "spread_zones, add_learner 4"},
		{"as spread as two zones allow", "aabb", "1 2 3", "", ""},
		{"crowded, but a peer lags", "aabc", "1 2 3~", "", ""},
		{"a lagging peer is left alone", "abcd", "1 2 3~", "", ""},
		{"half-done repair", "abcc", "1 2 3 4L", "3", "finish, promote 4"},
		{"half-done, still copying", "abcc", "1 2 3 4L~", "3", "finish"},
		{"half-done, on a store that is down", "abcc", "1 2 3 4L", "4", "undo, remove 4"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := newFixture(t, tc.zones)
			for _, id := range tc.down {
				f.silent[uint64(id-'0')] = true
			}
			f.pass(f.settings.DownAfter)
			f.reportConfChange(tc.peers)
			if got := strings.Join(f.round(), ", "); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

// draining returns a cluster that has begun to move the leader's replica from 1 to 4.
func draining(t *testing.T) *fixture {
	f := newFixture(t, "abca")
	f.reportConfChange("1 2 3")
	f.drain(1)
	f.expect("drain", "add_learner 4")
	return f
}

func TestMoveAddsBeforeItRemoves(t *testing.T) {
	f := draining(t)
	f.reportConfChange("1 2 3 4L~")
	f.pass(2 * f.settings.DisconnectAfter)
	f.expect()
	f.reportAgain("1 2 3 4L")
	f.expect("promote 4")
	f.reportConfChange("1 2 3 4")
	f.expect("transfer_leader 4")
	f.reportAgain("4 1 2 3")
	f.expect("remove 1")
	f.reportConfChange("4 2 3")
	f.expect("done")
}

func TestLostCommandIsSentAgainAndThenGivenUp(t *testing.T) {
	f := draining(t)
	f.pass(f.settings.Interval() - 1)
	f.expect()
	f.pass(1)
	f.expect("add_learner 4")
	f.reportAgain("2 1 3")
	f.expect("add_learner 4")
	f.pass(f.settings.DisconnectAfter)
	f.expect("timed_out", "drain", "add_learner 4")
}

func TestCopyThatNeverEndsIsUndone(t *testing.T) {
	f := draining(t)
	f.reportConfChange("1 2 3 4L~")
	f.pass(f.settings.MoveTimeout)
	f.expect("timed_out", "undo", "remove 4")
}

func TestUnexplainedEpochChangeCancelsAMove(t *testing.T) {
	for name, changed := range map[string]*pb.Region{
		"split":          report(1, 2, 1, "-m", "1 2 3"),
		"merged away":    report(7, 2, 1, "-", "1 2 3"),
		"another change": report(1, 1, 2, "-", "1 2"),
		"two changes":    report(1, 1, 3, "-", "1 2 4L"),
	} {
		f := draining(t)
		f.ok(f.hear(changed))
		if got := f.round(); len(got) == 0 || got[0] != "epoch_changed" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestStepThatHasBecomeUnsafeIsNotSent(t *testing.T) {
	for name, tc := range map[string]struct {
		meanwhile func(*fixture)
		peers     string
	}{
		"a peer that stays lags":   {func(*fixture) {}, "1 2 3~ 4"},
		"a peer that stays is off": {func(f *fixture) { f.stores[3].heard = time.Time{} }, "1 2 3 4"},
		"more replicas are wanted": {func(f *fixture) { f.set(func(s *Settings) { s.Replicas = 4 }) }, "1 2 3 4"},
		"the same, and it lags":    {func(f *fixture) { f.set(func(s *Settings) { s.Replicas = 4 }) }, "2 1~ 3 4"},
		"the quorum is gone":       {func(f *fixture) { f.set(func(s *Settings) { s.Replicas = 1 }) }, "2 1~ 3~ 4"},
	} {
		f := draining(t)
		f.reportConfChange("1 2 3 4L")
		f.expect("promote 4")
		tc.meanwhile(f)
		f.reportConfChange(tc.peers)
		if got := f.round(); len(got) == 0 || got[0] != "unsafe" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestLearnerOnAStoreThatFellSilentIsNotPromoted(t *testing.T) {
	f := draining(t)
	f.reportConfChange("1 2 3 4L~")
	f.silent[4] = true
	f.pass(f.settings.DisconnectAfter)
	f.reportAgain("1 2 3 4L")
	f.expect("unsafe", "undo", "remove 4")
}

func TestHealthyVoterStaysWhileTheQuorumNeedsIt(t *testing.T) {
	f := newFixture(t, "aaaaaaa")
	f.reportConfChange("1 2 3 4 5 6 7")
	f.drain(2)
	f.expect("remove_extra", "remove 2")
	// Removing store 2 would leave three healthy voters of six. That meets the replica count, but
	// is no quorum.
	f.reportAgain("1 2 3 4 5~ 6~ 7~")
	f.expect("unsafe", "remove_extra", "remove 5")
}

func TestMovesAreLimitedPerStore(t *testing.T) {
	f := newFixture(t, "aaaaaa")
	f.reportMany(100, func(i int) string { return fmt.Sprint(i%3+1, " ", (i+1)%3+1) })
	f.round()
	f.round()
	perStore := map[uint64]int{}
	for _, m := range f.inFlight() {
		perStore[m.GetToStoreId()]++
		perStore[f.RegionByID(m.GetRegionId()).GetLeaderStoreId()]++
	}
	if len(f.inFlight()) < 9 {
		t.Errorf("only %d moves began", len(f.inFlight()))
	}
	for id, n := range perStore {
		if n > f.settings.MovesPerStore {
			t.Errorf("store %d is in %d moves", id, n)
		}
	}
}

func TestRepairsGoBeforeOtherMoves(t *testing.T) {
	f := newFixture(t, "aaaa")
	// The patrol finds the repairs only in every second round, and their move slots become free in
	// the rounds between.
	f.reportMany(2*patrolSize, func(i int) string {
		return map[bool]string{true: "1 2", false: "1 2 3"}[i >= patrolSize-9 && i < patrolSize]
	})
	f.drain(3)
	for range 2 {
		f.round()
		for _, m := range f.inFlight() {
			if m.GetReason() != pb.Reason_REASON_ADD_MISSING {
				t.Fatalf("%v began while repairs wait", m)
			}
			f.end(f.regions.byID[m.GetRegionId()].move, pb.Outcome_OUTCOME_DONE)
		}
	}
}

func TestStoreThatIgnoresCommandsDoesNotHoldUpOthers(t *testing.T) {
	f := newFixture(t, "aaa")
	f.reportMany(20, func(i int) string { return map[bool]string{true: "1 2", false: "2 1"}[i < 10] })
	leaders := func() (ids []uint64) {
		f.round()
		for _, m := range f.inFlight() {
			ids = append(ids, f.RegionByID(m.GetRegionId()).GetLeaderStoreId())
		}
		return ids
	}
	if got := leaders(); !slices.Equal(got, []uint64{1, 1, 1, 1}) {
		t.Fatalf("the first moves are led by %v", got)
	}
	f.pass(f.settings.DisconnectAfter)
	if got := leaders(); !slices.Equal(got, []uint64{1, 2}) {
		t.Errorf("after the time-outs, the moves are led by %v", got)
	}
}

func TestMovesInFlightCountAsDone(t *testing.T) {
	f := newFixture(t, "aa")
	f.set(func(s *Settings) { s.Replicas, s.MovesPerStore = 1, 64 })
	f.reportMany(11, func(int) string { return "1" })
	f.round()
	f.round()
	if got := len(f.inFlight()); got != 5 {
		t.Errorf("%d of 11 replicas are on their way", got)
	}
}

func TestSmallDifferencesAreLeftAlone(t *testing.T) {
	for onFirst, wantMoves := range map[int]bool{505: false, 515: true} {
		f := newFixture(t, "aa")
		f.set(func(s *Settings) { s.Replicas = 1 })
		f.reportMany(1000, func(i int) string { return map[bool]string{true: "1", false: "2"}[i < onFirst] })
		if got := f.round(); (len(got) > 0) != wantMoves {
			t.Errorf("with %d of 1000 on one store: %q", onFirst, got)
		}
	}
}

func TestLeadersAreBalanced(t *testing.T) {
	f := newFixture(t, "abc")
	f.reportMany(3, func(int) string { return "1 2 3" })
	f.expect("balance_leaders", "transfer_leader 2", "balance_leaders", "transfer_leader 3")
	f.expect()
}

func TestNearlyFullStoreIsGivenNothing(t *testing.T) {
	f := newFixture(t, "ab")
	f.ok(f.admit(&pb.Store{Id: 3, Address: "small", CapacityBytes: minWeight}))
	f.reportConfChange("1 2")
	f.expect()
}

func TestTargetThatCannotBeReachedIsPassedOver(t *testing.T) {
	f := newFixture(t, "aaaa")
	f.reportConfChange("1 2")
	f.expect("add_missing", "add_learner 3")
	for _, next := range []string{"add_learner 4", "add_learner 3", "add_learner 4"} {
		f.pass(f.settings.DisconnectAfter)
		f.expect("timed_out", "add_missing", next)
	}
}

func TestStoreThatIgnoresALeaderTransferIsPassedOver(t *testing.T) {
	f := newFixture(t, "aaaa")
	f.reportConfChange("1 2 3 4")
	f.drain(1)
	f.expect("remove_extra", "transfer_leader 2")
	f.pass(f.settings.DisconnectAfter)
	f.expect("timed_out", "remove_extra", "transfer_leader 3")
}

func TestOneTargetDoesNotTakeAllOfASourcesMoveSlots(t *testing.T) {
	f := newFixture(t, "aaaaa")
	f.set(func(s *Settings) { s.Replicas = 1 })
	f.reportMany(60, func(i int) string { return fmt.Sprint(i%4 + 1) })
	f.drain(1)
	f.round()
	if !slices.ContainsFunc(f.inFlight(), func(m *pb.Move) bool { return m.GetFromStoreId() == 1 && m.GetToStoreId() != 5 }) {
		t.Errorf("the moves are %v", f.inFlight())
	}
}

func TestNewVoterThatLagsIsWaitedFor(t *testing.T) {
	f := draining(t)
	f.reportConfChange("1 2 3 4L")
	f.expect("promote 4")
	f.reportConfChange("1 2 3 4~")
	f.expect()
	f.reportAgain("1 2 3 4")
	f.expect("transfer_leader 4")
}

func TestLaggingPeerDoesNotBlockADrain(t *testing.T) {
	f := newFixture(t, "aaaa")
	f.reportConfChange("1 2 3~")
	f.drain(2)
	f.expect("drain", "add_learner 4")
}

func TestMoveEndsWhenItsLeaderOrNextLeaderFallsSilent(t *testing.T) {
	for _, silent := range []uint64{1, 2} {
		f := newFixture(t, "abc")
		f.reportMany(2, func(int) string { return "1 2 3" })
		f.expect("balance_leaders", "transfer_leader 2")
		f.stores[silent].heard = time.Time{}
		if got := f.round(); len(got) == 0 || got[0] != "unsafe" {
			t.Errorf("without store %d: got %q", silent, got)
		}
	}
}

func TestBalancingWaitsOnlyForRepairsThatArePossible(t *testing.T) {
	for peers, wantBalancing := range map[string]bool{"1": false, "1 2 3~": true} {
		f := newFixture(t, "aaaaaa")
		f.set(func(s *Settings) { s.MovesPerStore = 1 })
		f.reportMany(12, func(i int) string {
			return map[int]string{0: "1 2", 1: peers}[i] + map[bool]string{true: "4 5 6"}[i > 1]
		})
		if got := f.round(); slices.ContainsFunc(got, func(word string) bool { return strings.HasPrefix(word, "balance") }) != wantBalancing {
			t.Errorf("with a region on %s: %q", peers, got)
		}
	}
}
