package scheduling_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// evenRegions returns n regions on the stores 1 to 3 that cover every key. The stores
// take turns to lead.
func evenRegions(n int) (regions []*pb.Region) {
	key := func(i int) string { return strings.TrimPrefix(fmt.Sprintf("%04d", i%n), "0000") }
	for i := range n {
		leader := uint64(i)
		regions = append(regions, region(uint64(i+1), key(i), key(i+1), leader%3+1, (leader+1)%3+1, (leader+2)%3+1))
	}
	return regions
}

func (f fixture) countRegions(in instance) (n int) {
	f.Helper()
	for _, err := range in.Regions(f.Ctx, nil) {
		f.OK(err)
		n++
	}
	return n
}

// flush returns the refusals of everything that the store has reported so far. It sends an invalid
// region, and reads up to that region's refusal.
func (s stream) flush() (reasons []string) {
	s.f.Helper()
	s.report(region(math.MaxUint64, "z", "a", 1))
	for {
		resp, err := s.next()
		s.f.OK(err)
		if refusal := resp.GetRefusal(); refusal.GetRegionId() == math.MaxUint64 {
			return reasons
		} else if refusal != nil {
			reasons = append(reasons, refusal.GetReason())
		}
	}
}

func TestImplausibleReportLeavesTheMapAlone(t *testing.T) {
	for name, tc := range map[string]struct {
		store, id, version, conf uint64
		end, want                string
	}{
		"the largest version":        {4, 999, math.MaxUint64, 1, "", "no room to grow"},
		"all keys from a new store":  {4, 999, 2, 1, "", "more than 4 regions"},
		"all keys from a known one":  {1, 1, 2, 1, "", "more than 4 regions"},
		"one region from a stranger": {4, 999, 2, 1, "0001", "has no peer"},
		"a leap of the version":      {1, 1, 1 << 40, 1, "0001", "version leaps"},
		"a leap of the conf version": {1, 1, 1, 1 << 40, "0001", "conf_version leaps"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			a := f.start("a")
			stores := f.connect(a, 4)
			for _, r := range evenRegions(120) {
				stores[r.GetLeaderStoreId()].report(r)
			}
			f.Until("every region is known", func() bool { return f.countRegions(a) == 120 })

			wrong := region(tc.id, "", tc.end, tc.store)
			if tc.store == 1 {
				wrong = region(tc.id, "", tc.end, 1, 2, 3)
			}
			wrong.Epoch = &pb.Epoch{Version: tc.version, ConfVersion: tc.conf}
			stores[tc.store].report(wrong)
			refusals := stores[tc.store].flush()
			first, err := a.RegionByKey(f.Ctx, nil)
			f.OK(err)
			if n := f.countRegions(a); n != 120 || first.GetEpoch().GetVersion() != 1 || first.GetEpoch().GetConfVersion() != 1 {
				t.Fatalf("%d regions are left, and the first is %v", n, first)
			}
			if len(refusals) != 1 || !strings.Contains(refusals[0], tc.want) {
				t.Fatalf("the store was told %q, want %q", refusals, tc.want)
			}
			a.Await(`level=WARN msg="report not taken".*` + tc.want)
			all, err := a.Stores(f.Ctx)
			f.OK(err)
			if s := all[tc.store-1]; s.GetRefusals() != 2 { // One of the two is for flush's invalid region.
				t.Errorf("the store is listed as %v", s)
			}
		})
	}
}

func (f fixture) awaitDrain(in instance, id uint64, waitsFor string) {
	f.Helper()
	f.Until("the drain waits because "+waitsFor, func() bool {
		all, err := in.Stores(f.Ctx)
		f.OK(err)
		if all[id-1].GetState() != pb.StoreState_STORE_STATE_DRAINING {
			f.Fatalf("the store is %v", all[id-1])
		}
		return strings.Contains(all[id-1].GetDrainWaitsFor(), waitsFor)
	})
}

func TestStoreThatOnlyLooksEmptyIsNotRemoved(t *testing.T) {
	f := newFixture(t)
	a := f.start("a")
	stores := f.connect(a, 4)
	stores[1].report(region(1, "", "", 1, 2, 3))
	stores[1].flush()
	_, err := a.Drain(f.Ctx, 4)
	f.OK(err)
	stores[4].count(60)
	f.awaitDrain(a, 4, "it counts 60 replicas")
	_, err = a.RemoveGone(f.Ctx, 4)
	f.refused(err, codes.InvalidArgument, "may be running")

	// Reconnect as a store of an older release, which does not answer inventory requests.
	_, err = f.open(a, &pb.HeartbeatRequest{Store: describe(4), Incarnation: 1})
	f.OK(err)
	f.awaitDrain(a, 4, "does not count its replicas")

	f.connect(a, 4)[4].count(0)
	a.Await(`msg="store removed".*store=4 reason="it confirmed`)
}

func TestAdministrativeChangesAreLoggedWithTheirCaller(t *testing.T) {
	f := newFixture(t)
	a := f.start("a")
	f.connect(a, 4)
	const caller = `.* caller="?127\.0\.0\.1:\d+`
	_, err := a.Drain(f.Ctx, 2)
	f.OK(err)
	a.Await(`msg="drain requested".*store=2` + caller)
	_, err = a.CancelDrain(f.Ctx, 2)
	f.OK(err)
	a.Await(`msg="drain cancelled".*store=2` + caller)
	_, err = a.Drain(f.Ctx, 4)
	f.OK(err)
	_, err = a.UpdateSettings(f.Ctx, &pb.Settings{DisconnectAfter: durationpb.New(time.Second)})
	f.OK(err)
	a.Await(`msg="settings stored".*disconnect_after` + caller)
	f.Until("the silent store is removed", func() bool { _, err := a.RemoveGone(f.Ctx, 4); return err == nil })
	a.Await(`msg="store removed".*store=4` + caller)
	_, err = a.RemoveGone(f.Ctx, 4)
	f.OK(err)
	a.Await(`msg="store was removed already".*store=4` + caller)
}
