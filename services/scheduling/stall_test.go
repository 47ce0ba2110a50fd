package scheduling_test

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/services/internal/hosttest"
)

// startWithStuckWrite starts an instance whose write of the settings never gets an answer.
func (f fixture) startWithStuckWrite(name string) (_ instance, letGo func()) {
	link, viaLink := f.Link()
	in := f.start(name, viaLink)
	f.connect(in, 2)
	first := link.Hold(claimtest.Writes(root + "settings"))
	letGo = hosttest.HoldAll(link, claimtest.Writes(root+"settings"))
	go func() { _ = f.setReplicas(f.Ctx, in, 5) }()
	f.OK(first.Wait(f.Ctx))
	return in, letGo
}

func TestReportsDoNotWaitForAWriteThatIsStuck(t *testing.T) {
	f := newFixture(t)
	a, _ := f.startWithStuckWrite("a")
	stores := f.connect(a, 2)
	grown := describe(2)
	grown.CapacityBytes *= 2
	f.OK(stores[2].Send(&pb.HeartbeatRequest{Store: grown, Regions: []*pb.Region{region(2, "m", "", 2)}}))
	stores[1].report(region(1, "", "m", 1))
	f.Until("both regions are known", func() bool { return f.countRegions(a) == 2 })
}

func TestStoreIsNotAdmittedWhileAnotherAddressIsBeingSavedForItsID(t *testing.T) {
	f := newFixture(t)
	link, viaLink := f.Link()
	a := f.start("a", viaLink)
	_, err := a.UpdateSettings(f.Ctx, &pb.Settings{DisconnectAfter: durationpb.New(time.Second)})
	f.OK(err)
	f.connect(a, 1)
	f.Until("the store's id is free", func() bool {
		stores, err := a.Stores(f.Ctx)
		f.OK(err)
		return stores[0].GetSilentFor().AsDuration() > time.Second
	})

	write := link.Hold(claimtest.Writes(root + "stores/1"))
	defer hosttest.HoldAll(link, claimtest.Writes(root+"stores/1"))()
	elsewhere := describe(1)
	elsewhere.Address = "elsewhere"
	newcomer, err := a.direct.Heartbeat(f.Ctx)
	f.OK(err)
	f.OK(newcomer.Send(&pb.HeartbeatRequest{Store: elsewhere, Incarnation: 2}))
	f.OK(write.Wait(f.Ctx))

	// If this stream were admitted, etcd would soon have another address for it.
	_, err = f.open(a, &pb.HeartbeatRequest{Store: describe(1), Incarnation: 1})
	f.refused(err, codes.Unavailable, "save a change")
}

func TestPrimaryThatCannotSaveSaysWhyUntilItCan(t *testing.T) {
	f := newFixture(t)
	a, letGo := f.startWithStuckWrite("a")
	const why = "the primary cannot serve: save a change"
	f.refused(f.setReplicas(f.Ctx, a, 7), codes.Unavailable, why)
	_, err := f.open(a, &pb.HeartbeatRequest{Store: describe(3), Incarnation: 1})
	f.refused(err, codes.Unavailable, why)

	letGo()
	_, err = a.UpdateSettings(f.Ctx, &pb.Settings{Paused: new(true)})
	f.OK(err)
	f.replicasAre(a, 5)
}

func TestPrimaryThatCannotSaveHandsOver(t *testing.T) {
	f := newFixture(t)
	a, _ := f.startWithStuckWrite("a")
	b := f.start("b")
	_, err := a.UpdateSettings(f.Ctx, &pb.Settings{Replicas: new(uint32(7))})
	f.OK(err)
	b.Await("term began")
	f.replicasAre(b, 7)
}

// everyCall returns the error of each RPC.
func (f fixture) everyCall(in instance) map[string]error {
	errs := map[string]error{}
	_, errs["Heartbeat"] = f.open(in, &pb.HeartbeatRequest{Store: describe(1), Incarnation: 1})
	for _, method := range pb.SchedulingService_ServiceDesc.Methods {
		// An empty request is the same bytes for every method.
		errs[method.MethodName] = in.conn.Invoke(f.Ctx, "/"+pb.SchedulingService_ServiceDesc.ServiceName+"/"+method.MethodName,
			&emptypb.Empty{}, &emptypb.Empty{})
	}
	return errs
}

// awaitRefusals waits until an instance refuses every RPC for one reason.
func (f fixture) awaitRefusals(in instance, reason string) {
	f.Helper()
	f.Until("every call is refused with "+reason, func() bool {
		for _, err := range f.everyCall(in) {
			if err == nil || !strings.Contains(err.Error(), reason) {
				return false
			}
		}
		return true
	})
}

func TestInstanceThatIsCutOffNamesNoPrimaryInAnyCall(t *testing.T) {
	f := newFixture(t)
	link, viaLink := f.Link()
	a, b := f.start("a", viaLink), f.start("b", viaLink)
	f.awaitRefusals(b, "the primary is a")
	link.Cut()
	defer link.Heal()
	f.awaitRefusals(a, "cannot reach etcd")
	f.awaitRefusals(b, "cannot reach etcd")
}

func TestEveryCallSaysThatEtcdIsFull(t *testing.T) {
	f := fixture{hosttest.New(t, claimtest.Config{QuotaBytes: 4 << 20})}
	a := f.start("a")
	f.OK(f.Etcd.Fill(f.Ctx))
	f.awaitRefusals(a, "etcd is full")
	f.OK(f.Etcd.Free(f.Ctx))
	_, err := a.UpdateSettings(f.Ctx, &pb.Settings{Replicas: new(uint32(5))})
	f.OK(err)
	f.replicasAre(a, 5)
}
