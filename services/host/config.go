package host

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/claim/registry"
)

// Config holds the settings of one instance. [Config.AddFlags] describes them.
type Config struct {
	Etcd etcdflags.Config

	Name                                string
	ListenAddr, AdvertiseAddr, HTTPAddr string
	LeaseTTL, Term                      time.Duration

	CertFile, KeyFile, TrustedCAFile string
	ClientCertAuth                   bool
	Admins, Stores                   []string

	// The rest have no flags, and may be left zero.
	Version string
	Logger  *slog.Logger
	Metrics http.Handler
}

// AddFlags defines the flags in fs, and sets c to their defaults.
func (c *Config) AddFlags(fs *pflag.FlagSet, defaultPort int) {
	fs.StringVar(&c.Name, "name", "", "name of this instance (default: its advertised address)")
	fs.StringVar(&c.ListenAddr, "listen-addr", "127.0.0.1:"+strconv.Itoa(defaultPort), "address to serve gRPC on; port 0 picks a free one")
	fs.StringVar(&c.AdvertiseAddr, "advertise-listen-addr", "", "address at which clients reach this instance (default: --listen-addr)")
	fs.StringVar(&c.HTTPAddr, "http-addr", "", "address for /metrics, /healthz and /readyz; off when empty")
	fs.DurationVar(&c.LeaseTTL, "lease-ttl", 5*time.Second, "how long the registration lasts after a crash")
	fs.DurationVar(&c.Term, "term", election.DefaultTerm, "term length: how long it takes to replace a crashed primary")
	fs.StringVar(&c.CertFile, "cert-file", "", "certificate for gRPC; turns TLS on")
	fs.StringVar(&c.KeyFile, "key-file", "", "key of --cert-file")
	fs.StringVar(&c.TrustedCAFile, "trusted-ca-file", "", "CA bundle that gRPC clients' certificates must come from; turns mutual TLS on")
	fs.BoolVar(&c.ClientCertAuth, "client-cert-auth", false, "refuse to start without mutual TLS")
	fs.StringSliceVar(&c.Admins, "admins", nil, "certificate `names` that may make changes; with this or --stores, other clients may only read")
	fs.StringSliceVar(&c.Stores, "stores", nil, "certificate `names` that may report as a store")
	c.Etcd.AddFlags(fs)
}

// hostPort strips the scheme and the trailing slash, so that a listen address may be given as a
// URL.
func hostPort(address string) string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(address, "http://"), "https://"), "/")
}

func listenPort(flag, address string) (uint64, error) {
	_, port, err := net.SplitHostPort(hostPort(address))
	number, portErr := strconv.ParseUint(port, 10, 16)
	if err != nil || portErr != nil {
		return 0, fmt.Errorf("%s: %q must be host:port", flag, address)
	}
	return number, nil
}

// advertised returns the advertised address in canonical form, given the port that gRPC listens on.
func (c *Config) advertised(port int) (string, error) {
	if c.AdvertiseAddr != "" {
		address, err := registry.CanonicalAddress(c.AdvertiseAddr)
		return address, flagError("--advertise-listen-addr", err)
	}
	host, _, _ := net.SplitHostPort(hostPort(c.ListenAddr))
	address, err := registry.CanonicalAddress(net.JoinHostPort(host, strconv.Itoa(port)))
	if errors.Is(err, registry.ErrUnspecified) {
		return "", fmt.Errorf("--listen-addr %q cannot be advertised: set --advertise-listen-addr to a host name or IP address that clients can reach", c.ListenAddr)
	}
	return address, flagError("--listen-addr", err)
}

// validate reports every mistake at once, without touching the network.
func (c *Config) validate() error {
	errs := []error{c.Etcd.Validate(), c.validateTLS(), c.validateAccess()}
	_, err := listenPort("--listen-addr", c.ListenAddr)
	if err == nil {
		_, err = c.advertised(1)
	}
	errs = append(errs, err)
	if c.HTTPAddr != "" {
		_, err := listenPort("--http-addr", c.HTTPAddr)
		errs = append(errs, err)
	}
	// Let the libraries validate their own settings. Their constructors send no requests.
	_, err = claim.NewHolder(nil, claim.Config{Name: cmp.Or(c.Name, "-")})
	errs = append(errs, flagError("--name", err))
	_, err = claim.NewHolder(nil, claim.Config{Name: "-", TTL: c.LeaseTTL})
	errs = append(errs, flagError("--lease-ttl", err))
	_, err = election.New(nil, "-", election.Config{Name: "-", Term: c.Term})
	errs = append(errs, flagError("--term", err))
	if c.LeaseTTL == 0 || c.Term == 0 {
		errs = append(errs, errors.New("--lease-ttl and --term must be positive"))
	}
	return errors.Join(errs...)
}

func flagError(flag string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", flag, err)
}
