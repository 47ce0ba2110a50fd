package hosttest

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/services/host"
)

// Concatenate replaces the file at path, in one step, with the contents of the others.
func (f *Fixture) Concatenate(path string, others ...string) string {
	f.Helper()
	var all []byte
	for _, other := range others {
		content, err := os.ReadFile(filepath.Clean(other))
		f.OK(err)
		all = append(all, content...)
	}
	f.OK(os.WriteFile(path+".new", all, 0o600)) //nolint:gosec // It is the test's own.
	f.OK(os.Rename(path+".new", path))
	return path
}

// Presenting returns the option with which a client trusts the bundle, and presents the certificate of client.
func (f *Fixture) Presenting(client *claimtest.Certs, bundle string) grpc.DialOption {
	f.Helper()
	cfg, err := transport.TLSInfo{TrustedCAFile: bundle, CertFile: client.Cert, KeyFile: client.Key}.ClientConfig()
	f.OK(err)
	return grpc.WithTransportCredentials(credentials.NewTLS(cfg))
}

// StartRestricted runs a host with --admins and --stores. It returns a connection for each kind of caller.
func (f *Fixture) StartRestricted(spec host.Spec) (*Host, map[host.Access]*grpc.ClientConn) {
	f.Helper()
	admin, store, other := claimtest.NewCerts(f, "admin"), claimtest.NewCerts(f, "1.stores"), claimtest.NewCerts(f, "other")
	bundle := f.Concatenate(filepath.Join(f.TempDir(), "bundle"), admin.CA, store.CA, other.CA)
	h := f.Start(spec, "a", "--cert-file="+other.Cert, "--key-file="+other.Key, "--trusted-ca-file="+bundle, "--admins=admin", "--stores=*.stores")
	return h, map[host.Access]*grpc.ClientConn{
		host.Admins: h.Dial(f.Presenting(admin, bundle)), host.Stores: h.Dial(f.Presenting(store, bundle)), host.Anyone: h.Dial(f.Presenting(other, bundle)),
	}
}

// CheckAccess calls every method of the service and of its host, as an admin, as a store and as neither.
// want says who may call each of the service's methods, named as in "TimestampService/Advance". A
// method that it leaves out fails the test.
func (f *Fixture) CheckAccess(spec host.Spec, want map[string]host.Access) {
	f.Helper()
	maps.Copy(want, map[string]host.Access{
		"HostService/Handover": host.Admins, "HostService/Describe": host.Anyone, "HostService/Watch": host.Anyone,
		"Health/Check": host.Anyone, "Health/List": host.Anyone, "Health/Watch": host.Anyone, "ServerReflection/ServerReflectionInfo": host.Anyone,
	})
	// Reflection does not show a service that has no protobuf descriptor, so ask the service too.
	registered, newService := make(chan []string, 1), spec.New
	spec.New = func(ctx context.Context, in *host.Instance) (host.Service, error) {
		service, err := newService(ctx, in)
		if err == nil {
			registered <- registeredMethods(service)
		}
		return service, err
	}
	h, callers := f.StartRestricted(spec)
	unseen := maps.Clone(want)
	for _, method := range slices.Compact(slices.Sorted(slices.Values(append(f.reflectedMethods(callers[host.Anyone]), <-registered...)))) {
		short := method[strings.LastIndex(method, ".")+1:]
		access, ok := want[short]
		if delete(unseen, short); !ok {
			f.Errorf("the test does not say who may call %s", short)
		}
		for caller, name := range map[host.Access]string{host.Admins: "an admin", host.Stores: "a store", host.Anyone: "another client"} {
			err := f.callWithEmptyRequest(callers[caller], method)
			refused := status.Code(err) == codes.PermissionDenied || status.Code(err) == codes.Unauthenticated
			if allowed := access == host.Anyone || access == caller; refused == allowed {
				f.Errorf("%s calls %s, and gets the error %v", name, method, err)
			}
		}
		if access != host.Anyone {
			h.Await(`msg="call refused" name=a caller="claimtest at 127.0.0.1:\d+" method=` + method)
		}
	}
	if len(unseen) > 0 {
		f.Errorf("these methods are not served: %v", slices.Sorted(maps.Keys(unseen)))
	}
}

func registeredMethods(service host.Service) (methods []string) {
	server := grpc.NewServer()
	defer server.Stop()
	service.Register(server)
	for name, info := range server.GetServiceInfo() {
		for _, method := range info.Methods {
			methods = append(methods, "/"+name+"/"+method.Name)
		}
	}
	return methods
}

func (f *Fixture) reflectedMethods(conn *grpc.ClientConn) (methods []string) {
	stream, err := reflectionpb.NewServerReflectionClient(conn).ServerReflectionInfo(f.Ctx)
	f.OK(err)
	f.OK(stream.Send(&reflectionpb.ServerReflectionRequest{MessageRequest: &reflectionpb.ServerReflectionRequest_ListServices{}}))
	resp, err := stream.Recv()
	f.OK(err)
	for _, listed := range resp.GetListServicesResponse().GetService() {
		descriptor, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(listed.GetName()))
		f.OK(err)
		service, _ := descriptor.(protoreflect.ServiceDescriptor)
		for i := range service.Methods().Len() {
			methods = append(methods, "/"+listed.GetName()+"/"+string(service.Methods().Get(i).Name()))
		}
	}
	return methods
}

// callWithEmptyRequest returns the error of the first reply. On the wire every kind of method is a stream.
func (f *Fixture) callWithEmptyRequest(conn *grpc.ClientConn, method string) error {
	ctx, cancel := context.WithTimeout(f.Ctx, 20*time.Second)
	defer cancel()
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
	f.OK(err)
	_ = stream.SendMsg(new(emptypb.Empty)) // If it fails, RecvMsg says why.
	f.OK(stream.CloseSend())
	return stream.RecvMsg(new(emptypb.Empty))
}
