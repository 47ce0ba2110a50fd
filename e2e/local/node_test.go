package local_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenure/tenure/e2e/joins"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

func TestClusterGrowsToFiveThoughEveryJoinerIsKilled(t *testing.T) {
	t.Parallel()
	_, err := joins.Grow(t.Context(), programs, joins.AtOnce(map[int]joins.Kill{
		0: {After: "recorded the intent"}, 1: {After: "added as a learner"}, 2: {After: "starting etcd"}, 3: {After: "msg=promoting"},
	}))
	ok(t, err)
}

func TestFirstNodeThatLostItsDataFoundsNoSecondCluster(t *testing.T) {
	s := emptyShell(t)
	nodes, err := s.StartNodes(s.ctx, 3)
	ok(t, err)
	_, err = s.Client.Put(s.ctx, "precious", "data")
	ok(t, err)
	join := "--join=" + strings.Join(s.Endpoints, ",")
	for _, n := range nodes {
		n.Kill()
	}
	first := nodes[0]
	ok(t, os.RemoveAll(first.Dir))

	// Its peers are silent.
	ok(t, first.Start(join, "--timeout=3s"))
	s.exits(first.Process, 4, "waiting for the cluster")

	// They are back, and still count it as a member.
	for _, n := range nodes {
		ok(t, n.Start(join))
	}
	s.exits(first.Process, 3, `remove it with "tenure leave`)
	s.exits(s.start("leave", first.Name, "--endpoints="+nodes[1].ClientURL), 0, "")
	ok(t, first.Start(join))
	s.await(first.Process, lab.Joined)
	resp, err := s.Client.Get(s.ctx, "precious")
	if err != nil || resp.Count != 1 {
		t.Fatalf("read %v, %v", resp, err)
	}
}

func TestNodesThatDisagreeOnTheFounderFoundNothing(t *testing.T) {
	s := emptyShell(t)
	a, b := s.node("a"), s.node("b")
	ok(t, a.Start("--timeout=5s", "--join="+a.ClientURL+","+b.ClientURL))
	ok(t, b.Start("--timeout=5s", "--join="+b.ClientURL+","+a.ClientURL))
	s.exits(a.Process, 4, "waiting for the cluster")
	s.exits(b.Process, 4, "waiting for the cluster")
}

func TestJoinerKilledAsItIsPromotedRestoresQuorum(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	link, err := s.Link()
	ok(t, err)
	n := s.node("a")
	promotion := holdPromotion(s, link, n)
	ok(t, promotion.Deliver(s.ctx))
	n.Kill() // One of two voters is now down.

	ok(t, n.Start("--join=http://"+s.Endpoints[0]))
	s.await(n.Process, lab.Joined)
	ok(t, n.Terminate(s.ctx))
}

func TestJoinThatWasNeverConfirmedIsConfirmedByTheNextRun(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	n, join := s.node("a"), "--join=http://"+s.Endpoints[0]
	nowhere, err := s.ReservePort(s.ctx)
	ok(t, err)
	flags := slices.DeleteFunc(n.Flags(), func(flag string) bool { return strings.HasPrefix(flag, "--advertise-client-urls=") })
	unreachable, err := s.Lab.Run("a", "tenure", slices.Concat([]string{"node", join, "--advertise-client-urls=http://" + nowhere}, flags)...)
	ok(t, err)
	s.await(unreachable, "waiting for the promoted member to serve")
	unreachable.Kill()

	ok(t, n.Start())
	s.await(n.Process, "start it with --join again")
	n.Kill()
	ok(t, n.Start(join))
	s.await(n.Process, lab.Joined)
}

// holdPromotion starts a joiner, and freezes it with its promotion on the way.
func holdPromotion(s shell, link *claimtest.Link, n *lab.Node) *claimtest.Trap {
	s.Helper()
	trap := link.Hold(func(r claimtest.Request) bool { return strings.HasSuffix(r.Method, "/MemberPromote") })
	ok(s.T, n.Start("--join=http://"+link.Endpoint()))
	ok(s.T, trap.Wait(s.ctx))
	ok(s.T, n.Freeze())
	return trap
}

func TestAbandonedLearnersDataIsRenamedAndARemovedVotersExplained(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	link, err := s.Link()
	ok(t, err)
	slow, next := s.node("slow"), s.node("next")
	holdPromotion(s, link, slow)
	slow.Kill()
	join := "--join=http://" + s.Endpoints[0]
	ok(t, next.Start(join))
	s.await(next.Process, lab.Joined)

	ok(t, slow.Start(join))
	s.await(slow.Process, lab.Joined)
	if kept, _ := filepath.Glob(filepath.Join(slow.Dir, "member.abandoned-*", "wal", "*.wal")); len(kept) != 1 {
		t.Fatalf("the old data is %q", kept)
	}

	s.exits(s.start("leave", "slow"), 0, "")
	s.exits(slow.Process, 3, "was removed from the cluster")
	ok(t, slow.Start(join))
	s.exits(slow.Process, 3, "was removed from the cluster")
	if kept, _ := filepath.Glob(filepath.Join(slow.Dir, "member", "wal", "*.wal")); len(kept) != 1 {
		t.Fatalf("the voter's data is %q", kept)
	}
}

func TestAnotherClustersDataIsExplained(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	n := s.node("a")
	ok(t, n.Start())
	s.await(n.Process, lab.Running)
	ok(t, n.Terminate(s.ctx))
	ok(t, n.Start("--join=http://"+s.Endpoints[0]))
	s.exits(n.Process, 3, "belongs to cluster")
}
