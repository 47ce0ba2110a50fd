package scheduling_test

import (
	"bytes"
	"runtime"
	"slices"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/services/internal/hosttest"
)

func field(number protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
}

func TestOversizedHeartbeatIsRefusedBeforeItIsDecoded(t *testing.T) {
	// Not a parallel test, because it counts the allocations of the whole process.
	f := fixture{&hosttest.Fixture{T: t, Ctx: t.Context(), Etcd: claimtest.Start(t, claimtest.Config{Private: true})}}
	a := f.start("a")
	const n = 2_000_000
	for want, encoded := range map[string][]byte{
		"has 2000000 regions": bytes.Repeat(field(4, nil), n),
		"has 2000000 peers":   field(4, bytes.Repeat(field(5, nil), n)),
		"has 1000000 peers":   bytes.Repeat(field(4, bytes.Repeat(field(5, nil), 1000)), 1000),
		"has 1000000 labels":  field(3, bytes.Repeat(field(4, field(1, nil)), n/2)),
		"has 500000 labels":   bytes.Repeat(field(3, field(4, field(1, nil))), n/4),
		"cannot be decoded":   field(4, []byte{0xff}),
	} {
		req := &pb.HeartbeatRequest{}
		req.ProtoReflect().SetUnknown(encoded) // It is sent as it is.
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := f.open(a, req)
		runtime.ReadMemStats(&after)
		if objects := after.Mallocs - before.Mallocs; objects > n/10 {
			t.Errorf("%s: %d objects were allocated", want, objects)
		}
		f.refused(err, codes.InvalidArgument, want)

		admitted := f.connect(a, 1)[1]
		f.OK(admitted.Send(req))
		_, err = admitted.next()
		f.refused(err, codes.InvalidArgument, want)
	}
}

// A repeated field that checkHeartbeat does not count would let a small request grow large.
func TestRequestsHaveNoUncountedRepeatedField(t *testing.T) {
	counted := []protoreflect.Name{"regions", "peers", "labels"}
	var check func(protoreflect.MessageDescriptor, bool)
	check = func(m protoreflect.MessageDescriptor, heartbeat bool) {
		for i := range m.Fields().Len() {
			field := m.Fields().Get(i)
			if field.Cardinality() == protoreflect.Repeated && (!heartbeat || !slices.Contains(counted, field.Name())) {
				t.Errorf("%s is not counted before it is decoded", field.FullName())
			}
			if field.Message() != nil {
				check(field.Message(), heartbeat)
			}
		}
	}
	methods := pb.File_tenure_scheduling_v1_scheduling_proto.Services().Get(0).Methods()
	for i := range methods.Len() {
		check(methods.Get(i).Input(), methods.Get(i).Name() == "Heartbeat")
	}
}
