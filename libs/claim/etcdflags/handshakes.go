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

// A refusalRecorder wraps TLS credentials, and remembers which endpoints refused the handshake.
// gRPC itself keeps only the text of its latest error.
type refusalRecorder struct {
	credentials.TransportCredentials
	allRefused func()

	mu      sync.Mutex
	pending map[string]bool // the server names that have not refused
	latest  error
}

func newRefusalRecorder(cfg *tls.Config, endpoints []string, allRefused func()) *refusalRecorder {
	r := &refusalRecorder{TransportCredentials: credentials.NewTLS(cfg), allRefused: allRefused, pending: map[string]bool{}}
	for _, endpoint := range endpoints {
		_, address := splitEndpoint(endpoint)
		r.pending[path.Base(address)] = true // A Unix socket is known by its file name.
	}
	return r
}

// Clone implements credentials.TransportCredentials. The settings never change, so no copy is
// needed.
func (r *refusalRecorder) Clone() credentials.TransportCredentials { return r }

// ClientHandshake implements credentials.TransportCredentials.
func (r *refusalRecorder) ClientHandshake(ctx context.Context, server string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := r.TransportCredentials.ClientHandshake(ctx, server, raw)
	if err != nil {
		r.record(server, err)
		return nil, nil, err
	}
	return watchedConn{conn, r, server}, info, nil
}

func (r *refusalRecorder) record(server string, err error) {
	if !handshake.Refused(err) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest = fmt.Errorf("TLS with %s fails: %w", server, err)
	if delete(r.pending, server); len(r.pending) == 0 {
		r.allRefused()
	}
}

// refusal returns the latest refusal, if any, and whether every endpoint has refused.
func (r *refusalRecorder) refusal() (everywhere bool, latest error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.pending) == 0, r.latest
}

// A watchedConn records read errors. In TLS 1.3 a client learns that its certificate
// was refused only after the handshake.
type watchedConn struct {
	net.Conn
	recorder *refusalRecorder
	server   string
}

func (c watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.recorder.record(c.server, err)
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
