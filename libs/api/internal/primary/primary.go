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

// askTimeout bounds one question to one instance.
const askTimeout = 2 * time.Second

// A Target is where the primary is believed to be.
type Target struct {
	Address   string
	Token     int64
	ClusterID uint64
	Conn      *grpc.ClientConn
}

// A Tracker knows the instances of one cluster of one service: the first that
// answers. It is safe for concurrent use.
type Tracker struct {
	service string
	seeds   []string
	opts    []grpc.DialOption

	ctx    context.Context
	cancel context.CancelFunc
	asks   sync.WaitGroup

	mu      sync.Mutex
	peers   map[string]*peer
	target  Target
	changed chan struct{} // closed and replaced when target changes
}

type peer struct {
	conn   *grpc.ClientConn
	asking bool
	err    error // of the last question
}

// New returns a tracker that starts from the seeds, given as host:port.
func New(service string, seeds []string, opts ...grpc.DialOption) (*Tracker, error) {
	t := &Tracker{service: service, seeds: seeds, peers: map[string]*peer{}, changed: make(chan struct{})}
	t.opts = append([]grpc.DialOption{
		// A restarted instance may be the next primary within moments.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 200 * time.Millisecond},
			MinConnectTimeout: 5 * time.Second,
		}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 3 * time.Second}),
		// A fixed window turns off bandwidth probes, which would add a ping to
		// every small exchange.
		grpc.WithInitialWindowSize(1 << 20), grpc.WithInitialConnWindowSize(1 << 20),
	}, opts...)
	t.ctx, t.cancel = context.WithCancel(context.Background())
	for _, address := range seeds {
		if _, err := t.peer(address); err != nil {
			t.Close()
			return nil, err
		}
	}
	return t, nil
}

// Close closes the connections.
func (t *Tracker) Close() {
	t.mu.Lock()
	t.cancel()
	for _, p := range t.peers {
		_ = p.conn.Close()
	}
	t.mu.Unlock()
	t.asks.Wait()
}

// Target returns the newest primary heard of, with a nil Conn if there is none,
// and a channel that is closed when that changes.
func (t *Tracker) Target() (Target, <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.target, t.changed
}

// Problem says why no primary is known.
func (t *Tracker) Problem() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, address := range slices.Sorted(maps.Keys(t.peers)) {
		if err := t.peers[address].err; err != nil {
			return fmt.Errorf("no primary found: %s: %w", address, err)
		}
	}
	return errors.New("no instance has named a primary")
}

// Ask asks every instance who the primary is, and does not wait: one of them
// may be frozen.
func (t *Tracker) Ask() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for address, p := range t.peers {
		if !p.asking && t.ctx.Err() == nil {
			p.asking = true
			t.asks.Go(func() { t.ask(address, p) })
		}
	}
}

func (t *Tracker) ask(address string, p *peer) {
	ctx, cancel := context.WithTimeout(t.ctx, askTimeout)
	defer cancel()
	resp, err := hostpb.NewHostServiceClient(p.conn).Describe(ctx, &hostpb.DescribeRequest{})

	t.mu.Lock()
	defer t.mu.Unlock()
	p.asking = false
	switch known := t.target.ClusterID; {
	case err != nil:
		p.err = errors.New(status.Convert(err).Message())
	case resp.GetService() != t.service:
		p.err = fmt.Errorf("it serves %q, not %q", resp.GetService(), t.service)
	case known != 0 && resp.GetClusterId() != known:
		p.err = fmt.Errorf("it belongs to cluster %d, not %d", resp.GetClusterId(), known)
	case t.ctx.Err() == nil:
		t.target.ClusterID = resp.GetClusterId()
		p.err = t.learn(address, resp)
	}
}

// learn takes the answer of the instance at address. t.mu is held.
func (t *Tracker) learn(address string, resp *hostpb.DescribeResponse) error {
	primary := resp.GetPrimary()
	if primary.GetToken() < t.target.Token {
		return nil // It lags, or the term is vacant.
	}
	keep := map[string]bool{address: true, primary.GetAddress(): true, t.target.Address: true}
	for _, in := range resp.GetInstances() {
		keep[in.GetAddress()] = true
		if _, err := t.peer(in.GetAddress()); err != nil {
			return err
		}
	}
	maps.DeleteFunc(t.peers, func(address string, p *peer) bool {
		gone := !keep[address] && !slices.Contains(t.seeds, address)
		if gone {
			_ = p.conn.Close()
		}
		return gone
	})

	if primary.GetToken() == t.target.Token {
		return nil
	}
	p, err := t.peer(primary.GetAddress())
	if err != nil {
		return err
	}
	t.target.Address, t.target.Token, t.target.Conn = primary.GetAddress(), primary.GetToken(), p.conn
	close(t.changed)
	t.changed = make(chan struct{})
	return nil
}

// peer returns the peer at address, adding it if it is new. t.mu is held.
func (t *Tracker) peer(address string) (*peer, error) {
	if p := t.peers[address]; p != nil {
		return p, nil
	}
	// Resolve at each connection: the dns resolver would keep a pod's old IP
	// address for 30 seconds.
	conn, err := grpc.NewClient("passthrough:///"+address, t.opts...)
	if err != nil {
		return nil, fmt.Errorf("address %q: %w", address, err)
	}
	p := &peer{conn: conn}
	t.peers[address] = p
	return p, nil
}
