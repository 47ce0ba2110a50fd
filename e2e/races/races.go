// Package races is the catalogue: each file stages one way of acting on a name
// that someone else holds.
//
// A race's script runs twice. Against package unguarded it must observe damage,
// or the race was not exercised. Against the shipped programs it must observe
// none. Scripts order their steps by what they observe, never by sleeping.
package races

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tenure/tenure/e2e/kube"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

// A Race is one entry of the catalogue.
type Race struct {
	Name string
	// Story says what happens, and Usual how the unguarded side is written.
	Story, Usual string
	// Kubernetes means that it needs an API server in place of etcd.
	Kubernetes bool

	members int // of etcd, if more than one
	script  func(*stage)
	// scheduling, if set, stages the race on that service too, at the same time.
	scheduling func(*stage)
}

// All returns the catalogue.
func All() []Race {
	return []Race{
		duplicateAddress, crashRestart, pausedPrimary, revokedPrimary, expiredWaiter,
		concurrentJoin, abandonedJoin, sharedRevision, staleRead,
		sameNameOwner, swappedChild, versionSkew, deadCandidate,
	}
}

// OnEtcd returns the races that need no API server.
func OnEtcd() []Race { return slices.DeleteFunc(All(), func(r Race) bool { return r.Kubernetes }) }

// Named returns the races with the given names, or all of them.
func Named(names ...string) ([]Race, error) {
	all := All()
	if len(names) == 0 {
		return all, nil
	}
	known := make([]string, len(all))
	for i, r := range all {
		known[i] = r.Name
	}
	picked := make([]Race, len(names))
	for i, name := range names {
		at := slices.Index(known, name)
		if at < 0 {
			return nil, fmt.Errorf("no race is named %q; choose from %s", name, strings.Join(known, ", "))
		}
		picked[i] = all[at]
	}
	return picked, nil
}

// An Outcome is what one run observed.
type Outcome struct {
	Damage []string
	// Instead says what happened in place of damage.
	Instead []string
	// Err means that the script could not finish, so there is no verdict.
	Err  error
	Logs string
}

// A Result has both runs of a race.
type Result struct {
	Race
	Unguarded, Guarded Outcome
}

var errNotExercised = errors.New("no damage, so the race was not exercised")

// Err returns nil if the unguarded run showed damage and the guarded run none.
func (r Result) Err() error {
	var errs []error
	wrong := func(side string, o Outcome, problem error) {
		errs = append(errs, fmt.Errorf("%s, %s: %w\n%srepeat it with: make races RACE=%s", r.Name, side, problem, o.Logs, r.Name))
	}
	if o := r.Unguarded; o.Err != nil {
		wrong("unguarded", o, o.Err)
	} else if len(o.Damage) == 0 {
		wrong("unguarded", o, errNotExercised)
	}
	if o := r.Guarded; o.Err != nil {
		wrong("guarded", o, o.Err)
	} else if len(o.Damage) > 0 {
		wrong("guarded", o, errors.New(strings.Join(o.Damage, "; ")))
	}
	return errors.Join(errs...)
}

// Run runs both sides at once, each in a lab of its own.
func (r Race) Run(ctx context.Context, programs lab.Programs) Result {
	result := Result{Race: r}
	var sides sync.WaitGroup
	sides.Go(func() { result.Unguarded = r.run(ctx, programs, false) })
	sides.Go(func() { result.Guarded = r.run(ctx, programs, true) })
	sides.Wait()
	return result
}

func (r Race) run(ctx context.Context, programs lab.Programs, guarded bool) Outcome {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	l, cluster, err := r.setUp(ctx, programs)
	if err != nil {
		return Outcome{Err: err}
	}
	first := &stage{ctx: ctx, lab: l, kube: cluster, guarded: guarded, service: "tso"}
	second := &stage{ctx: ctx, lab: l, guarded: guarded, service: "scheduling"}
	var scripts sync.WaitGroup
	scripts.Go(func() { r.script(first) })
	if r.scheduling != nil {
		scripts.Go(func() { r.scheduling(second) })
	}
	scripts.Wait()

	outcome := first.outcome
	if r.scheduling != nil {
		outcome = combine(first, second)
	}
	outcome.Logs = l.Logs()
	outcome.Err = errors.Join(outcome.Err, l.Close())
	return outcome
}

func (r Race) setUp(ctx context.Context, programs lab.Programs) (*lab.Lab, *kube.Cluster, error) {
	if !r.Kubernetes {
		l, err := lab.New(ctx, programs, claimtest.Config{Members: r.members})
		return l, nil, err
	}
	l, err := lab.Empty(programs)
	if err != nil {
		return nil, nil, err
	}
	cluster, err := programs.StartKube(ctx, kube.Default)
	if err != nil {
		return nil, nil, errors.Join(err, l.Close())
	}
	l.Defer(func() { _ = cluster.Close() })
	return l, cluster, nil
}

// combine names the service in each line. Damage to one must not hide that the other
// was not exercised.
func combine(stages ...*stage) (all Outcome) {
	for _, s := range stages {
		o := s.outcome
		if o.Err == nil && !s.guarded && len(o.Damage) == 0 {
			o.Err = errNotExercised
		}
		if o.Err != nil {
			all.Err = errors.Join(all.Err, fmt.Errorf("%s: %w", s.service, o.Err))
		}
		for _, line := range o.Damage {
			all.Damage = append(all.Damage, s.service+": "+line)
		}
		for _, line := range o.Instead {
			all.Instead = append(all.Instead, s.service+": "+line)
		}
	}
	return all
}
