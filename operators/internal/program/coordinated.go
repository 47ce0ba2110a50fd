package program

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure/tenure/libs/candidate"
	"github.com/tenure/tenure/libs/candidate/managed"
	"github.com/tenure/tenure/libs/telemetry"
)

func (f *flags) addCoordinatedFlags(fs *pflag.FlagSet) {
	host, _ := os.Hostname()
	fs.BoolVar(&f.coordinated, "coordinated-election", false, "like --leader-elect, but the election controller chooses the leader, so that the oldest version leads")
	fs.StringVar(&f.candidate.Name, "name", strings.ToLower(host), "name in a coordinated election")
	fs.StringVar(&f.candidate.BinaryVersion, "binary-version", telemetry.Version(), "version in a coordinated election")
	fs.DurationVar(&f.candidate.LeaseDuration, "lease-duration", 15*time.Second, "how long it takes until a crashed leader is replaced in a coordinated election")
}

// checkElection validates the election flags, without making a request.
func (f *flags) checkElection(fs *pflag.FlagSet) error {
	const flagNames = "--name, --binary-version, --lease-duration"
	switch {
	case f.coordinated && f.leaderElect:
		return errors.New("--coordinated-election cannot be combined with --leader-elect")
	case f.coordinated:
		cfg := f.candidate
		cfg.Namespace, cfg.Lease = "any", "any"
		if _, err := candidate.New(&rest.Config{}, cfg); err != nil {
			return fmt.Errorf("%s: %w", flagNames, err)
		}
	case fs.Changed("name") || fs.Changed("binary-version") || fs.Changed("lease-duration"):
		return fmt.Errorf("%s: these need --coordinated-election", flagNames)
	}
	return nil
}

// setupCoordinated runs the controller in a new manager for each term. mgr only serves metrics and
// probes.
func setupCoordinated(ctx context.Context, mgr manager.Manager, cfg candidate.Config, options manager.Options, setup func(context.Context, manager.Manager) error) error {
	c, err := candidate.New(mgr.GetConfig(), cfg)
	if err != nil {
		return err
	}
	options.Metrics.BindAddress, options.HealthProbeBindAddress = "0", "0"
	// Try the setup on a manager that is never started, so that a replica that could never work fails
	// now, and not after it has won the election.
	trial, err := manager.New(mgr.GetConfig(), options)
	if err == nil {
		err = setup(ctx, trial)
	}
	if err != nil {
		return err
	}
	work := managed.Work(mgr.GetConfig(), options, setup)
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return c.Run(ctx, work) }))
}
