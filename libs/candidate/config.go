package candidate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// Config describes a [Candidate].
type Config struct {
	// Namespace and Lease name the Lease.
	Namespace, Lease string
	// Name is this replica's identity, and its LeaseCandidate's name. It must be unique in
	// the namespace, also among candidates for other Leases. A pod's name will do.
	Name string
	// BinaryVersion is a semantic version, with or without a leading v. EmulationVersion is the
	// version whose behavior the binary emulates, and defaults to BinaryVersion.
	BinaryVersion, EmulationVersion string
	// Strategies lists the acceptable ways to choose a holder, the most preferred first. The default
	// is OldestEmulationVersion.
	Strategies []v1alpha1.Strategy
	// Priority ranks this candidate under the HighestPriority strategy.
	Priority int32
	// LeaseDuration is how long it takes until a crashed holder is replaced. It must be whole seconds
	// from 2 s to an hour, and the same for all candidates. The default is 15 s.
	LeaseDuration time.Duration
	// Fenced makes the clients from [Term.RESTConfig] name their term, as a fence by term requires,
	// and starts the work only once the API server admits that term. It needs no fence to be installed.
	// The service account must be allowed to impersonate itself, and the resource
	// "userextras/tenure.example.com/term" of the group authentication.k8s.io.
	Fenced bool
	// Ready, if set, says whether this replica can do the work. The replica stands only once it returns
	// nil. It is called five times in each Lease duration, and after three failures in a row the replica
	// steps down and withdraws, until it is ready again. It must return when its context ends.
	Ready func(context.Context) error
	// StopTimeout is how long the work has to return once it is told to stop. After that the candidate
	// stops renewing, without releasing the Lease, and Run fails with [ErrNotStopped]. The default is
	// 30 s, and a negative value means no limit.
	StopTimeout time.Duration
	// FallbackAfter, if set, lets candidates take the Lease themselves once it has needed a holder for
	// that long, as when the election controller is down. That is as safe as an election, but ignores
	// the strategy until the controller is back. Make it at least twice the controller's window. To
	// replace a missing Lease too, the service account must be allowed to create Leases.
	FallbackAfter time.Duration
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

func (c *Config) complete() error {
	c.LeaseDuration, c.Logger = cmp.Or(c.LeaseDuration, 15*time.Second), cmp.Or(c.Logger, slog.Default())
	c.StopTimeout = cmp.Or(c.StopTimeout, 30*time.Second)
	var errs []error
	if c.FallbackAfter != 0 && c.FallbackAfter < time.Second {
		errs = append(errs, fmt.Errorf("FallbackAfter is %v, and must be 0 or at least 1s", c.FallbackAfter))
	}
	check := func(field, value string, problems []string) {
		if len(problems) > 0 {
			errs = append(errs, fmt.Errorf("%s %.80q: %s", field, value, problems[0]))
		}
	}
	check("namespace", c.Namespace, validation.IsDNS1123Label(c.Namespace))
	check("Lease name", c.Lease, validation.IsDNS1123Subdomain(c.Lease))
	check("candidate name", c.Name, validation.IsDNS1123Subdomain(c.Name))

	binary, err := version.ParseSemantic(c.BinaryVersion)
	if err != nil {
		errs = append(errs, fmt.Errorf("binary version %.80q must be a semantic version such as 1.4.0", c.BinaryVersion))
	} else if emulation, err := version.ParseSemantic(cmp.Or(c.EmulationVersion, c.BinaryVersion)); err != nil || slices.Compare(emulation.Components(), binary.Components()) > 0 {
		errs = append(errs, fmt.Errorf("emulation version %.80q must be a semantic version, and not above %s", c.EmulationVersion, binary))
	}
	if d := c.LeaseDuration; d < 2*time.Second || d > time.Hour || d%time.Second != 0 {
		errs = append(errs, fmt.Errorf("the Lease duration is %v, and must be whole seconds from 2s to 1h", d))
	}
	return errors.Join(errs...)
}

// fillSpec sets the fields of a spec that the candidate is responsible for, and advances RenewTime.
func (c *Config) fillSpec(spec *v1alpha1.LeaseCandidateSpec) {
	plain := func(text string) v1alpha1.Version {
		return v1alpha1.Version(strings.TrimPrefix(strings.TrimSpace(text), "v"))
	}
	spec.LeaseName, spec.BinaryVersion, spec.EmulationVersion = c.Lease, plain(c.BinaryVersion), plain(c.EmulationVersion)
	spec.PreferredStrategies, spec.Priority = c.Strategies, c.Priority
	spec.RenewTime = v1alpha1.NextTime(time.Now(), spec.RenewTime, spec.PingTime)
}
