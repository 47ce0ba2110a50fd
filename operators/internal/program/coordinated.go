package program

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/libs/candidate"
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
