package claimtest

import (
	"context"
	"net"
	"sync"
)

// A Proxy forwards TCP connections from an address that stays the same while
// the server behind it comes and goes.
type Proxy struct {
	listener net.Listener
	ctx      context.Context
	cancel   context.CancelFunc
	tasks    sync.WaitGroup

	mu     sync.Mutex
	target string
	healed chan struct{}      // nil unless cut
	conns  context.Context    // ends the connections to the present target
	drop   context.CancelFunc // cancels conns
}

const loopback = "127.0.0.1"

func listen(host string) (net.Listener, error) {
	return new(net.ListenConfig).Listen(context.Background(), "tcp", net.JoinHostPort(host, "0"))
}

// NewProxy listens on a free loopback port. While the target is empty, it closes
// each connection at once.
func NewProxy(target string) (*Proxy, error) { return newProxy(loopback, target) }

func newProxy(host, target string) (*Proxy, error) {
	listener, err := listen(host)
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, drop: func() {}}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.setTarget(target)
	p.tasks.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			p.tasks.Go(func() { p.forward(conn) })
		}
	})
	return p, nil
}

// Addr returns the host:port to connect to.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// setTarget closes the open connections and sends new ones to target.
func (p *Proxy) setTarget(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop()
	p.target = target
	p.conns, p.drop = context.WithCancel(p.ctx)
}

// Cut stops all traffic without closing anything, as a partition does.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.healed == nil {
		p.healed = make(chan struct{})
	}
}

// Heal ends a cut. What was sent during it arrives late.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.healed != nil {
		close(p.healed)
		p.healed = nil
	}
}

// Close closes the proxy and its connections.
func (p *Proxy) Close() {
	p.cancel()
	_ = p.listener.Close()
	p.tasks.Wait()
}

func (p *Proxy) forward(client net.Conn) {
	defer client.Close()
	p.mu.Lock()
	target := p.target
	ctx, cancel := context.WithCancel(p.conns)
	p.mu.Unlock()
	defer cancel()

	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	p.tasks.Go(func() { defer cancel(); p.copy(ctx, server, client) })
	p.tasks.Go(func() { defer cancel(); p.copy(ctx, client, server) })
	<-ctx.Done()
}

func (p *Proxy) copy(ctx context.Context, dst, src net.Conn) {
	buf := make([]byte, 32<<10)
	for {
		n, readErr := src.Read(buf)
		p.mu.Lock()
		healed := p.healed
		p.mu.Unlock()
		if healed != nil {
			select {
			case <-healed:
			case <-ctx.Done():
				return
			}
		}
		if _, err := dst.Write(buf[:n]); err != nil || readErr != nil {
			return
		}
	}
}
