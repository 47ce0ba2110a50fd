package joins

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/claim/membership"
)

// Joiners is how many members a growth adds to its founder.
const Joiners = 4

// A Growth is the outcome of growing one cluster.
type Growth struct {
	// Elapsed is from the start of the joiners until all have joined.
	Elapsed time.Duration
	// Booting is the sum of the joiners' boot times.
	Booting time.Duration
	Writes  int
}

// A Method makes the nodes join the cluster at url.
type Method func(ctx context.Context, url string, nodes []*lab.Node) error

// AtOnce starts every joiner in the same instant, with the given kills.
func AtOnce(kills map[int]Kill) Method {
	return func(ctx context.Context, url string, nodes []*lab.Node) error {
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		var joins sync.WaitGroup
		for i, n := range nodes {
			joins.Go(func() {
				if err := join(ctx, n, url, kills[i]); err != nil {
					stop(err)
				}
			})
		}
		joins.Wait()
		return context.Cause(ctx)
	}
}

// OneByOne is the baseline: each unguarded join starts when the last has ended.
func OneByOne(ctx context.Context, url string, nodes []*lab.Node) error {
	for _, n := range nodes {
		if err := n.Run("tenure-demo", "unguarded-join", "--join="+url); err != nil {
			return err
		}
		if err := n.Await(ctx, lab.Joined); err != nil {
			return err
		}
	}
	return nil
}

func join(ctx context.Context, n *lab.Node, url string, kill Kill) error {
	if err := n.Start("--join=" + url); err != nil {
		return err
	}
	if kill.After == "" {
		return n.Await(ctx, lab.Joined)
	}
	if err := n.Await(ctx, kill.After); err != nil {
		return err
	}
	time.Sleep(kill.Delay)
	n.Kill()
	time.Sleep(kill.Absence)
	// If it had finished, the second run only restarts it, and logs no join.
	return n.Start("--join=" + url)
}

// Grow grows a cluster from one member to five under writes, and checks that all
// five are voters and have every acknowledged write.
func Grow(ctx context.Context, programs lab.Programs, method Method) (g Growth, err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	l, err := lab.Empty(programs)
	if err != nil {
		return g, err
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("%w\n%s", err, l.Logs())
		}
		err = errors.Join(err, l.Close())
	}()
	nodes, err := l.StartNodes(ctx, 1)
	for i := 1; i <= Joiners && err == nil; i++ {
		var n *lab.Node
		n, err = l.NewNode(ctx, fmt.Sprint("etcd-", i))
		nodes = append(nodes, n)
	}
	if err != nil {
		return g, err
	}
	writer := StartWriter(ctx, l.Client)
	defer writer.Stop()

	start := time.Now()
	if err := method(ctx, nodes[0].ClientURL, nodes[1:]); err != nil {
		return g, err
	}
	if err := awaitVoters(ctx, l, nodes); err != nil {
		return g, err
	}
	g.Elapsed, g.Writes = time.Since(start), writer.Stop()
	for _, n := range nodes {
		g.Booting += bootTime(n)
		client, err := l.Dial(ctx, etcdflags.Config{Endpoints: []string{n.ClientURL}})
		if err == nil {
			err = writer.Verify(ctx, client)
		}
		if err != nil {
			return g, err
		}
	}
	return g, nil
}

// bootTime is zero unless the node's latest process booted a new member.
func bootTime(n *lab.Node) time.Duration {
	at := func(text string) (time.Time, error) {
		stamp, _, _ := strings.Cut(strings.TrimPrefix(n.Logged(text), "time="), " ")
		return time.Parse(time.RFC3339, stamp)
	}
	began, beganErr := at("starting etcd")
	ended, endedErr := at(lab.Running)
	if beganErr != nil || endedErr != nil {
		return 0
	}
	return ended.Sub(began)
}

func awaitVoters(ctx context.Context, l *lab.Lab, nodes []*lab.Node) (failure error) {
	err := lab.Until(ctx, "the nodes are exactly the voters", func() bool {
		listCtx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		voters := map[string]bool{}
		list, err := l.Client.MemberList(listCtx)
		if err == nil && len(list.Members) == len(nodes) {
			for _, m := range membership.Members(list) {
				voters[m.Name] = !m.Learner
			}
		}
		all := true
		for _, n := range nodes {
			if all = all && voters[n.Name]; n.Exited() {
				failure = fmt.Errorf("%s exited: %s", n.Name, n.Logged(""))
			}
		}
		return all || failure != nil
	})
	return errors.Join(failure, err)
}
