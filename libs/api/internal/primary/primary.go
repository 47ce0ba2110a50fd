// Package primary finds and follows the primary of an elected service.
package primary

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/api/hostpb"
)

// maxRedialDelay is the longest wait between two attempts to reach an instance. It is short because
// an instance that restarts may become the primary within moments.
const maxRedialDelay = 200 * time.Millisecond

// A Target is where the primary is believed to be. Conn is nil if none is known.
type Target struct {
	Address   string
	ClusterID uint64
	Conn      *grpc.ClientConn
	// Term ends when a different term is reported, or the tracker is closed.
	Term context.Context

	token int64
}

// A Tracker follows the primary of one cluster: the cluster of the first instance that answers. It
// watches every instance, because a frozen primary keeps its connections open, and only the other
// instances can report its successor. A Tracker is safe for concurrent use.
type Tracker struct {
	service string
	seeds   []string
	opts    []grpc.DialOption

	ctx      context.Context
	cancel   context.CancelFunc
	watchers sync.WaitGroup

	mu      sync.Mutex
	peers   map[string]*peer
	target  Target
	endTerm context.CancelFunc
}

type peer struct {
	conn *grpc.ClientConn
	stop context.CancelFunc
	view *hostpb.View // nil unless the Watch stream is working
	err  error        // why the last Watch stream failed
}

// New returns a tracker that starts from cfg.Endpoints.
func New(service string, cfg Config) (*Tracker, error) {
	seeds, err := cfg.seeds()
	if err != nil {
		return nil, err
	}
	t := &Tracker{service: service, seeds: seeds, peers: map[string]*peer{}}
	t.opts = append([]grpc.DialOption{
		grpc.WithTransportCredentials(cfg.credentials()),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: maxRedialDelay / 10, Multiplier: 1.6, Jitter: 0.2, MaxDelay: maxRedialDelay},
			MinConnectTimeout: 5 * time.Second,
		}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 3 * time.Second}),
		// A fixed flow-control window turns off gRPC's bandwidth estimation, which would add a ping
		// to every small exchange.
		grpc.WithInitialWindowSize(1 << 20), grpc.WithInitialConnWindowSize(1 << 20),
	}, cfg.DialOptions...)
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.target.Term, t.endTerm = context.WithCancel(t.ctx)

	var errs []error
	t.mu.Lock()
	for _, address := range seeds {
		errs = append(errs, t.add(address))
	}
	t.mu.Unlock()
	if err := errors.Join(errs...); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Close closes the connections.
func (t *Tracker) Close() {
	t.cancel()
	t.watchers.Wait()
}

// Target returns the newest primary that any instance has reported.
func (t *Tracker) Target() Target {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.target
}

// Problem describes why a call has no answer yet.
func (t *Tracker) Problem() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.target.Conn != nil {
		return fmt.Errorf("the primary at %s has not answered", t.target.Address)
	}
	for _, address := range slices.Sorted(maps.Keys(t.peers)) {
		if err := t.peers[address].err; err != nil {
			return fmt.Errorf("no primary found: %s: %s", address, status.Convert(err).Message())
		}
	}
	return errors.New("no instance has named a primary")
}

// reportedProblem returns a problem that an instance reports, and that instance's address. It
// prefers the primary's. Both results are empty if no instance reports a problem.
func (t *Tracker) reportedProblem() (address, problem string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, address := range append([]string{t.target.Address}, slices.Sorted(maps.Keys(t.peers))...) {
		if p := t.peers[address]; p != nil && p.view.GetProblem() != "" {
			return address, p.view.GetProblem()
		}
	}
	return "", ""
}

// add starts to watch address, unless it is watched already. The caller holds t.mu.
func (t *Tracker) add(address string) error {
	if t.peers[address] != nil {
		return nil
	}
	// Resolve at each connection: the dns resolver would keep a pod's old IP
	// address for 30 seconds.
	conn, err := grpc.NewClient("passthrough:///"+address, t.opts...)
	if err != nil {
		return fmt.Errorf("address %q: %w", address, err)
	}
	ctx, stop := context.WithCancel(t.ctx)
	p := &peer{conn: conn, stop: stop}
	t.peers[address] = p
	t.watchers.Go(func() {
		defer conn.Close()
		for retries := NewBackoff(maxRedialDelay); ctx.Err() == nil; retries.Pause(ctx) {
			err := t.watch(ctx, p)
			t.mu.Lock()
			p.view, p.err = nil, err
			t.mu.Unlock()
		}
	})
	return nil
}

func (t *Tracker) watch(ctx context.Context, p *peer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := hostpb.NewHostServiceClient(p.conn).Watch(ctx, &hostpb.WatchRequest{})
	for err == nil {
		var resp *hostpb.WatchResponse
		if resp, err = stream.Recv(); err == nil {
			err = t.recordView(p, resp.GetView())
		}
	}
	return err
}

func (t *Tracker) recordView(from *peer, view *hostpb.View) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if view.GetService() != t.service {
		return fmt.Errorf("it serves %q, not %q", view.GetService(), t.service)
	}
	if known := t.target.ClusterID; known != 0 && view.GetClusterId() != known {
		return fmt.Errorf("it belongs to cluster %d, not %d", view.GetClusterId(), known)
	}
	t.target.ClusterID, from.view, from.err = view.GetClusterId(), view, nil
	return t.reconcile()
}

// reconcile updates the set of peers and the target from the peers' current views. It does not
// remember earlier tokens, so it still follows a cluster whose tokens went back after a restore.
func (t *Tracker) reconcile() error {
	var newest *hostpb.Primary
	wanted := append([]string{t.target.Address}, t.seeds...)
	for _, p := range t.peers {
		if primary := p.view.GetPrimary(); primary.GetToken() > newest.GetToken() {
			newest = primary
		}
		for _, in := range p.view.GetInstances() {
			wanted = append(wanted, in.GetAddress())
		}
	}
	wanted = slices.DeleteFunc(append(wanted, newest.GetAddress()), func(address string) bool { return address == "" })
	for _, address := range wanted {
		if err := t.add(address); err != nil {
			return err
		}
	}
	for address, p := range t.peers {
		if !slices.Contains(wanted, address) {
			p.stop()
			delete(t.peers, address)
		}
	}

	if p := t.peers[newest.GetAddress()]; p != nil && (newest.GetToken() != t.target.token || p.conn != t.target.Conn) {
		t.endTerm()
		t.target.Address, t.target.Conn, t.target.token = newest.GetAddress(), p.conn, newest.GetToken()
		t.target.Term, t.endTerm = context.WithCancel(t.ctx)
	}
	return nil
}
