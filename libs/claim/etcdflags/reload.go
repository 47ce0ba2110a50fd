package etcdflags

import (
	"context"
	"fmt"
	"net"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"google.golang.org/grpc/credentials"
)

// reloadingCredentials are TLS credentials that read their files at each handshake. A tls.Config can
// do that for a client's certificate, but not for its CA bundle.
type reloadingCredentials struct {
	credentials.TransportCredentials
	files transport.TLSInfo
}

// Clone implements credentials.TransportCredentials.
func (r reloadingCredentials) Clone() credentials.TransportCredentials { return r }

// ClientHandshake implements credentials.TransportCredentials. If it fails, gRPC tries again.
func (r reloadingCredentials) ClientHandshake(ctx context.Context, server string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	cfg, err := r.files.ClientConfig()
	if err != nil {
		return nil, nil, fmt.Errorf("--cacert, --cert, --key: %w", err)
	}
	return credentials.NewTLS(cfg).ClientHandshake(ctx, server, raw)
}
