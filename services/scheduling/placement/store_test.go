package placement

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

func TestSilenceDisconnectsAStoreAndThenTakesItDown(t *testing.T) {
	f := newFixture(t, "abcd")
	f.reportConfChange("1 2 3")
	f.silent[3] = true
	f.pass(f.settings.DisconnectAfter - 1)
	f.state(3, "up")
	f.pass(1)
	f.state(3, "disconnected")
	f.expect()
	f.pass(f.settings.DownAfter)
	f.state(3, "down")

	f.failOver()
	f.state(3, "down")
	f.pass(0)
	f.reportAgain("1 2 3")
	f.expect("replace_down", "add_learner 4")
}

func TestShorterTimeoutsDoNotDisconnectStoresThatMetTheOldOnes(t *testing.T) {
	f := newFixture(t, "a")
	f.now = f.now.Add(f.settings.Interval())
	f.set(func(s *Settings) { s.DisconnectAfter, s.DownAfter = time.Second, time.Second })
	f.state(1, "up")
}

func TestLiveStoreKeepsItsIDThroughAFailover(t *testing.T) {
	f := newFixture(t, "a")
	other := &pb.Store{Id: 1, Address: "elsewhere", CapacityBytes: 1}
	f.silent[1] = true
	for range 2 {
		f.pass(f.settings.DisconnectAfter - 1)
		if err := f.admit(other); !errors.Is(err, ErrHeld) || !strings.Contains(err.Error(), "at s1") {
			t.Fatalf("got %v", err)
		}
		f.failOver()
	}
	f.pass(f.settings.DisconnectAfter)
	f.ok(f.admit(other))
}

func TestDrainedStoreIsRemovedOnlyOnceItIsKnownToBeEmpty(t *testing.T) {
	f := newFixture(t, "abcd")
	f.reportConfChange("1 2 3")
	f.drain(3)
	if _, err := f.Drain(2, false, f.now); err == nil || !strings.Contains(err.Error(), "leave 2 stores for 3 replicas") {
		t.Errorf("a second drain gave %v", err)
	}
	f.saveDue()
	f.state(3, "draining")

	// The new primary knows of no replica on it, but not of every region either.
	f.failOver()
	f.pass(f.settings.DownAfter)
	f.saveDue()
	f.state(3, "draining")
	f.ok(f.hear(report(1, 2, 9, "-m", "1 2 4")))
	f.saveDue()
	f.state(3, "draining")
	f.ok(f.hear(report(2, 2, 9, "m-", "1 2 4")))
	f.waitsFor(3, "has yet to confirm")
	f.count(f.asked(3), 0)
	f.state(3, "removed")

	_, err := f.Drain(3, true, f.now)
	if !errors.Is(err, ErrRemoved) || !errors.Is(f.admit(&pb.Store{Id: 3, Address: "s3", CapacityBytes: 1}), ErrRemoved) {
		t.Error("a removed store came back")
	}
}

func TestNewPrimarySchedulesNothingUntilItHasHeardEnough(t *testing.T) {
	f := newFixture(t, "abcd")
	f.failOver()
	f.silent[4] = true
	f.pass(0)
	f.ok(errors.Join(f.hear(report(1, 1, 1, "-f", "1 2")), f.hear(report(3, 1, 1, "m-", "3 1 2"))))
	for _, wait := range []struct {
		reason string
		end    func()
	}{
		{"not yet heard from store 4", func() { f.pass(f.settings.DisconnectAfter) }},
		{"do not yet cover every key", func() {
			f.ok(f.hear(report(2, 1, 1, "f-m", "2 1 3")))
			f.set(func(s *Settings) { s.Paused = true })
		}},
		{"paused", func() { f.set(func(s *Settings) { s.Paused = false }) }},
	} {
		if f.expect(); !strings.Contains(f.HeldBack(f.now), wait.reason) {
			t.Fatalf("it is held back by %q, want %q", f.HeldBack(f.now), wait.reason)
		}
		wait.end()
	}
	f.expect("add_missing", "add_learner 3")
}

func TestLostRegionDoesNotHoldBackTheOthersForGood(t *testing.T) {
	f := newFixture(t, "abc")
	f.ok(f.hear(report(1, 1, 1, "-f", "1 2")))
	f.pass(f.settings.DownAfter)
	f.expect("add_missing", "add_learner 3")
}

func TestStoresPastTheLimitAreRefused(t *testing.T) {
	f := newFixture(t, strings.Repeat("a", maxStores))
	for _, err := range []error{
		f.admit(&pb.Store{Id: maxStores + 1, Address: "s", CapacityBytes: 1}),
		f.hear(report(1, 1, 1, "-", fmt.Sprint("1 ", maxStores+1))),
	} {
		if !errors.Is(err, ErrFull) {
			t.Errorf("got %v", err)
		}
	}
}

func TestUpdatingTheSettingsDoesNotCountAsAHeartbeat(t *testing.T) {
	f := newFixture(t, "a")
	f.silent[1] = true
	for range 2 {
		f.pass(f.settings.DisconnectAfter / 2)
		f.set(func(*Settings) {})
	}
	f.state(1, "disconnected")
}
