package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"

	"github.com/tenure/tenure/libs/api/hostkeys"
	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/claim/registry"
)

// A Spec describes a service to the host.
type Spec struct {
	// Name is the program's name, and its folder under the etcd prefix. It must not contain a
	// slash, or be "membership" or "run", which the tenure command uses.
	Name string
	// Summary and Example are shown by --help.
	Summary, Example string
	DefaultPort      int
	// Access says who may call each method, by its full name, such as "/package.Service/Method". Only
	// admins may call a method that it leaves out.
	Access map[string]Access
	// New is called once, after registration and before the first campaign.
	New func(context.Context, *Instance) (Service, error)
}

func (s Spec) validate() error {
	if err := hostkeys.ValidateService(s.Name); err != nil {
		return fmt.Errorf("host: Spec.Name: %w", err)
	}
	if s.New == nil {
		return errors.New("host: Spec.New is nil")
	}
	return nil
}

// A Service is what the host runs.
type Service interface {
	// Register adds the gRPC services. They are served on standbys too, where
	// they should answer with [Instance.NotLeader].
	Register(grpc.ServiceRegistrar)
	// Lead does the primary's work for one term: see [election.Work]. An error stops the instance.
	Lead(context.Context, *election.Term) error
}

// Run runs one instance until ctx ends, and then returns nil.
func Run(ctx context.Context, spec Spec, cfg Config) error {
	if err := errors.Join(spec.validate(), cfg.validate()); err != nil {
		return err
	}
	err := run(ctx, spec, cfg)
	if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))) {
		return nil
	}
	return err
}

func run(ctx context.Context, spec Spec, cfg Config) error {
	cfg.Etcd.ReloadCACert = true
	etcd, err := cfg.Etcd.Dial(ctx)
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	defer etcd.Close()
	in := &Instance{
		spec: spec, cfg: cfg, etcd: etcd, health: health.NewServer(), stall: newStall(),
		instances: map[string]registry.Instance{}, changed: make(chan struct{}),
	}
	in.enterPhase(starting)
	in.registry = registry.New(etcd, in.registryPrefix())

	// With port 0, listen now to learn which port the kernel picks. With a fixed port, listen only
	// after registering. That way, clients that connect earlier are refused instead of left
	// waiting. Also, a duplicate instance on the same machine fails with the name of the address's
	// holder, instead of "address already in use".
	var listener net.Listener
	port, _ := listenPort("", cfg.ListenAddr)
	if port == 0 {
		if listener, err = listen(ctx, "--listen-addr", cfg.ListenAddr); err != nil {
			return err
		}
		defer listener.Close()
		port, _ = listenPort("", listener.Addr().String())
	}
	if in.address, err = cfg.advertised(int(port)); err != nil {
		return err
	}
	in.name = cmp.Or(cfg.Name, in.address)
	in.log = cmp.Or(cfg.Logger, slog.Default()).With("name", in.name)
	in.warnOfAccess(ctx)

	// Serve the probes before registering, because registration may wait for a crashed
	// predecessor's entry to expire.
	stopHTTP, err := in.serveHTTP(ctx)
	if err != nil {
		return in.addHolderToError(ctx, err)
	}
	defer stopHTTP()

	in.log.InfoContext(ctx, "registering", "address", in.address, "version", cfg.Version)
	self := registry.Config{Name: in.name, Address: in.address, Version: cfg.Version, TTL: cfg.LeaseTTL, Logger: in.log}
	return in.registry.Run(ctx, self, func(ctx context.Context) error {
		if listener == nil {
			if listener, err = listen(ctx, "--listen-addr", cfg.ListenAddr); err != nil {
				return err
			}
			defer listener.Close()
		}
		return in.serve(ctx, listener)
	})
}

func listen(ctx context.Context, flag, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", hostPort(address))
	return listener, flagError(flag, err)
}

// addHolderToError adds the holder of the advertised address, if there is one, to a listen error. A
// port is most likely in use because this instance is a duplicate.
func (in *Instance) addHolderToError(ctx context.Context, err error) error {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	if entry, _ := claim.Current(ctx, in.etcd, in.registryPrefix()+"/"+in.address); entry.Held() {
		return fmt.Errorf("%w; %s is %w", err, in.address, &claim.HeldError{Entry: entry})
	}
	return err
}
