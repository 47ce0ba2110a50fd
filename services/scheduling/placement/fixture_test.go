package placement

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// A fixture is a cluster whose stores report until they are silenced.
type fixture struct {
	*testing.T
	*Cluster
	now    time.Time
	silent map[uint64]bool
	conf   uint64
}

// newFixture has one store for each letter of zones, with the ids from 1.
func newFixture(t *testing.T, zones string) *fixture {
	f := &fixture{T: t, now: time.Unix(1e9, 0), silent: map[uint64]bool{}}
	f.Cluster = New(Defaults(), nil, f.now)
	for i, zone := range zones {
		f.ok(f.admit(&pb.Store{Id: uint64(i + 1), Address: fmt.Sprint("s", i+1), CapacityBytes: 1 << 40, Labels: map[string]string{"zone": string(zone)}}))
	}
	return f
}

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) admit(store *pb.Store) error {
	record, err := f.Admit(store, f.now)
	if err == nil {
		f.Apply(record, f.now)
		f.HearStore(store.GetId(), store.GetCapacityBytes(), f.now)
	}
	return err
}

func (f *fixture) drain(id uint64) {
	f.Helper()
	record, err := f.Drain(id, false, f.now)
	f.ok(err)
	f.Apply(record, f.now)
}

func (f *fixture) set(change func(*Settings)) {
	settings := f.Settings()
	change(&settings)
	f.Configure(settings, f.now)
}

// failOver starts a new term, which keeps only what is stored. No store has reported yet.
func (f *fixture) failOver() {
	f.saveDue()
	var records []Record
	for _, s := range f.ordered {
		records = append(records, s.Record)
	}
	f.Cluster = New(f.Settings(), records, f.now)
}

func (f *fixture) saveDue() {
	for record, due := f.NextRecordToSave(f.now); due; record, due = f.NextRecordToSave(f.now) {
		f.Apply(record, f.now)
	}
}

func (f *fixture) pass(d time.Duration) {
	f.now = f.now.Add(d)
	for _, s := range f.ordered {
		if s.recorded && !f.silent[s.ID] {
			f.HearStore(s.ID, uint64(max(s.capacity, 1<<30)), f.now)
		}
	}
}

// report builds a region from "START-END" and its peers, as in "1 2 3L~". The first peer is the
// leader, L marks a learner, and ~ marks a lagging peer.
func report(id, version, conf uint64, keys, peers string) *pb.Region {
	start, end, _ := strings.Cut(keys, "-")
	r := &pb.Region{Id: id, StartKey: []byte(start), EndKey: []byte(end), Epoch: &pb.Epoch{Version: version, ConfVersion: conf}, LeaderTerm: conf}
	for _, text := range strings.Fields(peers) {
		store, _ := strconv.ParseUint(strings.TrimRight(text, "L~"), 10, 64)
		r.Peers = append(r.Peers, &pb.Peer{StoreId: store, Learner: strings.Contains(text, "L"), Lagging: strings.Contains(text, "~")})
		r.LeaderStoreId = r.GetPeers()[0].GetStoreId()
	}
	return r
}

func (f *fixture) hear(r *pb.Region) error { return f.HearRegion(r.GetLeaderStoreId(), r, f.now) }

// reportConfChange reports a single region that holds every key, with a new conf version.
func (f *fixture) reportConfChange(peers string) {
	f.Helper()
	f.conf++
	f.reportAgain(peers)
}

// reportAgain reports that region with the same conf version. The leader and the lagging peers may
// differ.
func (f *fixture) reportAgain(peers string) {
	f.Helper()
	r := report(1, 1, f.conf, "-", peers)
	r.LeaderTerm = f.RegionByID(1).GetLeaderTerm() + 1
	f.ok(f.hear(r))
}

// reportMany reports n regions that together hold every key.
func (f *fixture) reportMany(n int, peers func(i int) string) {
	f.Helper()
	key := func(i int) string { return strings.TrimPrefix(fmt.Sprintf("%06d", i%n), "000000") }
	for i := range n {
		f.ok(f.hear(report(uint64(i+1), 1, 1, key(i)+"-"+key(i+1), peers(i))))
	}
}

// round runs a round, and returns the events since the last one: the reasons of moves that began,
// commands, and outcomes.
func (f *fixture) round() (words []string) {
	f.Decide(f.now)
	for _, e := range f.Events() {
		switch {
		case e.Move == nil:
		case e.Command != nil:
			words = append(words, fmt.Sprint(e.Command.GetStep().Word(), " ", e.Command.GetStoreId()))
		case e.Move.GetOutcome() == inFlight:
			words = append(words, e.Move.GetReason().Word())
		default:
			words = append(words, e.Move.GetOutcome().Word())
		}
	}
	return words
}

func (f *fixture) expect(want ...string) {
	f.Helper()
	if got := f.round(); !slices.Equal(got, want) {
		f.Fatalf("got %q, want %q", got, want)
	}
}

func (f *fixture) inFlight() []*pb.Move {
	return slices.DeleteFunc(f.Moves(f.now), func(m *pb.Move) bool { return m.GetOutcome() != inFlight })
}

func (f *fixture) state(id uint64, want string) {
	f.Helper()
	if got := f.Store(id, f.now).GetState().Word(); got != want {
		f.Fatalf("store %d is %s, want %s", id, got, want)
	}
}
