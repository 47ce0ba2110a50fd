package scheduling

import (
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/runtime/protoiface"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// The field numbers of a heartbeat's repeated fields, and of its store field, which contains the
// repeated labels. The elements are counted before decoding, because an empty element takes two
// bytes on the wire and up to 130 in memory. No other request has a repeated field.
var (
	storeField   = fieldNumber(&pb.HeartbeatRequest{}, "store")
	regionsField = fieldNumber(&pb.HeartbeatRequest{}, "regions")
	labelsField  = fieldNumber(&pb.Store{}, "labels")
	peersField   = fieldNumber(&pb.Region{}, "peers")
)

func fieldNumber(m proto.Message, name protoreflect.Name) protowire.Number {
	return m.ProtoReflect().Descriptor().Fields().ByName(name).Number()
}

// nextHeartbeat receives a request, and refuses one that is over a limit without decoding it.
func nextHeartbeat(stream pb.SchedulingService_HeartbeatServer) (*pb.HeartbeatRequest, error) {
	req := &pb.HeartbeatRequest{}
	checked := &checkedHeartbeat{Message: req.ProtoReflect()}
	if err := stream.RecvMsg(checked); err != nil {
		return nil, err
	}
	if checked.refusal != nil {
		return nil, status.Error(codes.InvalidArgument, checked.refusal.Error())
	}
	return req, nil
}

// A checkedHeartbeat wraps a request to override its Unmarshal, and so sees the raw bytes in gRPC's
// buffer. A custom codec could do that too, but would apply to the whole server.
type checkedHeartbeat struct {
	protoreflect.Message
	// refusal is not returned by Unmarshal, because gRPC would report it as Internal.
	refusal error
}

func (h *checkedHeartbeat) ProtoReflect() protoreflect.Message { return h }
func (h *checkedHeartbeat) ProtoMethods() *protoiface.Methods  { return checkedMethods }

var checkedMethods = &protoiface.Methods{
	Unmarshal: func(in protoiface.UnmarshalInput) (protoiface.UnmarshalOutput, error) {
		h := in.Message.(*checkedHeartbeat)
		h.refusal = unmarshalHeartbeat(in.Buf, h.Interface())
		return protoiface.UnmarshalOutput{Flags: protoiface.UnmarshalInitialized}, nil
	},
}

// unmarshalHeartbeat checks a request against the limits, and decodes it. It drops unknown fields,
// which would otherwise stay in memory with a store's description or a disputed report.
func unmarshalHeartbeat(encoded []byte, into proto.Message) error {
	if err := checkHeartbeat(encoded); err != nil {
		return err
	}
	if err := (proto.UnmarshalOptions{DiscardUnknown: true, Merge: true}).Unmarshal(encoded, into); err != nil {
		return fmt.Errorf("the request cannot be decoded: %w", err)
	}
	return nil
}

// checkHeartbeat counts the repeated elements of an encoded heartbeat, without allocating. It
// limits only the total number of peers in the request. So a region with a few too many peers
// passes here, and later only that region is refused, without ending the stream.
func checkHeartbeat(encoded []byte) error {
	const maxPeers = pb.MaxRegionsInRequest * pb.MaxPeers
	var regions, peers, labels int
	for number, content, rest := nextBytesField(encoded); number != 0; number, content, rest = nextBytesField(rest) {
		switch number {
		case regionsField:
			regions, peers = regions+1, peers+countField(content, peersField)
		case storeField:
			labels += countField(content, labelsField) // Protobuf merges a store field that occurs twice.
		default:
		}
	}
	switch {
	case regions > pb.MaxRegionsInRequest:
		return fmt.Errorf("a request has %d regions, and the limit is %d", regions, pb.MaxRegionsInRequest)
	case peers > maxPeers:
		return fmt.Errorf("a request has %d peers, and the limit is %d for each region", peers, pb.MaxPeers)
	case labels > pb.MaxLabels:
		return fmt.Errorf("the store has %d labels, and the limit is %d", labels, pb.MaxLabels)
	default:
		return nil
	}
}

func countField(encoded []byte, field protowire.Number) (n int) {
	for number, _, rest := nextBytesField(encoded); number != 0; number, _, rest = nextBytesField(rest) {
		if number == field {
			n++
		}
	}
	return n
}

// nextBytesField returns the next length-delimited field, and the bytes after it. The field number
// is zero at the end of the input, and at malformed input, where the real decoder stops too.
func nextBytesField(encoded []byte) (_ protowire.Number, content, rest []byte) {
	for len(encoded) > 0 {
		number, kind, tagSize := protowire.ConsumeTag(encoded)
		if tagSize < 0 {
			break
		}
		encoded = encoded[tagSize:]
		if kind == protowire.BytesType {
			content, size := protowire.ConsumeBytes(encoded)
			if size < 0 {
				break
			}
			return number, content, encoded[size:]
		}
		size := protowire.ConsumeFieldValue(number, kind, encoded)
		if size < 0 {
			break
		}
		encoded = encoded[size:]
	}
	return 0, nil, nil
}
