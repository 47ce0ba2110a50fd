// Package workload is a small sample of work that only one replica may do at a time.
package workload

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/libs/candidate"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// Config describes one replica.
type Config struct {
	candidate.Config
	strategies []string
}

// AddFlags defines a flag for each setting except the namespace.
func (c *Config) AddFlags(fs *pflag.FlagSet) {
	host, _ := os.Hostname()
	fs.StringVar(&c.Name, "name", strings.ToLower(host), "name of this replica")
	fs.StringVar(&c.Lease, "lease", "workload", "name of the Lease")
	fs.StringVar(&c.BinaryVersion, "binary-version", "1.0.0", "the version that it claims to be")
	fs.StringVar(&c.EmulationVersion, "emulation-version", "", "the version that it claims to behave as")
	fs.Int32Var(&c.Priority, "priority", 0, "its priority")
	fs.StringSliceVar(&c.strategies, "strategies", nil, "preferred strategies, best first")
	fs.DurationVar(&c.LeaseDuration, "lease-duration", 15*time.Second, "how long a crashed holder goes unreplaced")
}

// Coordinated runs the replica as a candidate, until ctx ends.
func (c *Config) Coordinated(ctx context.Context, server *rest.Config) error {
	for _, s := range c.strategies {
		c.Strategies = append(c.Strategies, v1alpha1.Strategy(s))
	}
	replica, err := candidate.New(server, c.Config)
	if err != nil {
		return err
	}
	return replica.Run(ctx, func(ctx context.Context, term *candidate.Term) error {
		// Real work would send the token with each write, for the receiver to compare.
		c.work(ctx, string(term.Token()))
		return nil
	})
}

// Working reports whether a replica's log shows that it is working now.
func Working(log []string) bool {
	for _, line := range slices.Backward(log) {
		if strings.Contains(line, "msg=working") || strings.Contains(line, "work stopped") {
			return strings.Contains(line, "msg=working")
		}
	}
	return false
}

func (c *Config) work(ctx context.Context, token string) {
	defer slog.InfoContext(ctx, "work stopped")
	for ticks := time.Tick(10 * time.Second); ctx.Err() == nil; {
		slog.InfoContext(ctx, "working", "version", c.BinaryVersion, "token", token)
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}
