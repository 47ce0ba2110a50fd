package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"google.golang.org/grpc"
)

const connectToVariable = "TENURE_CONNECT_TO"

// addressMap holds --connect-to. It maps the address that a member or an instance advertises to the
// address at which this machine reaches it. Certificates are still checked against the advertised
// name.
type addressMap map[string]string

func (d *addressMap) addFlag(fs *pflag.FlagSet) {
	fs.StringToStringVar((*map[string]string)(d), "connect-to", nil,
		"reach an advertised address through a forwarded port, as `ADVERTISED=ACTUAL`, both host:port (default: $"+connectToVariable+")")
}

func (d *addressMap) complete(fs *pflag.FlagSet) error {
	if value := os.Getenv(connectToVariable); value != "" && !fs.Changed("connect-to") {
		if err := fs.Set("connect-to", value); err != nil {
			return fmt.Errorf("%s: %w", connectToVariable, err)
		}
	}
	trimmed := addressMap{}
	for advertised, actual := range *d {
		advertised, actual = strings.TrimSpace(advertised), strings.TrimSpace(actual)
		trimmed[advertised] = actual
		for _, address := range []string{advertised, actual} {
			if _, port, err := net.SplitHostPort(address); err != nil || port == "" || strings.Contains(address, "/") {
				return fmt.Errorf("--connect-to: %q must be host:port", address)
			}
		}
	}
	*d = trimmed
	return nil
}

func (d *addressMap) dial(ctx context.Context, network, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, cmp.Or((*d)[address], address))
}

func (d *addressMap) dialOptions() []grpc.DialOption {
	if len(*d) == 0 {
		return nil // Keep gRPC's default dialer, which also supports proxies and Unix sockets.
	}
	return []grpc.DialOption{grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
		return d.dial(ctx, "tcp", address)
	})}
}

// serviceDialOptions returns the options for calling a service: --connect-to, and tracing.
func (a *app) serviceDialOptions() []grpc.DialOption {
	return append(a.connectTo.dialOptions(), grpc.WithStatsHandler(otelgrpc.NewClientHandler()))
}
