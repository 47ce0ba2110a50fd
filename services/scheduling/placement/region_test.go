package placement

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

func (f *fixture) snapshot() string {
	return fmt.Sprint(slices.Collect(f.Regions(nil)), slices.Collect(f.Stores(0, f.now)))
}

func (f *fixture) layout(want string) {
	f.Helper()
	var got []string
	for r := range f.Regions(nil) {
		got = append(got, fmt.Sprintf("%d:%s-%s", r.GetId(), r.GetStartKey(), r.GetEndKey()))
	}
	if replicas := f.Store(1, f.now).GetReplicas(); strings.Join(got, " ") != want || int(replicas) != len(got) || f.RegionCount() != len(got) {
		f.Fatalf("the regions are %s with %d replicas on store 1, want %s", got, replicas, want)
	}
}

func TestSplitsAndMergesReplaceWhatTheyOverlap(t *testing.T) {
	f := newFixture(t, "abc")
	f.ok(f.hear(report(1, 1, 1, "-", "1 2 3")))
	f.ok(f.hear(report(2, 2, 1, "m-", "1 2 3")))
	f.layout("2:m-")
	if f.RegionByKey([]byte("a")) != nil || f.RegionByID(1) != nil {
		t.Error("the region that split is still found")
	}
	f.ok(f.hear(report(1, 3, 1, "-f", "1 2 3")))
	f.ok(f.hear(report(3, 3, 1, "f-m", "1 2 3")))
	f.layout("1:-f 3:f-m 2:m-")
	for key, want := range map[string]uint64{"": 1, "e\xff": 1, "f": 3, "lzz": 3, "m": 2, "\xff\xff": 2} {
		if got := f.RegionByKey([]byte(key)).GetId(); got != want {
			t.Errorf("key %q is in region %d, want %d", key, got, want)
		}
	}
	f.ok(f.hear(report(2, 4, 1, "f-", "1 2 3")))
	f.layout("1:-f 2:f-")
}

func TestRefusedReportChangesNothing(t *testing.T) {
	with := func(r *pb.Region, change func(*pb.Region)) *pb.Region { change(r); return r }
	for _, tc := range []struct {
		report *pb.Region
		want   string
	}{
		{report(1, 4, 5, "-m", "1 2 3"), "out of date"},
		{with(report(1, 5, 4, "-m", "1 2"), func(r *pb.Region) { r.LeaderTerm = 5 }), "out of date"},
		{with(report(1, 5, 5, "-m", "2 1 3"), func(r *pb.Region) { r.LeaderTerm = 4 }), "out of date"},
		{report(9, 6, 5, "a-z", "1 2 77"), "out of date"}, // newer than one that it overlaps, and older than the other
		{report(1, 6, 5, "-", "1 2 3"), "out of date"},
		{report(9, 5, 5, "a-b", "1 2 3"), "overlaps region 1"},
		{report(1, 5, 5, "-k", "1 2 3"), "version is still 5"},
		{report(1, 5, 5, "-m", "1 2 3L"), "conf_version is still 5"},
		{report(1, 5, 5, "-m", "2 1 3"), "leader_term is still 5"},
		{report(1, 9, 9, "z-a", "1 2 3"), "inverted"},
		{report(1, 9, 9, "a-a", "1 2 3"), "inverted or empty"},
		{report(1, 9, 9, "-", ""), "no peers"},
		{report(1, 9, 9, "-", "1 2 2"), "store 2 has two peers"},
		{report(1, 9, 9, "-", "1 0"), "no store id"},
		{report(1, 9, 9, "-", "1L 2"), "is a learner"},
		{report(1, 9, 9, "-", "1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17"), "17 peers"},
		{report(0, 9, 9, "-", "1 2 3"), "no id"},
		{report(1, 9, 9, "-"+strings.Repeat("k", pb.MaxKeyBytes+1), "1 2 3"), "limit is 16384"},
		{with(report(1, 9, 9, "-", "1 2"), func(r *pb.Region) { r.LeaderStoreId = 3 }), "store 3, is not a peer"},
		{with(report(1, 9, 9, "-", "1 2"), func(r *pb.Region) { r.Epoch = nil }), "no epoch"},
		{with(report(1, 9, 9, "-", "1 2"), func(r *pb.Region) { r.SizeBytes = 1 << 63 }), "1 TiB"},
	} {
		f := newFixture(t, "abc")
		f.ok(errors.Join(f.hear(report(1, 5, 5, "-m", "1 2 3")), f.hear(report(2, 7, 5, "m-", "1 2 3"))))
		before := f.snapshot()
		if err := f.hear(tc.report); err == nil || !strings.Contains(err.Error(), tc.want) || f.snapshot() != before {
			t.Errorf("%.200v: got %v, want %q and no change", tc.report, err, tc.want)
		}
	}
}

func TestOnlyTheLeaderReports(t *testing.T) {
	f := newFixture(t, "abc")
	if err := f.HearRegion(2, report(1, 1, 1, "-", "1 2 3"), f.now); err == nil || f.RegionCount() != 0 {
		t.Errorf("a follower's report gave %v", err)
	}
}

func TestKeysPastTheLimitAreRefused(t *testing.T) {
	f, long := newFixture(t, "abc"), strings.Repeat("m", 1000)
	f.regions.keyBytesLeft = 2500
	f.ok(errors.Join(f.hear(report(1, 1, 1, "-"+long, "1")), f.hear(report(2, 1, 1, long+"-x", "1"))))
	before := f.snapshot()
	for _, r := range []*pb.Region{report(3, 1, 1, "x-y"+long, "1"), report(2, 2, 1, long+"-n"+long, "1")} {
		if err := f.hear(r); !errors.Is(err, ErrFull) || f.snapshot() != before {
			t.Errorf("region %d got %v", r.GetId(), err)
		}
	}
	// The keys of the regions that a report replaces count as free space.
	f.ok(f.hear(report(2, 2, 1, long+"-w", "1")))
	f.ok(f.hear(report(1, 3, 1, "-x", "1")))
	f.ok(f.hear(report(3, 1, 1, "x-y"+long, "1")))
}
