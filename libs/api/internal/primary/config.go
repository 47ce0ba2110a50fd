package primary

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// Config has the same fields as tso.Config and scheduling.Config, which document them.
type Config struct {
	Endpoints   []string
	TLS         *tls.Config
	DialOptions []grpc.DialOption
}

// seeds returns the endpoints as host:port.
func (cfg Config) seeds() ([]string, error) {
	if len(cfg.Endpoints) == 0 {
		return nil, errors.New("no endpoints")
	}
	seeds := make([]string, len(cfg.Endpoints))
	for i, endpoint := range cfg.Endpoints {
		address, secure := strings.CutPrefix(strings.TrimSuffix(endpoint, "/"), "https://")
		if secure && cfg.TLS == nil {
			return nil, fmt.Errorf("endpoint %q needs Config.TLS", endpoint)
		}
		seeds[i] = strings.TrimPrefix(address, "http://")
		if _, port, err := net.SplitHostPort(seeds[i]); err != nil || port == "" || strings.Contains(seeds[i], "/") {
			return nil, fmt.Errorf("endpoint %q must be host:port, or an http or https URL with a port", endpoint)
		}
	}
	return seeds, nil
}

func (cfg Config) credentials() credentials.TransportCredentials {
	if cfg.TLS == nil {
		return insecure.NewCredentials()
	}
	return credentials.NewTLS(cfg.TLS)
}
