package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/e2e/samples/workload"
	"github.com/tenure/tenure/libs/candidate"
)

// electionLease is the Lease duration that the built-in controller itself writes.
const electionLease = 5 * time.Second

// elections compares our controller and candidates with Kubernetes' built-in coordinated election.
func elections(r run) {
	klog.SetLogger(logr.Discard())
	r.Kube = r.Programs.StartAPIServer(r.Scope, apiserver.GateOn)
	withElectionController(r, func(c controller) {
		c.compareWinners()
		c.compareLeaderChanges()
	})
	manyLeases(r)
}

func withElectionController(r run, steps func(controller)) {
	r.inNamespace(r.Kube.ElectionController, func(c controller) {
		c.startOurs("election-controller").AwaitLog("msg=electing")
		steps(c)
	})
}

// A contest is the candidates for one Lease.
type contest struct {
	controller
	replicas workload.Group
	election workload.Election
	lease    string
	duration time.Duration
}

func (c *contest) addCandidate(name, emulation, binary string) *workload.Replica {
	return c.replicas.Start(c.Ctx, c.Kube.Admin, c.election, candidate.Config{
		Namespace: c.Namespace, Lease: c.lease, Name: c.lease + "-" + name,
		EmulationVersion: emulation, BinaryVersion: binary, LeaseDuration: c.duration,
	})
}

func (c *contest) stop() { c.Must(c.replicas.Close()) }

// awaitLeader waits until the named candidate leads, and returns when its term began.
func (c *contest) awaitLeader(name string) time.Time {
	var term workload.Term
	c.Until(c.lease+"-"+name+" leads", func() bool {
		term = c.replicas.Working()
		return term.Name == c.lease+"-"+name
	})
	return term.Start
}

// Results are indexed by side: ours, and the built-in controller with client-go's candidates.
const (
	ourSide = iota
	builtInSide
	sides
)

// onBothSides runs n contests on each side, all at once.
func (c controller) onBothSides(name string, n int, steps func(side, i int, c *contest)) {
	defer c.Limit(3 * time.Minute)()
	elections := [sides]workload.Election{workload.Tenure, workload.Native}
	c.Parallel(sides*n, func(task int) {
		side, i := task/n, task%n
		one := &contest{controller: c, election: elections[side], lease: fmt.Sprintf("%s-%d-%d", name, side, i), duration: electionLease}
		defer one.stop()
		steps(side, i, one)
	})
}

// compareWinners gives both sides the same sets of four candidates, and compares who leads in the end.
func (c controller) compareWinners() {
	const sets = 12
	var winners [sides][sets]string
	c.onBothSides("winner", sets, func(side, i int, c *contest) {
		// No two candidates have the same emulation and binary versions. The numbers that differ
		// run from 8 to 11, so that comparing them as text would pick the wrong winner.
		for name, pair := range rand.New(rand.NewPCG(1, uint64(i))).Perm(16)[:4] { //nolint:gosec // Both sides need the same versions.
			c.addCandidate(fmt.Sprint(name), fmt.Sprintf("1.%d.0", 8+pair/4), fmt.Sprintf("1.11.%d", 8+pair%4))
		}
		c.Until(c.lease+" has settled", func() bool {
			term := c.replicas.Working()
			winners[side][i] = strings.TrimPrefix(term.Name, c.lease)
			return term.Name != "" && time.Since(term.Start) > 4*electionLease
		})
	})
	same := 0
	for i := range sets {
		if winners[ourSide][i] == winners[builtInSide][i] {
			same++
		}
	}
	c.check("candidate sets with the same winner as the built-in controller", fmt.Sprintf("%d of %d", same, sets), "", "all", same == sets)
}

// compareLeaderChanges times a handover to an older version, and the failover when that crashes.
func (c controller) compareLeaderChanges() {
	const runs = 11
	var handover, failover, overlaps [sides][runs]float64
	c.onBothSides("change", runs, func(side, i int, c *contest) {
		// Wait for the election to settle. Each run acts at a different point between two renewals.
		pause := 2*electionLease + time.Duration(i)*electionLease/runs
		c.addCandidate("newer", "1.2.0", "1.2.0")
		c.awaitLeader("newer")

		harness.Sleep(c.Ctx, pause)
		start := time.Now()
		older := c.addCandidate("older", "1.1.0", "1.1.0")
		handover[side][i] = c.awaitLeader("older").Sub(start).Seconds()

		harness.Sleep(c.Ctx, pause)
		start = time.Now()
		older.Crash()
		failover[side][i] = c.awaitLeader("newer").Sub(start).Seconds()
		overlaps[side][i] = float64(c.replicas.Overlaps())
	})
	c.compare("Lease handover to a better candidate", handover[ourSide][:], handover[builtInSide][:], inSeconds, atMost(0.2))
	c.compare("Lease failover after a crash, 5 s Lease", failover[ourSide][:], failover[builtInSide][:], inSeconds, atMost(1))
	ours, theirs := slices.Max(overlaps[ourSide][:]), slices.Max(overlaps[builtInSide][:])
	c.check("most overlapping terms in one handover and failover run", asInteger(ours), asInteger(theirs), "0", ours == 0)
}
