package harness

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tenure/tenure/libs/api/hostpb"
	"github.com/tenure/tenure/libs/claim/election"
)

// Key returns one of a service's etcd keys, under the default prefix.
func Key(service, name string) string { return "/tenure/" + service + "/" + name }

// InstanceFlags returns the flags that run an instance of a service on the testbed's etcd. The
// extra flags override the defaults.
func (b *Testbed) InstanceFlags(name string, extra ...string) []string {
	_, ownIP := b.Env.IPs()
	flags := []string{"--name=" + name, "--listen-addr=" + ownIP + ":0", "--dial-timeout=30s"}
	// A second --endpoints would add to the first instead of replacing it.
	if !slices.ContainsFunc(extra, func(flag string) bool { return strings.HasPrefix(flag, "--endpoints=") }) {
		flags = append(flags, "--endpoints="+strings.Join(b.Endpoints, ","))
	}
	return append(flags, extra...)
}

// Connect returns a plaintext gRPC connection that is closed with the scope.
func (s *Scope) Connect(address string, opts ...grpc.DialOption) *grpc.ClientConn {
	conn, err := grpc.NewClient(address, append(opts, grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	s.Must(err)
	s.Defer(func() { _ = conn.Close() })
	return conn
}

// An Instance is a process that serves gRPC.
type Instance struct {
	*Process
	Address string
	// Conn reaches this instance, whether or not it is the primary.
	Conn *grpc.ClientConn
}

// AwaitServing waits until the process has logged the address that it listens on.
func (p *Process) AwaitServing() Instance {
	address := p.awaitValue("listen_addr")
	return Instance{p, address, p.scope.Connect(address)}
}

// Handover asks the instance to hand its term to a successor, or to any standby if that is "".
func (in Instance) Handover(ctx context.Context, successor string) error {
	_, err := hostpb.NewHostServiceClient(in.Conn).Handover(ctx, &hostpb.HandoverRequest{Successor: successor})
	return err
}

// A Service is the instances of one program, which elect a primary.
type Service struct {
	bed       *Testbed
	program   string
	flags     []string
	instances []Instance
}

// StartService starts n instances with the same flags, and waits for a primary.
func (b *Testbed) StartService(program string, n int, flags ...string) *Service {
	s := &Service{bed: b, program: program, flags: flags}
	for range n {
		s.Add()
	}
	s.Primary()
	return s
}

// Add starts one more instance, and waits until it campaigns.
func (s *Service) Add() Instance {
	name := fmt.Sprintf("%s-%d", s.program, len(s.instances)+1)
	in := s.bed.Start(name, s.program, s.bed.InstanceFlags(name, s.flags...)...).AwaitLog("campaigning").AwaitServing()
	s.instances = append(s.instances, in)
	return in
}

// Running returns the instances that have not exited.
func (s *Service) Running() []Instance {
	return slices.DeleteFunc(slices.Clone(s.instances), Instance.Exited)
}

// Endpoints returns the addresses of the running instances.
func (s *Service) Endpoints() (addresses []string) {
	for _, in := range s.Running() {
		addresses = append(addresses, in.Address)
	}
	return addresses
}

// Primary waits until etcd names a running instance as the primary, other than those in except.
func (s *Service) Primary(except ...Instance) (primary Instance) {
	s.bed.Until("there is a primary", func() bool {
		current, _ := election.Current(s.bed.Ctx, s.bed.Client, Key(s.program, "primary"))
		return slices.ContainsFunc(s.Running(), func(in Instance) bool {
			primary = in
			return in.Name == current.Name && !slices.Contains(except, in)
		})
	})
	return primary
}
