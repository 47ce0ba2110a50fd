package placement

import (
	"strings"
	"testing"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// asked runs a round, and returns the inventory request that it sends to a store.
func (f *fixture) asked(id uint64) *InventoryRequest {
	f.Helper()
	f.Decide(f.now)
	for _, e := range f.Events() {
		if e.Request != nil && e.Request.Store == id {
			return e.Request
		}
	}
	f.Fatalf("store %d was not asked for an inventory", id)
	return nil
}

func (f *fixture) count(request *InventoryRequest, replicas uint64) {
	f.HearInventory(request.Store, &pb.Inventory{Request: request.Number, Replicas: &replicas})
	f.saveDue()
}

func (f *fixture) waitsFor(id uint64, want string) {
	f.Helper()
	f.saveDue()
	f.state(id, "draining")
	if got := f.Store(id, f.now).GetDrainWaitsFor(); !strings.Contains(got, want) {
		f.Fatalf("the drain waits because %q, want %q", got, want)
	}
}

// seemsEmpty returns a cluster whose store 4 is draining, and has no replica in the map.
func seemsEmpty(t *testing.T) *fixture {
	f := newFixture(t, "abcd")
	f.reportConfChange("1 2 3")
	f.drain(4)
	return f
}

func TestStoreIsRemovedOnlyOnItsOwnCountOfZero(t *testing.T) {
	f := seemsEmpty(t)
	f.waitsFor(4, "has yet to confirm")
	f.count(f.asked(4), 60)
	f.waitsFor(4, "counts 60 replicas")
	f.pass(f.settings.Interval())
	f.HearInventory(4, &pb.Inventory{Request: f.asked(4).Number})
	f.waitsFor(4, "does not count its replicas")

	f.pass(f.settings.Interval())
	f.asked(4) // This request is lost.
	f.pass(f.settings.Interval())
	f.count(f.asked(4), 0)
	f.state(4, "removed")
}

func TestOutdatedCountRemovesNoStore(t *testing.T) {
	for name, meanwhile := range map[string]func(*fixture){
		"the drain was cancelled and begun again": func(f *fixture) {
			record, err := f.Drain(4, true, f.now)
			f.ok(err)
			f.Apply(record, f.now)
			f.drain(4)
		},
		"the store had a replica for a moment": func(f *fixture) { f.reportConfChange("1 2 3 4L"); f.reportConfChange("1 2 3") },
		"the store connected again":            func(f *fixture) { f.Connect(4, true, f.now) },
	} {
		t.Run(name, func(t *testing.T) {
			f := seemsEmpty(t)
			early := f.asked(4)
			meanwhile(f)
			f.count(early, 0)
			f.waitsFor(4, "has yet to confirm")
			late := f.asked(4)
			f.count(early, 0)
			f.count(&InventoryRequest{Store: 4, Number: late.Number + 1}, 0)
			f.waitsFor(4, "has yet to confirm")
			f.count(late, 0)
			f.state(4, "removed")
		})
	}
}

func TestDrainFinishesInAClusterWithNoRegions(t *testing.T) {
	f := newFixture(t, "abcd")
	f.drain(4)
	f.failOver()
	f.silent[1] = true
	f.pass(0)
	f.waitsFor(4, "not yet heard from store 1")
	f.silent[1] = false
	f.pass(0)
	f.count(f.asked(4), 0)
	f.state(4, "removed")
}

func TestDeadStoreIsRemovedOnlyWhenDeclaredGone(t *testing.T) {
	f := newFixture(t, "abcde")
	refused := func(want string) {
		t.Helper()
		if _, err := f.RemoveGone(4, f.now); err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("got %v, want %q", err, want)
		}
	}
	f.reportConfChange("1 2 4")
	refused("drain it first")
	f.drain(4)
	refused("may be running")
	f.silent[4] = true
	f.pass(f.settings.DownAfter)
	refused("still has 1 replicas")

	f.failOver()
	refused("not yet heard from store 1")
	f.pass(0)
	refused("has heard of no region")
	f.ok(f.hear(report(1, 2, 9, "-m", "1 2 3")))
	refused("do not cover every key")
	f.ok(f.hear(report(2, 2, 9, "m-", "1 2 3")))
	_ = f.hear(report(3, 1, 1, "-", "2 4"))
	refused("store 2 reported that region 3 has a peer on it")
	_ = f.hear(report(3, 3, 9, "-", "2 1 3"))
	_ = f.hear(report(9, 9, 9, "-", "5"))
	refused("1 reports of regions are disputed")
	f.silent[5] = true
	f.pass(f.settings.DisconnectAfter)
	f.answerRequests(f.settings.Interval(), nil)

	f.pass(f.settings.DownAfter)
	f.waitsFor(4, "tenure drain 4 --gone")
	record, err := f.RemoveGone(4, f.now)
	f.ok(err)
	f.Apply(record, f.now)
	f.state(4, "removed")
}
