// Package races reproduces the ways in which code acts on a name that someone else holds. Each race
// has its own file.
//
// A race's script runs twice. Against package unguarded it must observe damage, or the race was
// not exercised. Against the shipped programs it must observe none, and its trace must show the
// refusal. Scripts order their steps by what they observe, never by sleeping, and run on local
// processes and on pods alike. The files named steps_*.go have the steps that scripts share.
package races

import (
	"fmt"
	"slices"
	"strings"
)

// A Race is a script with its description.
type Race struct {
	Name string
	// Story describes what happens in the race. Usual describes how the unguarded code is written.
	Story, Usual string
	// Kubernetes means that it needs an API server in place of etcd.
	Kubernetes bool

	members int // etcd's size, if more than one member
	script  func(*run)
	// scheduling, if set, is a second script for the Scheduling service. It runs beside the first.
	scheduling func(*run)
}

// All returns every race.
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
