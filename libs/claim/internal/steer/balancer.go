package steer

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/balancer"
	"google.golang.org/grpc/balancer/roundrobin"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/resolver"
)

const (
	name         = "tenure_steer"
	recheckDelay = 100 * time.Millisecond
)

// gRPC lets a balancer be registered only during initialization.
func init() { balancer.Register(builder{}) }

// DialOptions make a client use the balancer. etcd's resolver asks for round_robin,
// so its service config is turned off.
func DialOptions() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithDisableServiceConfig(),
		grpc.WithDefaultServiceConfig(`{"loadBalancingConfig": [{"` + name + `": {}}]}`),
	}
}

type builder struct{}

func (builder) Name() string { return name }

// Build leaves the connections to gRPC's round_robin, and replaces only its choice among them.
func (builder) Build(conn balancer.ClientConn, opts balancer.BuildOptions) balancer.Balancer {
	s := &steerer{ClientConn: conn}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.recheck = time.AfterFunc(recheckDelay, s.wake)
	return closingBalancer{balancer.Get(roundrobin.Name).Build(s, opts), s}
}

// A steerer wraps the ClientConn that round_robin is given, in order to track its connections and
// replace its picker.
type steerer struct {
	balancer.ClientConn
	ctx    context.Context // ends the probes
	cancel context.CancelFunc

	publishing sync.Mutex
	state      balancer.State // round_robin's latest

	mu      sync.Mutex
	members []*member // those that are connected
	next    int       // the index of the member to try first
	waiting bool      // a request is waiting for a probe
	// recheck wakes the waiting requests if nothing else does. Each then picks again, which sends a
	// new probe to the members that refused their last one.
	recheck *time.Timer
}

// A member is one connection, for as long as it stays ready.
type member struct {
	health
	subConn balancer.SubConn
	direct  grpc.ClientConnInterface // sends to this member only, without the client's interceptors
}

func (s *steerer) NewSubConn(addrs []resolver.Address, opts balancer.NewSubConnOptions) (balancer.SubConn, error) {
	var subConn balancer.SubConn
	listener := opts.StateListener
	opts.StateListener = func(state balancer.SubConnState) {
		s.setConnected(subConn, state.ConnectivityState == connectivity.Ready)
		listener(state)
	}
	subConn, err := s.ClientConn.NewSubConn(addrs, opts) //nolint:staticcheck // Only its use with several addresses is deprecated.
	return subConn, err
}

func (s *steerer) setConnected(subConn balancer.SubConn, connected bool) {
	s.mu.Lock()
	s.members = slices.DeleteFunc(s.members, func(m *member) bool { return m.subConn == subConn })
	if connected {
		// gRPC drops the producer by itself when the connection's state changes.
		producer, _ := subConn.GetOrBuildProducer(directBuilder{})
		direct, _ := producer.(grpc.ClientConnInterface)
		s.members = append(s.members, &member{subConn: subConn, direct: direct})
	}
	s.mu.Unlock()
	s.wake()
}

// directBuilder gives access to a single connection, which gRPC hands only to a "producer".
type directBuilder struct{}

func (directBuilder) Build(conn any) (balancer.Producer, func()) { return conn, func() {} }

func (s *steerer) UpdateState(state balancer.State) {
	s.publishing.Lock()
	defer s.publishing.Unlock()
	s.state = state
	s.publish()
}

// wake makes the waiting requests pick a member again. gRPC does that whenever it is given a new
// picker.
func (s *steerer) wake() {
	s.mu.Lock()
	waiting := s.waiting
	s.waiting = false
	s.mu.Unlock()
	if waiting {
		s.publishing.Lock()
		defer s.publishing.Unlock()
		s.publish()
	}
}

func (s *steerer) publish() {
	s.ClientConn.UpdateState(balancer.State{ConnectivityState: s.state.ConnectivityState, Picker: picker{s, s.state.Picker}})
}

// closingBalancer is round_robin's balancer, with a Close that also ends the probes.
type closingBalancer struct {
	balancer.Balancer
	steerer *steerer
}

func (c closingBalancer) Close() {
	c.steerer.cancel()
	c.Balancer.Close()
}
