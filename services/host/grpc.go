package host

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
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

func (in *Instance) newServer(service Service) (*grpc.Server, error) {
	opts := []grpc.ServerOption{
		// One span for each call or stream, none for a message.
		grpc.StatsHandler(otelgrpc.NewServerHandler(otelgrpc.WithFilter(filters.Not(filters.HealthCheck())))),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		// A fixed flow-control window turns off gRPC's bandwidth estimation, which would add a ping
		// to every small exchange.
		grpc.StaticStreamWindowSize(1 << 20), grpc.StaticConnWindowSize(1 << 20),
		// Keep this short: Stop waits for connections that have stalled in their handshake.
		grpc.ConnectionTimeout(2 * time.Second),
		grpc.WaitForHandlers(true),
	}
	if in.Secure() {
		tlsConfig, err := in.cfg.reloadingTLS(in.log)
		if err != nil {
			return nil, err
		}
		opts = append(opts, grpc.Creds(credentials.NewTLS(tlsConfig)))
	}
	server := grpc.NewServer(append(opts, in.accessOptions()...)...)
	service.Register(server)
	hostpb.RegisterHostServiceServer(server, &hostServer{in: in})
	healthpb.RegisterHealthServer(server, in.health)
	reflection.Register(reflectionFilter{server})
	return server, nil
}

// reflectionFilter hides from gRPC reflection any service that has no registered protobuf
// descriptor. Tools such as grpcurl fail on those.
type reflectionFilter struct{ *grpc.Server }

func (d reflectionFilter) GetServiceInfo() map[string]grpc.ServiceInfo {
	services := d.Server.GetServiceInfo()
	maps.DeleteFunc(services, func(name string, _ grpc.ServiceInfo) bool {
		_, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(name))
		return err != nil
	})
	return services
}

type hostServer struct {
	hostpb.UnimplementedHostServiceServer
	in *Instance
}

func primaryMessage(p election.Primary) *hostpb.Primary {
	if !p.Held() {
		return nil
	}
	return &hostpb.Primary{Name: p.Name, Address: p.Address, Token: int64(p.Token)}
}

// problemText returns the text of an error as valid UTF-8, which protobuf strings require. It
// truncates the text, because a gRPC status is sent in a header.
func problemText(problem error) string {
	return strings.ToValidUTF8(fmt.Sprintf("%.512s", errorText(problem)), "\uFFFD")
}

func (s *hostServer) view() *hostpb.View {
	in := s.in
	primary, problem := in.primaryAndProblem()
	view := &hostpb.View{
		Service: in.spec.Name, ClusterId: in.clusterID, Primary: primaryMessage(primary), Problem: problemText(problem),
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

// Watch sends the current view after each change. Nothing is queued, so a slow client skips
// intermediate views.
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
	// Read the term once. However long the rest of the call takes, it must not end a later term.
	term := s.in.currentTerm()
	if term == nil {
		return nil, s.in.NotLeader()
	}
	token, successor := int64(term.Token()), req.GetSuccessor()
	if req.GetToken() != 0 && req.GetToken() != token {
		return nil, grpcstatus.Errorf(codes.FailedPrecondition, "the request is for term %d, but %s is in term %d", req.GetToken(), s.in.name, token)
	}
	// Log first: the handover goes on even if the caller stops waiting for it.
	log := s.in.log.With("caller", Caller(ctx), "token", token, "successor", fmt.Sprintf("%.512s", successor))
	log.InfoContext(ctx, "asked to hand over")
	if err := s.checkSuccessor(ctx, successor); err != nil {
		return nil, err
	}
	switch err := term.Handover(ctx, successor); {
	case errors.Is(err, election.ErrNotPrimary):
		return nil, s.in.NotLeader()
	case err != nil:
		return nil, grpcstatus.Errorf(codes.Aborted, "handover: %v", err)
	default:
		log.InfoContext(ctx, "handed over")
		return &hostpb.HandoverResponse{}, nil
	}
}

// checkSuccessor refuses a handover if the named successor is not registered or, when none is
// named, if no other instance is. Such a handover would leave the service without a primary for one
// term length.
func (s *hostServer) checkSuccessor(ctx context.Context, successor string) error {
	instances, err := s.in.registry.List(ctx)
	switch {
	case err != nil:
		return grpcstatus.Error(codes.Unavailable, err.Error())
	case slices.ContainsFunc(instances, func(i registry.Instance) bool {
		return i.Name != "" && (i.Name == successor || (successor == "" && i.Address != s.in.address))
	}):
		return nil
	case successor == "":
		return grpcstatus.Error(codes.NotFound, "no other instance is registered")
	default:
		return grpcstatus.Errorf(codes.NotFound, "no instance named %.512q is registered", successor)
	}
}
