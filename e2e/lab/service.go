package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tenure/tenure/libs/api/hostpb"
	"github.com/tenure/tenure/libs/claim/election"
)

// Key returns one of a service's keys, under the default prefix.
func Key(service, name string) string { return "/tenure/" + service + "/" + name }

// InstanceFlags returns the flags that put a service's instance in this lab.
// Flags that follow override them, but for --endpoints, which is left out if
// extra has it.
func (l *Lab) InstanceFlags(name string, extra ...string) []string {
	_, theirs := l.site.IPs()
	flags := []string{"--name=" + name, "--listen-addr=" + theirs + ":0", "--dial-timeout=30s"}
	if !slices.ContainsFunc(extra, func(flag string) bool { return strings.HasPrefix(flag, "--endpoints=") }) {
		flags = append(flags, "--endpoints="+strings.Join(l.Endpoints, ","))
	}
	return append(flags, extra...)
}

// An Instance is a process that serves gRPC.
type Instance struct {
	*Process
	// Address is where it listens.
	Address string
}

// Serving waits until p listens.
func Serving(ctx context.Context, p *Process) (Instance, error) {
	address, err := p.AwaitValue(ctx, "listen_addr")
	return Instance{p, address}, err
}

// Dial returns a plaintext connection to this one instance.
func (in Instance) Dial() (*grpc.ClientConn, error) {
	return grpc.NewClient(in.Address, grpc.WithTransportCredentials(insecure.NewCredentials()))
}

// Handover asks this instance to hand over.
func (in Instance) Handover(ctx context.Context, successor string) error {
	conn, err := in.Dial()
	if err != nil {
		return err
	}
	_, err = hostpb.NewHostServiceClient(conn).Handover(ctx, &hostpb.HandoverRequest{Successor: successor})
	return errors.Join(err, conn.Close())
}

// A Service is a set of processes of one program.
type Service struct {
	lab       *Lab
	program   string
	flags     []string
	instances []Instance
}

// Start starts n instances with the same flags, and waits for a primary.
func (l *Lab) Start(ctx context.Context, program string, n int, flags ...string) (*Service, error) {
	s := &Service{lab: l, program: program, flags: flags}
	for range n {
		if _, err := s.Add(ctx); err != nil {
			return nil, err
		}
	}
	_, err := s.Primary(ctx)
	return s, err
}

// Add starts one more instance, and waits until it campaigns.
func (s *Service) Add(ctx context.Context) (Instance, error) {
	name := fmt.Sprintf("%s-%d", s.program, len(s.instances)+1)
	p, err := s.lab.Run(name, s.program, s.lab.InstanceFlags(name, s.flags...)...)
	if err != nil {
		return Instance{}, err
	}
	if _, err := p.AwaitLog(ctx, "campaigning"); err != nil {
		return Instance{}, err
	}
	in, err := Serving(ctx, p)
	s.instances = append(s.instances, in)
	return in, err
}

// Running returns the instances that have not exited.
func (s *Service) Running() []Instance {
	return slices.DeleteFunc(slices.Clone(s.instances), Instance.Exited)
}

// Endpoints returns the addresses of the running instances.
func (s *Service) Endpoints() []string {
	var addresses []string
	for _, in := range s.Running() {
		addresses = append(addresses, in.Address)
	}
	return addresses
}

// Primary waits until etcd names a running instance, other than those given.
func (s *Service) Primary(ctx context.Context, except ...Instance) (primary Instance, err error) {
	err = Until(ctx, "there is a primary", func() bool {
		current, _ := election.Current(ctx, s.lab.Client, Key(s.program, "primary"))
		return slices.ContainsFunc(s.Running(), func(in Instance) bool {
			primary = in
			return in.Name == current.Name && !slices.Contains(except, in)
		})
	})
	return primary, err
}
