package placement

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// answerRequests lets d pass. Each store that is asked for an inventory meanwhile reports those of
// the regions that it leads. It returns the number of requests.
func (f *fixture) answerRequests(d time.Duration, regions []*pb.Region) (requests int) {
	for end := f.now.Add(d); f.now.Before(end); f.pass(time.Second) {
		f.Decide(f.now)
		for _, e := range f.Events() {
			if e.Request == nil || f.silent[e.Request.Store] {
				continue
			}
			requests++
			if e.Request.Reconnect {
				f.Connect(e.Request.Store, false, f.now)
			}
			for _, r := range regions {
				if r.GetLeaderStoreId() == e.Request.Store {
					_ = f.hear(r) // The test checks the map afterwards.
				}
			}
			if !e.Request.Reconnect {
				f.HearInventory(e.Request.Store, &pb.Inventory{Request: e.Request.Number})
			}
		}
	}
	return requests
}

func (f *fixture) mapIs(want []*pb.Region, disputes int) {
	f.Helper()
	got := slices.Collect(f.Regions(nil))
	if !slices.EqualFunc(got, want, func(a, b *pb.Region) bool { return proto.Equal(a, b) }) || len(f.Disputes()) != disputes {
		f.Fatalf("the map has %d regions, want %d, and %d disputes, want %d: %.300v %.300v", len(got), len(want), len(f.Disputes()), disputes, fmt.Sprint(got), fmt.Sprint(f.Disputes()))
	}
}

// trueRegions cover every key, at version 5, on the stores 1 to 3.
func trueRegions(n int) (regions []*pb.Region) {
	key := func(i int) string { return strings.TrimPrefix(fmt.Sprintf("%04d", i%n), "0000") }
	for i := range n {
		regions = append(regions, report(uint64(i+1), 5, 1, key(i)+"-"+key(i+1), fmt.Sprint(i%3+1, (i+1)%3+1, (i+2)%3+1)))
	}
	return regions
}

// forBothKinds runs a test on four stores that answer requests for an inventory, and on
// four that do not.
func forBothKinds(t *testing.T, name string, test func(*fixture)) {
	for _, answers := range []bool{true, false} {
		t.Run(fmt.Sprintf("%s, answers=%v", name, answers), func(t *testing.T) {
			f := newFixture(t, "abcd")
			for id := range f.stores {
				f.Connect(id, answers, f.now)
			}
			test(f)
		})
	}
}

func (f *fixture) hearAll(regions ...*pb.Region) {
	for _, r := range regions {
		_ = f.hear(r) // The test checks the map afterwards.
	}
}

func (f *fixture) disputed(r *pb.Region) {
	f.Helper()
	if err := f.hear(r); !errors.Is(err, ErrDisputed) {
		f.Fatalf("got %v for %v", err, r)
	}
}

func TestImplausibleReportIsHeldWhileTheRegionsItReplacesAreReported(t *testing.T) {
	for name, wrong := range map[string]*pb.Region{
		"a new store":   report(999, 1<<60, 1, "-", "4"),
		"a known store": report(1, 6, 1, "-", "1 2 3"),
		"a stranger":    report(999, 6, 1, "-0001", "4"),
		"a follower":    report(1, 5, 1<<40, "-0001", "2 1 3"),
	} {
		forBothKinds(t, name, func(f *fixture) {
			truth := trueRegions(120)
			f.hearAll(truth...)
			f.disputed(wrong)
			said := slices.DeleteFunc(slices.Clone(truth), func(r *pb.Region) bool {
				return r.GetId() == wrong.GetId() && r.GetLeaderStoreId() == wrong.GetLeaderStoreId()
			})
			if requests := f.answerRequests(10*time.Minute, append(said, wrong)); requests > 4*10 {
				f.Errorf("%d requests in ten minutes", requests)
			}
			f.mapIs(truth, 1)
			f.answerRequests(2*time.Minute, truth)
			f.mapIs(truth, 0)
		})
	}
}

func TestImplausibleReportDoesNotGetInWhileStoresAreAway(t *testing.T) {
	f, truth, wrong := newFixture(t, "abcd"), trueRegions(9), report(999, 6, 1, "-", "4")
	f.hearAll(truth...)
	f.silent = map[uint64]bool{1: true, 2: true, 3: true}
	f.disputed(wrong)
	f.answerRequests(f.settings.DownAfter-time.Second, []*pb.Region{wrong})
	f.mapIs(truth, 1)
}

func TestLargeTrueChangeIsTakenOnceItIsConfirmed(t *testing.T) {
	leapt := trueRegions(1000)
	for _, r := range leapt {
		r.Epoch.Version += 1 << 40
	}
	for name, now := range map[string][]*pb.Region{
		"a merge of all":                 {report(1, 15, 1, "-", "1 2 3")},
		"more leaps than are remembered": leapt,
	} {
		forBothKinds(t, name, func(f *fixture) {
			f.hearAll(trueRegions(1000)...)
			f.disputed(now[0])
			f.hearAll(now...)
			f.answerRequests(time.Minute, now)
			f.mapIs(now, 0)
		})
	}
}

func TestMapRecoversFromAWrongReportThatCameFirst(t *testing.T) {
	for _, version := range []uint64{1, 5, 6, 1 << 60} {
		for _, repeats := range []int{0, 1} {
			forBothKinds(t, fmt.Sprintf("version %d, repeats=%d", version, repeats), func(f *fixture) {
				truth, wrong := trueRegions(1000), report(9999, version, 1, "-", "4")
				f.ok(f.hear(wrong))
				f.hearAll(truth...)
				if f.RegionCount() != 1 || len(f.Disputes()) == 0 || len(f.disagreements) > 3*maxDisagreementsPerStore {
					f.Fatalf("there are %d regions, %d disputes and %d disagreements", f.RegionCount(), len(f.Disputes()), len(f.disagreements))
				}
				f.answerRequests(time.Minute, append(slices.Repeat([]*pb.Region{wrong}, repeats), truth...))
				f.mapIs(truth, repeats)
			})
		}
	}
}

func TestMapRecoversFromAWrongReportThatWasPlausible(t *testing.T) {
	for name, wrong := range map[string]*pb.Region{
		"a merge":         report(1, 6, 1, "-0003", "1 2 3"),
		"a version":       report(1, 900, 1, "-0001", "1 2 3"),
		"a change of all": report(1, 5, 2, "-0001", "2"),
	} {
		forBothKinds(t, name, func(f *fixture) {
			truth := trueRegions(9)
			f.hearAll(truth...)
			f.ok(f.hear(wrong))
			f.hearAll(truth...) // The stores' next refresh.
			f.answerRequests(time.Minute, truth)
			f.mapIs(truth, 0)
		})
	}
}

func TestOldReportsDoNotReplaceARegionThatIsStillReported(t *testing.T) {
	forBothKinds(t, "one store", func(f *fixture) {
		truth, old := []*pb.Region{report(1, 9, 1, "-", "1 2 3")}, trueRegions(9)
		for _, r := range old {
			r.Id, r.Peers, r.LeaderStoreId = r.GetId()+100, []*pb.Peer{{StoreId: 4}}, 4
		}
		f.hearAll(slices.Concat(truth, old)...)
		f.answerRequests(5*time.Minute, slices.Concat(truth, old))
		f.mapIs(truth, len(old))

		// The old reports are accepted once the region's leader has stopped and no other has taken
		// over.
		f.silent[1] = true
		f.answerRequests(2*time.Minute, old)
		f.mapIs(old, 0)
	})
}

func TestOutOfOrderReportIsCheckedOnlyWithItsOwnStore(t *testing.T) {
	f, truth := newFixture(t, "abc"), []*pb.Region{report(1, 1, 2, "-", "2 1 3")}
	f.hearAll(truth...)
	for peers, want := range map[string]int{"1 2 3": 1, "1 2~ 3~": 0} {
		if err := f.hear(report(1, 1, 1, "-", peers)); !errors.Is(err, ErrStale) {
			t.Fatalf("got %v", err)
		}
		if requests := f.answerRequests(5*time.Minute, truth); requests != want || len(f.disagreements) > 0 {
			t.Errorf("with the peers %s: %d requests, and %d disagreements are left", peers, requests, len(f.disagreements))
		}
	}
}

func TestLeaderWithoutAQuorumDoesNotKeepOutItsSuccessor(t *testing.T) {
	f, deposed, successor := newFixture(t, "abcd"), report(1, 1, 1, "-", "1 2~ 3~"), report(1, 1, 4, "-", "4 2 3")
	f.ok(f.hear(deposed))
	f.disputed(successor)
	f.answerRequests(time.Minute, []*pb.Region{deposed, successor})
	f.mapIs([]*pb.Region{successor}, 0)
}
