package scheduling_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tenure/tenure/libs/api/hostpb"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/services/internal/hosttest"
	"github.com/tenure/tenure/services/scheduling"
)

func (f fixture) handOver(from, to instance) {
	f.Helper()
	to.Await("campaigning")
	_, err := hostpb.NewHostServiceClient(from.Dial()).Handover(f.Ctx, &hostpb.HandoverRequest{})
	f.OK(err)
	f.Until("the successor serves", func() bool {
		_, err := to.direct.ListMoves(f.Ctx, &pb.ListMovesRequest{})
		return err == nil
	})
}

func TestDecisionsSurviveAFailoverAndHalfDoneMovesAreFinished(t *testing.T) {
	f := newFixture(t)
	a, b := f.start("a"), f.start("b")
	stores := f.connect(a, 3)
	want, err := a.UpdateSettings(f.Ctx, &pb.Settings{Replicas: new(uint32(2)), DownAfter: durationpb.New(time.Hour)})
	f.OK(err)
	r := region(1, "", "", 1, 2)
	stores[1].report(r)
	f.Until("the region is known", func() bool { _, err := a.RegionByID(f.Ctx, 1); return err == nil })
	_, err = a.Drain(f.Ctx, 2)
	f.OK(err)
	first, err := stores[1].next()
	if c := first.GetCommand(); err != nil || c.GetStep() != pb.Step_STEP_ADD_LEARNER || c.GetStoreId() != 3 || !proto.Equal(c.GetEpoch(), r.GetEpoch()) {
		t.Fatalf("got %v, %v", first, err)
	}
	_, err = f.open(b, &pb.HeartbeatRequest{Store: describe(1)})
	f.refused(err, codes.Unavailable, "the primary is a")

	f.handOver(a, b)
	_, err = stores[2].next()
	f.refused(err, codes.Unavailable, "not leader")
	_, err = b.direct.GetRegion(f.Ctx, &pb.GetRegionRequest{By: &pb.GetRegionRequest_Id{Id: 1}})
	f.refused(err, codes.Unavailable, "not yet heard from store 1")
	if got, err := b.Settings(f.Ctx); !proto.Equal(got, want) {
		t.Errorf("the settings are %v, %v", got, err)
	}

	stores = f.connect(b, 3)
	r.Peers = append(r.Peers, &pb.Peer{StoreId: 3, Learner: true})
	for _, step := range []struct {
		want pb.Step
		obey func()
	}{
		{pb.Step_STEP_PROMOTE, func() { r.Peers[2].Learner = false }},
		{pb.Step_STEP_REMOVE, func() { r.Peers = []*pb.Peer{r.GetPeers()[0], r.GetPeers()[2]} }},
	} {
		r.Epoch.ConfVersion++
		stores[1].report(r)
		if resp, err := stores[1].next(); resp.GetCommand().GetStep() != step.want || resp.GetToken() <= first.GetToken() {
			t.Fatalf("got %v, %v; want %v with a newer token", resp, err, step.want)
		}
		step.obey()
	}
	r.Epoch.ConfVersion++
	stores[1].report(r)
	stores[2].count(0)
	_, err = stores[2].next()
	f.refused(err, codes.PermissionDenied, "removed for good")
	if got := f.stored("stores/2"); got != `{"v":1,"id":"2","address":"store-2","phase":"removed"}` {
		t.Errorf("stored %s", got)
	}
}

func TestStoreIDIsHeldByOneStream(t *testing.T) {
	f := newFixture(t)
	a := f.start("a")
	holder := f.connect(a, 1)[1]
	elsewhere := describe(1)
	elsewhere.Address = "elsewhere"
	_, err := f.open(a, &pb.HeartbeatRequest{Store: elsewhere, Incarnation: 2})
	f.refused(err, codes.AlreadyExists, "held by a live store at store-1")
	restarted := &pb.HeartbeatRequest{Store: describe(1), Incarnation: 2}
	_, err = f.open(a, restarted)
	f.refused(err, codes.Unavailable, "another process")

	again := f.connect(a, 1)[1]
	_, err = holder.next()
	f.refused(err, codes.Unavailable, "a newer stream")
	f.OK(again.Send(&pb.HeartbeatRequest{Store: describe(2)}))
	_, err = again.next()
	f.refused(err, codes.InvalidArgument, "cannot change within a stream")
	_, err = f.open(a, restarted)
	f.OK(err)
}

func TestBadRequestsAreRefusedAndChangeNothing(t *testing.T) {
	f := newFixture(t)
	a := f.start("a")
	for text, store := range map[string]*pb.Store{
		"no id":       nil,
		"address":     {Id: 9, CapacityBytes: 1},
		"no capacity": {Id: 9, Address: "a"},
		`label "big"`: {Id: 9, Address: "a", CapacityBytes: 1, Labels: map[string]string{"big": strings.Repeat("x", 999)}},
	} {
		_, err := f.open(a, &pb.HeartbeatRequest{Store: store, Incarnation: 1})
		f.refused(err, codes.InvalidArgument, text)
	}
	_, err := f.open(a, &pb.HeartbeatRequest{Store: describe(9), ClusterId: 1})
	f.refused(err, codes.FailedPrecondition, "mismatch cluster id")
	_, err = f.open(a, &pb.HeartbeatRequest{Store: describe(9)})
	f.refused(err, codes.InvalidArgument, "no incarnation")
	_, err = a.UpdateSettings(f.Ctx, &pb.Settings{Paused: new(true), Replicas: new(uint32(0))})
	f.refused(err, codes.InvalidArgument, "replicas is 0, and must be from 1 to 9")
	_, err = a.Drain(f.Ctx, 9)
	f.refused(err, codes.NotFound, "store 9 is not known")
	_, err = a.direct.DrainStore(f.Ctx, &pb.DrainStoreRequest{StoreId: 8, GoneStoreId: 9})
	f.refused(err, codes.InvalidArgument, "cannot be combined")
	if got := f.stored("settings") + f.stored("stores/9"); got != "" {
		t.Errorf("stored %s", got)
	}

	// One bad region does not end the stream, or affect the other regions in the request.
	store := f.connect(a, 1)[1]
	store.report(region(1, "z", "a", 1), region(2, "", "", 1))
	f.OK(store.CloseSend())
	if resp, err := store.next(); resp.GetRefusal().GetRegionId() != 1 || !strings.Contains(resp.GetRefusal().GetReason(), "inverted") {
		t.Errorf("got %v, %v", resp, err)
	}
	if r, err := a.RegionByKey(f.Ctx, []byte("z")); r.GetId() != 2 {
		t.Errorf("got %v, %v", r, err)
	}
	_, err = a.RegionByID(f.Ctx, 1)
	f.refused(err, codes.NotFound, "region 1 has not been reported")

	store = f.connect(a, 1)[1]
	store.report(make([]*pb.Region, pb.MaxRegionsInRequest+1)...)
	_, err = store.next()
	f.refused(err, codes.InvalidArgument, "has 1025 regions")
}

func TestPagedListsAreComplete(t *testing.T) {
	f := newFixture(t)
	a := f.start("a")
	const n = 40
	var store stream
	key := func(i int) string { return strings.Repeat(string(rune('0'+i)), min(i%n, 1)*pb.MaxKeyBytes) }
	for i := range n {
		described := describe(uint64(i + 1))
		described.Labels = map[string]string{}
		for label := range pb.MaxLabels {
			described.Labels[fmt.Sprint(label)] = strings.Repeat("x", pb.MaxTextBytes)
		}
		var err error
		store, err = f.open(a, &pb.HeartbeatRequest{Store: described, Incarnation: 1})
		f.OK(err)
		store.report(region(uint64(i+1), key(i), key(i+1), uint64(i+1)))
	}
	f.Until("every region is listed once, in order", func() bool {
		listed := uint64(0)
		for r, err := range a.Regions(f.Ctx, nil) {
			if listed++; err != nil || r.GetId() != listed {
				return false
			}
		}
		return listed == n
	})
	if stores, err := a.Stores(f.Ctx); len(stores) != n {
		t.Errorf("got %d stores, %v", len(stores), err)
	}
}

func TestStoreThatDoesNotReadBlocksNobody(t *testing.T) {
	f := newFixture(t)
	a := f.start("a")
	_, err := a.UpdateSettings(f.Ctx, &pb.Settings{DisconnectAfter: durationpb.New(time.Second)})
	f.OK(err)
	stores := f.connect(a, 3)

	// Store 1 sends bad reports and never reads the refusals, until gRPC's buffers and its queue
	// are full. The service then stops reading from it, and so sees it as silent.
	flood := &pb.HeartbeatRequest{}
	for range 1000 {
		flood.Regions = append(flood.Regions, region(1, strings.Repeat("z", 40), "a", 1))
	}
	go func() {
		for err := error(nil); err == nil; {
			err = stores[1].Send(flood)
		}
	}()
	f.Until("store 1 is stuck", func() bool {
		all, err := a.Stores(f.Ctx)
		f.OK(err)
		return all[0].GetState() == pb.StoreState_STORE_STATE_DISCONNECTED
	})

	// This is announced to every store, the stuck one too.
	_, err = a.UpdateSettings(f.Ctx, &pb.Settings{Replicas: new(uint32(2)), DisconnectAfter: durationpb.New(time.Minute)})
	f.OK(err)
	stores[3].report()
	stores[2].report(region(2, "", "", 2))
	if resp, err := stores[2].next(); resp.GetCommand().GetStep() != pb.Step_STEP_ADD_LEARNER {
		t.Fatalf("got %v, %v", resp, err)
	}
	a.Stop()
	f.OK(a.Wait())
}

func (f fixture) setReplicas(ctx context.Context, in instance, n uint32) error {
	_, err := in.direct.UpdateSettings(ctx, &pb.UpdateSettingsRequest{Settings: &pb.Settings{Replicas: &n}})
	return err
}

func (f fixture) replicasAre(in instance, n uint32) {
	f.Helper()
	if got, err := in.Settings(f.Ctx); got.GetReplicas() != n || !strings.Contains(f.stored("settings"), fmt.Sprintf(`"replicas":%d`, n)) {
		f.Fatalf("want %d replicas; it has %v, %v, and etcd has %s", n, got, err, f.stored("settings"))
	}
}

func TestFormerPrimarysWriteDoesNotLand(t *testing.T) {
	f := newFixture(t)
	link, viaLink := f.Link()
	a, b := f.start("a", viaLink), f.start("b")
	late := link.Hold(claimtest.Writes(root + "settings"))
	defer hosttest.HoldAll(link, claimtest.Writes(root+"settings"))()
	answer := make(chan error, 1)
	go func() { answer <- f.setReplicas(f.Ctx, a, 5) }()
	f.OK(late.Wait(f.Ctx))
	link.Cut()
	b.Await("term began")
	f.OK(late.Deliver(f.Ctx))
	f.refused(<-answer, codes.Unavailable, "may have been stored")
	if got := f.stored("settings"); got != "" {
		t.Errorf("stored %s", got)
	}
	link.Heal()
}

func TestLateWriteOfTheSameTermDoesNotUndoALaterOne(t *testing.T) {
	f := newFixture(t)
	link, viaLink := f.Link()
	a := f.start("a", viaLink)
	late := link.Hold(claimtest.Writes(root + "settings"))
	f.OK(f.setReplicas(f.Ctx, a, 5)) // by its second try
	f.OK(f.setReplicas(f.Ctx, a, 7))
	f.OK(late.Deliver(f.Ctx))
	f.replicasAre(a, 7)
}

func TestWriteCompletesWhenItsReplyAndItsCallerAreLost(t *testing.T) {
	f := newFixture(t)
	link, viaLink := f.Link()
	a := f.start("a", viaLink)
	lost := link.LoseReply(claimtest.Writes(root + "settings"))
	ctx, leave := context.WithCancel(f.Ctx)
	go func() { _ = f.setReplicas(ctx, a, 5) }()
	f.OK(lost.Wait(f.Ctx))
	leave()
	_, err := a.UpdateSettings(f.Ctx, &pb.Settings{Paused: new(true)})
	f.OK(err)
	f.replicasAre(a, 5)
}

func TestUnusableStoredValueStopsTheService(t *testing.T) {
	for name, tc := range map[string]struct{ key, value, want string }{
		"newer":        {"settings", `{"v":2}`, "has format 2"},
		"not JSON":     {"settings", `3`, "is damaged"},
		"out of range": {"settings", `{"v":1,"replicas":0}`, "is damaged"},
		"wrong key":    {"stores/1", `{"v":1,"id":"2","phase":"serving"}`, "is damaged"},
		"wrong phase":  {"stores/1", `{"v":1,"id":"1","phase":"gone"}`, "is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			_, err := f.Etcd.Client().Put(f.Ctx, root+tc.key, tc.value)
			f.OK(err)
			f.Fails(f.Start(scheduling.Spec(), "a").Wait(), tc.want)
		})
	}
}

func TestValueOfANewerFormatIsNeverOverwritten(t *testing.T) {
	f := newFixture(t)
	a := f.start("a")
	_, err := f.Etcd.Client().Put(f.Ctx, root+"settings", `{"v":2}`)
	f.OK(err)
	f.refused(f.setReplicas(f.Ctx, a, 5), codes.Unavailable, "")
	if f.Fails(a.Wait(), "has format 2"); f.stored("settings") != `{"v":2}` {
		t.Errorf("stored %s", f.stored("settings"))
	}
}
