package soak

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim/membership"
)

// joiners is how many members [Grow] adds to the first.
const joiners = 4

// A Growth is the outcome of growing one cluster.
type Growth struct {
	// Elapsed is the time from the start of the joiners until all have joined.
	Elapsed time.Duration
	// Booting is the sum of the joiners' boot times.
	Booting time.Duration
	Writes  int
}

// A JoinMethod makes the nodes join the cluster that a --join flag names.
type JoinMethod func(s *harness.Scope, nodes harness.Nodes, joinFlag string)

// A Kill says when a joiner is killed, and when it is restarted. The zero value kills nothing.
type Kill struct {
	// The joiner is killed Delay after it logs the text After, and restarted after Downtime.
	After           string
	Delay, Downtime time.Duration
}

// AtOnce starts all joiners at the same time, and kills those whose index is in kills.
func AtOnce(kills map[int]Kill) JoinMethod {
	return func(s *harness.Scope, nodes harness.Nodes, joinFlag string) {
		s.Parallel(len(nodes), func(i int) {
			n, kill := nodes[i], kills[i]
			n.Start(joinFlag)
			if kill.After == "" {
				n.AwaitLog(harness.Joined)
				return
			}
			n.AwaitLog(kill.After)
			time.Sleep(kill.Delay)
			n.Kill()
			time.Sleep(kill.Downtime)
			// Do not wait for a log line: if the join had finished, this is only a restart.
			n.Start(joinFlag)
		})
	}
}

// OneByOne is the benchmark's baseline: each unguarded join starts when the previous one has ended.
func OneByOne(_ *harness.Scope, nodes harness.Nodes, joinFlag string) {
	for _, n := range nodes {
		n.StartAs("tenure-demo", "unguarded-join", joinFlag)
		n.AwaitLog(harness.Joined)
	}
}

// Grow grows a cluster from one member to five under writes, and checks that all
// five are voters and have every acknowledged write.
func Grow(ctx context.Context, programs harness.Local, join JoinMethod) (g Growth, err error) {
	err = harness.RunTestbed(ctx, programs, func(b *harness.Testbed) {
		defer b.Limit(3 * time.Minute)()
		nodes := b.StartNodes(1)
		for i := range joiners {
			nodes = append(nodes, b.NewNode(fmt.Sprint("etcd-", i+1)))
		}
		writer := StartWriter(b.Scope, b.Client)

		start := time.Now()
		join(b.Scope, nodes[1:], "--join="+nodes[0].ClientURL)
		awaitVoters(b, nodes)
		g.Elapsed, g.Writes = time.Since(start), writer.Stop()
		for _, n := range nodes {
			g.Booting += bootTime(n)
			writer.Verify(b.Dial(n.ClientURL))
		}
	})
	return g, err
}

// bootTime returns how long etcd took to start, according to the node's log. It is zero unless the
// node's latest process booted a new member.
func bootTime(n *harness.Node) time.Duration {
	at := func(text string) (time.Time, error) {
		stamp, _, _ := strings.Cut(strings.TrimPrefix(n.Logged(text), "time="), " ")
		return time.Parse(time.RFC3339, stamp)
	}
	began, beganErr := at("starting etcd")
	ended, endedErr := at(harness.Running)
	if beganErr != nil || endedErr != nil {
		return 0
	}
	return ended.Sub(began)
}

func awaitVoters(b *harness.Testbed, nodes harness.Nodes) {
	b.Until("the voters are exactly these nodes", func() bool {
		ctx, cancel := context.WithTimeout(b.Ctx, time.Second)
		defer cancel()
		voters := map[string]bool{}
		list, err := b.Client.MemberList(ctx)
		if err == nil && len(list.Members) == len(nodes) {
			for _, m := range membership.Members(list) {
				voters[m.Name] = !m.Learner
			}
		}
		b.Must(checkRunning(nodes))
		return !slices.ContainsFunc(nodes, func(n *harness.Node) bool { return !voters[n.Name] })
	})
}
