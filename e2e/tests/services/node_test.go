package services_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/soak"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

func TestClusterGrowsToFiveThoughEveryJoinerIsKilled(t *testing.T) {
	t.Parallel()
	if _, err := soak.Grow(t.Context(), programs, soak.AtOnce(map[int]soak.Kill{
		0: {After: "recorded the intent"}, 1: {After: "added as a learner"}, 2: {After: "starting etcd"}, 3: {After: "msg=promoting"},
	})); err != nil {
		t.Fatal(err)
	}
}

func TestFirstNodeThatLostItsDataFoundsNoSecondCluster(t *testing.T) {
	s := emptyShell(t)
	nodes := s.StartNodes(3)
	_, err := s.Client.Put(s.Ctx, "precious", "data")
	s.Must(err)
	join := "--join=" + strings.Join(s.Endpoints, ",")
	for _, n := range nodes {
		n.Kill()
	}
	first := nodes[0]
	s.Must(os.RemoveAll(first.Dir))

	// Its peers are down, so it cannot tell whether a cluster exists.
	first.Start(join, "--timeout=3s")
	s.exits(first.Process, 4, "waiting for the cluster")

	// Its peers are back, and still list it as a member.
	for _, n := range nodes {
		n.Start(join)
	}
	s.exits(first.Process, 3, `remove it with "tenure leave`)
	s.exits(s.tenure("leave", first.Name, "--endpoints="+nodes[1].ClientURL), 0, "")
	first.Start(join)
	first.AwaitLog(harness.Joined)
	resp, err := s.Client.Get(s.Ctx, "precious")
	if err != nil || resp.Count != 1 {
		t.Fatalf("read %v, %v", resp, err)
	}
}

func TestNodesThatDisagreeOnTheFounderFoundNothing(t *testing.T) {
	s := emptyShell(t)
	a, b := s.NewNode("a"), s.NewNode("b")
	a.Start("--timeout=5s", "--join="+a.ClientURL+","+b.ClientURL)
	b.Start("--timeout=5s", "--join="+b.ClientURL+","+a.ClientURL)
	s.exits(a.Process, 4, "waiting for the cluster")
	s.exits(b.Process, 4, "waiting for the cluster")
}

func TestJoinerKilledAsItIsPromotedRestoresQuorum(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	link := s.Link()
	n := s.NewNode("a")
	promotion := holdPromotion(s, link, n)
	s.Must(promotion.Deliver(s.Ctx))
	n.Kill() // One of two voters is now down.

	n.Start("--join=http://" + s.Endpoints[0])
	n.AwaitLog(harness.Joined)
	n.Terminate()
}

func TestJoinThatWasNeverConfirmedIsConfirmedByTheNextRun(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	n, join := s.NewNode("a"), "--join=http://"+s.Endpoints[0]
	nowhere := s.ReservePort()
	flags := slices.DeleteFunc(n.Flags(), func(flag string) bool { return strings.HasPrefix(flag, "--advertise-client-urls=") })
	unreachable := s.Start("a", "tenure", slices.Concat([]string{"node", join, "--advertise-client-urls=http://" + nowhere}, flags)...)
	unreachable.AwaitLog("waiting for the promoted member to serve")
	unreachable.Kill()

	n.Start()
	n.AwaitLog("start it with --join again")
	n.Kill()
	n.Start(join)
	n.AwaitLog(harness.Joined)
}

// holdPromotion starts a joiner, and freezes it while its promotion request is held back.
func holdPromotion(s shell, link *claimtest.Link, n *harness.Node) *claimtest.Trap {
	trap := link.Hold(harness.Calls("MemberPromote"))
	n.Start("--join=http://" + link.Endpoint())
	s.Must(trap.Wait(s.Ctx))
	s.Must(n.Freeze())
	return trap
}

func TestAbandonedLearnersDataIsRenamedAndARemovedVotersExplained(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	link := s.Link()
	slow, next := s.NewNode("slow"), s.NewNode("next")
	holdPromotion(s, link, slow)
	slow.Kill()
	join := "--join=http://" + s.Endpoints[0]
	next.Start(join)
	next.AwaitLog(harness.Joined)

	slow.Start(join)
	slow.AwaitLog(harness.Joined)
	if kept, _ := filepath.Glob(filepath.Join(slow.Dir, "member.abandoned-*", "wal", "*.wal")); len(kept) != 1 {
		t.Fatalf("the old data is %q", kept)
	}

	s.exits(s.tenure("leave", "slow"), 0, "")
	s.exits(slow.Process, 3, "was removed from the cluster")
	slow.Start(join)
	s.exits(slow.Process, 3, "was removed from the cluster")
	if kept, _ := filepath.Glob(filepath.Join(slow.Dir, "member", "wal", "*.wal")); len(kept) != 1 {
		t.Fatalf("the voter's data is %q", kept)
	}
}

func TestAnotherClustersDataIsExplained(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	n := s.NewNode("a")
	n.Start()
	n.AwaitLog(harness.Running)
	n.Terminate()
	n.Start("--join=http://" + s.Endpoints[0])
	s.exits(n.Process, 3, "belongs to cluster")
}
