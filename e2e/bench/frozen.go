package bench

import (
	"slices"
	"time"

	"github.com/tenure/tenure/e2e/harness/load"
)

const (
	// freezeTime is four times as long as a saved timestamp bound lasts.
	freezeTime = 12 * time.Second
	// frozenLimit is how many seconds a frozen member may delay a call, on top of etcd's own election.
	frozenLimit = 0.3
)

// frozenMembers measures the longest call for a timestamp while one etcd member of three is
// stopped with SIGSTOP. The members run as processes, so that they can be signalled.
func frozenMembers(r run) {
	nodes := r.StartNodes(3)
	callers := load.Against(r.Scope, r.StartService("tso", 3).Endpoints(), 2, time.Millisecond)
	probe := load.ProbeEtcd(r.Testbed)

	// freeze stops the leader if offset is 0, and a follower if it is 1 or 2. It returns, in
	// seconds, the longest call and the longest time in which etcd committed nothing.
	freeze := func(offset int) (gap, outage float64) {
		callers.Gap() // Start a new measurement.
		began := time.Now()
		r.Must(nodes.Freeze(r.Ctx, offset, freezeTime))
		// Include the time after the member resumes, and let clients return to it before the next round.
		time.Sleep(2 * time.Second)
		gap = callers.Gap().Seconds()
		for _, down := range probe.Outages() {
			if down.To.After(began) {
				outage = max(outage, down.Length().Seconds())
			}
		}
		return gap, outage
	}

	var follower, leader, election, beyondElection sample
	interleave(max(r.Rounds/2, 3), func(freezeLeader bool) {
		if freezeLeader {
			gap, outage := freeze(0)
			leader.add(gap)
			election.add(outage)
			beyondElection.add(gap - outage)
		} else {
			gap, _ := freeze(1 + len(follower)%2)
			follower.add(gap)
		}
	}, false, true)

	r.check("gap with an etcd follower frozen", medianAndWorst(follower), "",
		"worst < "+inSeconds(frozenLimit), slices.Max(follower) < frozenLimit)
	r.check("gap with etcd's leader frozen, against etcd's own election", medianAndWorst(leader), medianAndWorst(election),
		"each ≤ its election + "+inSeconds(frozenLimit), slices.Max(beyondElection) <= frozenLimit)
	r.checkCalls("failed calls with a member frozen", callers)
}
