package cli

import (
	"context"
	"crypto/tls"
	"fmt"
	"time"

	"github.com/spf13/pflag"
	"go.etcd.io/etcd/client/pkg/v3/transport"

	"github.com/tenure/tenure/libs/api/hostkeys"
	"github.com/tenure/tenure/libs/api/scheduling"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/claim/registry"
)

// serviceTLS holds the TLS flags for calling a service, which may use another CA than etcd does.
type serviceTLS struct{ files transport.TLSInfo }

func (s *serviceTLS) addFlags(fs *pflag.FlagSet) {
	fs.StringVar(&s.files.TrustedCAFile, "service-cacert", "", "CA bundle that verifies the service; turns TLS on")
	fs.StringVar(&s.files.CertFile, "service-cert", "", "client certificate to present to the service")
	fs.StringVar(&s.files.KeyFile, "service-key", "", "key of --service-cert")
}

// config returns nil for plaintext.
func (s *serviceTLS) config() (*tls.Config, error) {
	if s.files.Empty() && s.files.TrustedCAFile == "" {
		return nil, nil
	}
	cfg, err := s.files.ClientConfig()
	if err != nil {
		return nil, usage("--service-cacert, --service-cert, --service-key: %w", err)
	}
	return cfg, nil
}

// serviceOptions says how to reach a service.
type serviceOptions struct {
	service   string
	addresses []string
	security  serviceTLS
	timeout   time.Duration
}

func (o *serviceOptions) addFlags(fs *pflag.FlagSet, service string) {
	o.service = service
	fs.StringSliceVar(&o.addresses, "addr", nil, "addresses of "+service+" instances (default: those registered in etcd)")
	fs.DurationVar(&o.timeout, "timeout", 15*time.Second, "time limit for the command")
	o.security.addFlags(fs)
}

// withClient runs use with a service's client, within --timeout.
func withClient[Config tso.Config | scheduling.Config, Client interface{ Close() }](
	ctx context.Context, a *app, o serviceOptions, open func(Config) (Client, error), use func(context.Context, Client) error,
) error {
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	tlsConfig, err := o.security.config()
	if err == nil && len(o.addresses) == 0 {
		o.addresses, err = a.registered(ctx, o.service)
	}
	if err != nil {
		return err
	}
	client, err := open(Config(tso.Config{Endpoints: o.addresses, TLS: tlsConfig, DialOptions: a.serviceDialOptions()}))
	if err != nil {
		return usage("--addr: %w", err)
	}
	defer client.Close()
	return use(ctx, client)
}

// registered returns the addresses of a service's instances.
func (a *app) registered(ctx context.Context, service string) (addresses []string, err error) {
	client, err := a.etcd.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	instances, err := registry.New(client, a.etcd.Under(hostkeys.Instances(service))).List(ctx)
	for _, in := range instances {
		if in.Name != "" {
			addresses = append(addresses, in.Address)
		}
	}
	if err == nil && len(addresses) == 0 {
		err = fmt.Errorf("no instance of %s is registered under %s", service, a.etcd.Prefix)
	}
	return addresses, err
}
