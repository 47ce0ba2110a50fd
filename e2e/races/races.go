// Package races reproduces the ways in which code acts on a name that someone else holds. Each race
// has its own file.
//
// A race's script runs twice. The unguarded run uses package unguarded, and must observe damage:
// otherwise the race was not exercised. The guarded run uses the shipped programs. It must observe
// no damage, and its trace must show the guard's refusal.
//
// Scripts order their steps by what they observe, never by sleeping, and run on local processes and
// on pods alike. The files named steps_*.go have the steps that scripts share.
package races

import (
	"fmt"
	"slices"
	"strings"
)

// A Race is a script with its description.
type Race struct {
	Name string
	// Story describes what happens in the race.
	Story string
	// UnguardedCode describes the usual way to write the code, which the race breaks.
	UnguardedCode string
	// Kubernetes means that it needs an API server in place of etcd.
	Kubernetes bool

	etcdMembers int // one if unset
	script      func(*run)
	// schedulingScript, if set, runs against the Scheduling service while script runs against TSO.
	schedulingScript func(*run)
}

// All returns every race.
func All() []Race {
	return []Race{
		duplicateAddress, crashRestart, pausedPrimary, revokedPrimary, expiredWaiter, pausedShardOwner,
		concurrentJoin, abandonedJoin, sharedRevision, staleRead,
		sameNameOwner, swappedChild, versionSkew, deadCandidate, pausedLeader,
	}
}

// OnEtcd returns the races that need no API server.
func OnEtcd() []Race { return slices.DeleteFunc(All(), func(r Race) bool { return r.Kubernetes }) }

// Named returns the races with the given names, or all of them.
func Named(names ...string) (picked []Race, err error) {
	if len(names) == 0 {
		return All(), nil
	}
	var known []string
	for _, r := range All() {
		known = append(known, r.Name)
	}
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("no race is named %q; choose from %s", name, strings.Join(known, ", "))
		}
		picked = append(picked, All()[i])
	}
	return picked, nil
}
