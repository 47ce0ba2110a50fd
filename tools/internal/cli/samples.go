package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tenure/tenure/libs/api/hostkeys"
	"github.com/tenure/tenure/libs/api/scheduling"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/claim/registry"
)

// sampleCommands returns the commands that call the TSO and Scheduling services.
func (a *app) sampleCommands() []*cobra.Command {
	return []*cobra.Command{a.ts(), a.stores(), a.regions(), a.moves(), a.drain(), a.scheduling()}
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
		o.addresses, err = a.registeredAddresses(ctx, o.service)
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

// registeredAddresses returns the addresses of a service's instances.
func (a *app) registeredAddresses(ctx context.Context, service string) (addresses []string, err error) {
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
