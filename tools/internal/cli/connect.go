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

const detoursVariable = "TENURE_CONNECT_TO"

// detours map the addresses that members and instances advertise to those at which this
// machine reaches them. Certificates are still checked against the advertised name.
type detours map[string]string

func (d *detours) addFlag(fs *pflag.FlagSet) {
	fs.StringToStringVar((*map[string]string)(d), "connect-to", nil,
		"reach an advertised address through a forwarded port, as `ADVERTISED=ACTUAL`, both host:port (default: $"+detoursVariable+")")
}

func (d *detours) complete(fs *pflag.FlagSet) error {
	if value := os.Getenv(detoursVariable); value != "" && !fs.Changed("connect-to") {
		if err := fs.Set("connect-to", value); err != nil {
			return fmt.Errorf("%s: %w", detoursVariable, err)
		}
	}
	trimmed := detours{}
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

func (d *detours) dial(ctx context.Context, network, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, cmp.Or((*d)[address], address))
}

func (d *detours) dialOptions() []grpc.DialOption {
	if len(*d) == 0 {
		return nil // gRPC's own dialer also knows proxies and Unix sockets.
	}
	return []grpc.DialOption{grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
		return d.dial(ctx, "tcp", address)
	})}
}

// serviceDialOptions are for calls to a service, which are traced.
func (a *app) serviceDialOptions() []grpc.DialOption {
	return append(a.detours.dialOptions(), grpc.WithStatsHandler(otelgrpc.NewClientHandler()))
}
