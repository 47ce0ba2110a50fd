package tso

import (
	"hash/fnv"

	"google.golang.org/grpc"

	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/services/tso/internal/pdwire"
)

// registerPD serves the part of TiKV PD's API that PD's clients need to get timestamps. The service
// descriptions are written by hand: generated ones would declare the protobuf package pdpb, which
// conflicts with kvproto if both are in one binary. Every method is registered as a stream, because
// on the wire a unary call is a stream with one message each way.
func registerPD(server grpc.ServiceRegistrar, s *service) {
	register := func(name string, methods map[string]func(grpc.ServerStream) error) {
		desc := &grpc.ServiceDesc{ServiceName: name}
		for method, handle := range methods {
			desc.Streams = append(desc.Streams, grpc.StreamDesc{
				StreamName: method, ClientStreams: true, ServerStreams: true,
				Handler: func(_ any, stream grpc.ServerStream) error { return handle(stream) },
			})
		}
		server.RegisterService(desc, nil)
	}
	pd := pdServer{service: s, header: &pdwire.Header{ClusterId: s.in.ClusterID()}}
	register("pdpb.PD", map[string]func(grpc.ServerStream) error{"GetMembers": pd.getMembers, "Tso": pd.tso})
	register("meta_storagepb.MetaStorage", map[string]func(grpc.ServerStream) error{"Get": pd.emptyGet})
}

type pdServer struct {
	*service
	header *pdwire.Header
}

func (s pdServer) getMembers(stream grpc.ServerStream) error {
	if err := stream.RecvMsg(new(pdwire.Empty)); err != nil {
		return err
	}
	primary := s.in.Primary()
	// Fail if this instance cannot know the primary. PD's client trusts the first answer that has a
	// leader, and asks the next instance after an error.
	if !primary.Held() && s.in.Problem() != nil {
		return s.in.NotLeader()
	}
	resp := &pdwire.GetMembersResponse{Header: s.header}
	for _, in := range s.in.Instances() {
		member := s.member(in.Name, in.Address, in.Version)
		resp.Members = append(resp.Members, member)
		if in.Address == primary.Address {
			resp.Leader = member
		}
	}
	if primary.Held() && resp.Leader == nil { // The primary's registration has expired.
		resp.Leader = s.member(primary.Name, primary.Address, "")
		resp.Members = append(resp.Members, resp.Leader)
	}
	resp.EtcdLeader = resp.Leader
	return stream.SendMsg(resp)
}

func (s pdServer) member(name, address, version string) *pdwire.Member {
	url := "http://" + address
	if s.in.Secure() {
		url = "https://" + address
	}
	id := fnv.New64a()
	id.Write([]byte(address))
	return &pdwire.Member{Name: name, MemberId: id.Sum64(), ClientUrls: []string{url}, BinaryVersion: version}
}

// tso reports errors only as the stream's status. PD's client reads a reply with
// an error in its header as timestamp zero, and panics.
func (s pdServer) tso(stream grpc.ServerStream) error {
	for req := new(pdwire.TsoRequest); ; {
		if err := stream.RecvMsg(req); err != nil {
			return endOfStream(err)
		}
		first, err := s.allocate(stream.Context(), req.GetHeader().GetClusterId(), req.GetCount())
		if err != nil {
			return err
		}
		last := first + tso.Timestamp(req.GetCount()) - 1
		if err := stream.SendMsg(&pdwire.TsoResponse{
			Header: s.header, Count: req.GetCount(),
			Timestamp: &pdwire.Timestamp{Physical: last.Physical(), Logical: last.Logical()},
		}); err != nil {
			return err
		}
	}
}

// emptyGet answers MetaStorage/Get with an empty response. Without it, newer PD clients retry for
// five seconds at start-up.
func (s pdServer) emptyGet(stream grpc.ServerStream) error {
	if err := stream.RecvMsg(new(pdwire.Empty)); err != nil {
		return err
	}
	return stream.SendMsg(new(pdwire.Empty))
}
