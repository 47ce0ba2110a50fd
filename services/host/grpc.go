package host

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc/filters"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"
	grpcstatus "google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/tenure/tenure/libs/api/hostpb"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/claim/registry"
)

func (in *Instance) newServer(service Service, candidate *election.Candidate) (*grpc.Server, error) {
	opts := []grpc.ServerOption{
		// One span for each call or stream, none for a message.
		grpc.StatsHandler(otelgrpc.NewServerHandler(otelgrpc.WithFilter(filters.Not(filters.HealthCheck())))),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		// A fixed window turns off bandwidth probes, which would add a ping to
		// every small exchange.
		grpc.StaticStreamWindowSize(1 << 20), grpc.StaticConnWindowSize(1 << 20),
		// Stop waits for a connection that is silent in its handshake.
		grpc.ConnectionTimeout(2 * time.Second),
		grpc.WaitForHandlers(true),
	}
	tlsConfig, err := in.cfg.serverTLS()
	if err != nil {
		return nil, err
	}
	if tlsConfig != nil {
		opts = append(opts, grpc.Creds(credentials.NewTLS(tlsConfig)))
	}
	server := grpc.NewServer(opts...)
	service.Register(server)
	hostpb.RegisterHostServiceServer(server, &hostServer{in: in, candidate: candidate})
	healthpb.RegisterHealthServer(server, in.status.health)
	reflection.Register(describable{server})
	return server, nil
}

// describable keeps from reflection the services that have no descriptor under
// their own name. Tools such as grpcurl fail on those.
type describable struct{ *grpc.Server }

func (d describable) GetServiceInfo() map[string]grpc.ServiceInfo {
	services := d.Server.GetServiceInfo()
	maps.DeleteFunc(services, func(name string, _ grpc.ServiceInfo) bool {
		_, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(name))
		return err != nil
	})
	return services
}

type hostServer struct {
	hostpb.UnimplementedHostServiceServer
	in        *Instance
	candidate *election.Candidate
}

func primaryMessage(p election.Primary) *hostpb.Primary {
	if !p.Held() {
		return nil
	}
	return &hostpb.Primary{Name: p.Name, Address: p.Address, Token: int64(p.Token)}
}

func (s *hostServer) view() *hostpb.View {
	in := s.in
	view := &hostpb.View{
		Service: in.spec.Name, ClusterId: in.clusterID, Primary: primaryMessage(in.Primary()),
		Self: &hostpb.Instance{Name: in.name, Address: in.address, Version: in.cfg.Version},
	}
	for _, i := range in.Instances() {
		view.Instances = append(view.Instances, &hostpb.Instance{Name: i.Name, Address: i.Address, Version: i.Version})
	}
	return view
}

func (s *hostServer) Describe(context.Context, *hostpb.DescribeRequest) (*hostpb.DescribeResponse, error) {
	return &hostpb.DescribeResponse{View: s.view()}, nil
}

// Watch queues nothing for a slow client, which just misses views in between.
func (s *hostServer) Watch(_ *hostpb.WatchRequest, stream hostpb.HostService_WatchServer) error {
	for {
		changed := s.in.nextChange()
		if err := stream.Send(&hostpb.WatchResponse{View: s.view()}); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-stream.Context().Done():
			return nil
		}
	}
}

func (s *hostServer) Handover(ctx context.Context, req *hostpb.HandoverRequest) (*hostpb.HandoverResponse, error) {
	if service := req.GetService(); service != "" && service != s.in.spec.Name {
		return nil, grpcstatus.Errorf(codes.FailedPrecondition, "%s now belongs to %s, of the service %s", s.in.address, s.in.name, s.in.spec.Name)
	}
	// A handover to nobody would leave the service without a primary for a term.
	instances, err := s.in.registry.List(ctx)
	if err != nil {
		return nil, grpcstatus.Error(codes.Unavailable, err.Error())
	}
	successor := req.GetSuccessor()
	if !slices.ContainsFunc(instances, func(i registry.Instance) bool {
		return i.Name != "" && (i.Name == successor || (successor == "" && i.Address != s.in.address))
	}) {
		if successor == "" {
			return nil, grpcstatus.Error(codes.NotFound, "no other instance is registered")
		}
		return nil, grpcstatus.Errorf(codes.NotFound, "no instance named %.512q is registered", successor)
	}

	if token := s.in.token.Load(); req.GetToken() != 0 && req.GetToken() != token {
		if token == 0 {
			return nil, s.in.NotLeader()
		}
		return nil, grpcstatus.Errorf(codes.FailedPrecondition, "term %d is not that of %s, which is in term %d", req.GetToken(), s.in.name, token)
	}
	switch err := s.candidate.Handover(ctx, successor); {
	case errors.Is(err, election.ErrNotPrimary):
		return nil, s.in.NotLeader()
	case err != nil:
		return nil, grpcstatus.Errorf(codes.Aborted, "handover: %v", err)
	default:
		return &hostpb.HandoverResponse{}, nil
	}
}
