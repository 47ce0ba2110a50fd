package scheduling

import (
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/services/host"
	"github.com/tenure/tenure/services/internal/hosttest"
)

func TestEachMethodIsOpenOnlyToItsCallers(t *testing.T) {
	hosttest.New(t, claimtest.Config{}).CheckAccess(Spec(), map[string]host.Access{
		"SchedulingService/Heartbeat":      host.Stores,
		"SchedulingService/DrainStore":     host.Admins,
		"SchedulingService/GetRegion":      host.Anyone,
		"SchedulingService/ListRegions":    host.Anyone,
		"SchedulingService/ListStores":     host.Anyone,
		"SchedulingService/ListMoves":      host.Anyone,
		"SchedulingService/UpdateSettings": host.Anyone, // with an empty request; see the next test
	})
}

func TestAnyoneReadsTheSettingsButOnlyAnAdminChangesThem(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	_, callers := f.StartRestricted(Spec())
	update := func(caller host.Access, settings *pb.Settings) (uint32, error) {
		resp, err := pb.NewSchedulingServiceClient(callers[caller]).UpdateSettings(f.Ctx, &pb.UpdateSettingsRequest{Settings: settings})
		return resp.GetSettings().GetReplicas(), err
	}
	f.Until("an admin's change is stored", func() bool {
		_, err := update(host.Admins, &pb.Settings{Replicas: new(uint32(5))})
		return err == nil
	})
	for _, caller := range []host.Access{host.Stores, host.Anyone} {
		_, err := update(caller, &pb.Settings{Replicas: new(uint32(1))})
		f.Fails(err, "no name that is in --admins")
		if replicas, err := update(caller, nil); replicas != 5 {
			t.Errorf("read %d replicas, with the error %v", replicas, err)
		}
	}
}

func TestUnlistedStoreIsNotToldThatItWasRemoved(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	_, callers := f.StartRestricted(Spec())
	stream, err := pb.NewSchedulingServiceClient(callers[host.Anyone]).Heartbeat(f.Ctx)
	f.OK(err)
	if _, err := stream.Recv(); status.Code(err) != codes.Unauthenticated {
		t.Errorf("got %v", err)
	}
}
