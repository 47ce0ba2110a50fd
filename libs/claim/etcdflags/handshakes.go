package etcdflags

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"path"
	"sync"
	"syscall"

	"google.golang.org/grpc/credentials"

	"github.com/tenure/tenure/libs/claim/internal/handshake"
)

// handshakes are TLS credentials that remember which endpoints refused them. gRPC
// itself keeps only the text of its latest error.
type handshakes struct {
	credentials.TransportCredentials
	allRefused func()

	mu      sync.Mutex
	pending map[string]bool // the server names that have not refused
	latest  error
}

func newHandshakes(cfg *tls.Config, endpoints []string, allRefused func()) *handshakes {
	h := &handshakes{TransportCredentials: credentials.NewTLS(cfg), allRefused: allRefused, pending: map[string]bool{}}
	for _, endpoint := range endpoints {
		_, address := splitEndpoint(endpoint)
		h.pending[path.Base(address)] = true // A Unix socket is known by its file name.
	}
	return h
}

// Clone implements credentials.TransportCredentials. The settings never change, so no copy is
// needed.
func (h *handshakes) Clone() credentials.TransportCredentials { return h }

// ClientHandshake implements credentials.TransportCredentials.
func (h *handshakes) ClientHandshake(ctx context.Context, server string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := h.TransportCredentials.ClientHandshake(ctx, server, raw)
	if err != nil {
		h.record(server, err)
		return nil, nil, err
	}
	return watchedConn{conn, h, server}, info, nil
}

func (h *handshakes) record(server string, err error) {
	if !handshake.Refused(err) {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.latest = fmt.Errorf("TLS with %s fails: %w", server, err)
	if delete(h.pending, server); len(h.pending) == 0 {
		h.allRefused()
	}
}

// refusal returns the latest refusal, if any, and whether every endpoint has refused.
func (h *handshakes) refusal() (everywhere bool, latest error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.pending) == 0, h.latest
}

// A watchedConn records read errors. In TLS 1.3 a client learns that its certificate
// was refused only after the handshake.
type watchedConn struct {
	net.Conn
	handshakes *handshakes
	server     string
}

func (c watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.handshakes.record(c.server, err)
	}
	return n, err
}

func (c watchedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) {
		// The server has closed the connection. Read the TLS alert that says why, because gRPC
		// stops reading after a failed write.
		_, _ = c.Read(make([]byte, 1))
	}
	return n, err
}
