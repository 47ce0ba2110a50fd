package services_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/membership"
)

// stockShell starts a cluster of stock members, named a, b and so on.
func stockShell(t *testing.T, size int, flags ...string) (shell, harness.Nodes) {
	s := emptyShell(t)
	var (
		nodes harness.Nodes
		peers []string
	)
	for i := range size {
		n := s.NewNode(string(rune('a' + i)))
		nodes, peers, s.Endpoints = append(nodes, n), append(peers, n.Name+"="+n.PeerURL), append(s.Endpoints, n.ClientURL)
	}
	for _, n := range nodes {
		s.runStock(n, append(flags, "--initial-cluster="+strings.Join(peers, ","))...)
	}
	for _, n := range nodes {
		s.awaitServing(n)
	}
	s.Client = s.Dial(s.Endpoints[0])
	s.useEndpoints(s.Endpoints[0])
	return s, nodes
}

func (s shell) runStock(n *harness.Node, flags ...string) {
	n.Process = s.Start(n.Name, stockEtcd, append(n.Flags(), flags...)...)
}

func (s shell) awaitServing(n *harness.Node) {
	n.AwaitLog("ready to serve client requests")
}

// listed returns a member's entry in etcd's member list.
func (s shell) listed(name string) (m membership.Member) {
	list, err := s.Client.MemberList(s.Ctx)
	s.Must(err)
	for _, other := range membership.Members(list) {
		if other.Name == name {
			m = other
		}
	}
	return m
}

func (s shell) stateOf(name string) string {
	members := result[[]memberJSON](s, "members")
	return members[slices.IndexFunc(members, func(m memberJSON) bool { return m.Name == name })].State
}

const moved = "changed the peer URLs"

func TestNodeRestartedWithOtherPeerURLsMovesOrIsRefused(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	n, join := s.NewNode("a"), "--join=http://"+s.Endpoints[0]
	n.Start(join)
	n.AwaitLog(harness.Joined)

	for _, flags := range [][]string{{join}, nil, {"--join=" + s.NewNode("gone").ClientURL}} {
		n.Kill()
		n.PeerURL = s.NewNode("elsewhere").PeerURL
		n.Start(flags...)
		n.AwaitLog(moved)
		if m := s.listed("a"); !slices.Equal(m.PeerURLs, []string{n.PeerURL}) || s.stateOf("a") != "ok" {
			t.Fatalf("with %q, the member is at %v, and its state is %q", flags, m.PeerURLs, s.stateOf("a"))
		}
	}

	taken := s.listed("etcd-0").PeerURLs[0]
	n.Kill()
	flags := slices.DeleteFunc(n.Flags(), func(flag string) bool { return strings.HasPrefix(flag, "--initial-advertise-peer-urls=") })
	advertise := func(url string, more ...string) *harness.Process {
		return s.Start("a", "tenure", slices.Concat([]string{"node", "--initial-advertise-peer-urls=" + url}, flags, more)...)
	}
	s.exits(advertise(taken), 3, "belongs to member etcd-0")
	nowhere := s.NewNode("nowhere").PeerURL
	s.exits(advertise(nowhere, "--timeout=3s"), 4, nowhere)
	n.Start()
	if m := s.listed("a"); !slices.Equal(m.PeerURLs, []string{n.PeerURL}) {
		t.Fatalf("a refused move left it at %v", m.PeerURLs)
	}
}

func TestStockEtcdThatMovedIsUnhealthyUntilAJoinAppliesItsPeerURL(t *testing.T) {
	s, nodes := stockShell(t, 2)
	b, former := nodes[1], nodes[1].PeerURL
	b.Kill()
	b.PeerURL = s.NewNode("elsewhere").PeerURL
	s.runStock(b)
	s.awaitServing(b)
	if state := s.stateOf("b"); !strings.Contains(state, "peer URL "+former) {
		t.Fatalf("the member's state is %q", state)
	}

	s.exits(s.tenure(append([]string{"join"}, b.Flags()...)...), 0, "")
	if state := s.stateOf("b"); state != "ok" || !slices.Equal(s.listed("b").PeerURLs, []string{b.PeerURL}) {
		t.Fatalf("the member's state is %q, at %v", state, s.listed("b").PeerURLs)
	}
}

// forceSnapshot writes more than the 5,000 log entries that etcd keeps behind a snapshot. A new
// member then learns of its own membership from a snapshot, and not from the log.
func (s shell) forceSnapshot() {
	var writers sync.WaitGroup
	for range 100 {
		writers.Go(func() {
			for range 55 {
				if _, err := s.Client.Put(s.Ctx, "filler", ""); err != nil {
					s.Error(err)
					return
				}
			}
		})
	}
	writers.Wait()
}

// After "member update", older versions of etcd list a learner as a voter, though Raft still
// treats it as a learner.
func TestStockEtcdLearnerThatWasUpdatedIsNoVoter(t *testing.T) {
	for _, promoting := range []bool{false, true} {
		t.Run(fmt.Sprint("killed while promoting: ", promoting), func(t *testing.T) {
			s, nodes := stockShell(t, 1, "--snapshot-count=100")
			if promoting {
				s.forceSnapshot()
			}
			link := s.Link()
			promotion := link.Hold(harness.Calls("MemberPromote"))
			n := s.NewNode("b")
			join := append([]string{"join"}, n.Flags()...)
			first := s.Start("join", "tenure", append(join, "--endpoints="+link.Endpoint(), "--dial-timeout=30s")...)
			s.awaitOutput(first, "ETCD_NAME=b")
			if !promoting {
				first.Kill()
			}
			s.runStock(n, "--initial-cluster-state=existing", "--initial-cluster=a="+nodes[0].PeerURL+",b="+n.PeerURL)
			if promoting {
				s.Must(promotion.Wait(s.Ctx))
				first.Kill()
			}
			s.awaitServing(n)
			s.Until("b is listed", func() bool { return s.listed("b").Learner })
			_, err := s.Client.MemberUpdate(s.Ctx, uint64(s.listed("b").ID), []string{n.PeerURL})
			s.Must(err)

			if !s.listed("b").Learner {
				s.exits(s.tenure(join...), 3, "does not vote")
				if state := s.stateOf("b"); !strings.Contains(state, "promotion") {
					t.Errorf("the member's state is %q", state)
				}
				s.exits(s.tenure("leave", "a"), 3, "promotion")

				// Follow the advice in the join's error message.
				s.exits(s.tenure("leave", "b"), 0, "")
				n.Kill()
				s.tenure(append(join, "--", stockEtcd)...).AwaitLog(harness.Joined)
			} else {
				s.exits(s.tenure(join...), 0, harness.Joined)
			}
			// The other member can leave only if b is a voter and can take over as leader.
			s.exits(s.tenure("leave", "a"), 0, "")
		})
	}
}

func TestStockEtcdPromotedByHandKeepsRunningButHasNotJoined(t *testing.T) {
	s, nodes := stockShell(t, 1)
	n := s.NewNode("b")
	written := s.tenure(append([]string{"join"}, n.Flags()...)...)
	s.awaitOutput(written, "ETCD_NAME=b")
	written.Kill()
	s.runStock(n, "--initial-cluster-state=existing", "--initial-cluster=a="+nodes[0].PeerURL+",b="+n.PeerURL)
	s.awaitServing(n)
	s.Until("it is promoted", func() bool {
		_, err := s.Client.MemberPromote(s.Ctx, uint64(s.listed("b").ID))
		return err == nil
	})
	n.Kill()

	again := s.tenure(slices.Concat([]string{"join"}, n.Flags(), []string{"--", stockEtcd})...)
	again.AwaitLog("no join promoted it")
	_, err := s.Client.Put(s.Ctx, "needs", "both voters")
	if s.Must(err); again.Logged(harness.Joined) != "" {
		t.Error("tenure join reported a completed join")
	}
	s.exits(s.tenure("leave", "b"), 0, "")
}

func TestStockEtcdWithAFrozenMemberNamesItAndLetsItLeave(t *testing.T) {
	s, nodes := stockShell(t, 3)
	i, err := nodes.Leader(s.Ctx)
	s.Must(err)
	leader, frozen := nodes[i], nodes[(i+1)%3]
	s.Must(frozen.Freeze())
	s.flags = []string{"--dial-timeout=5s", "--endpoints=" + strings.Join(s.Endpoints, ",")}

	s.exits(s.tenure("leave", leader.Name), 3, "member "+frozen.Name+" (")
	if state := s.stateOf(frozen.Name); state != "unreachable" {
		t.Errorf("the member's state is %q", state)
	}
	// Depending on its version, etcd refuses the add, or accepts it and is slow to boot.
	join := s.tenure(slices.Concat([]string{"join"}, s.NewNode("d").Flags(), []string{"--", stockEtcd})...)
	join.AwaitLog("member " + frozen.Name + " (")
	s.exits(s.tenure("leave", frozen.Name), 0, "")
	join.AwaitLog(harness.Joined)
}

// proxied returns a shell whose commands go through etcd's own gRPC proxy.
func (s shell) proxied(hidesMembers bool) shell {
	address := s.ReservePort()
	advertised := "--advertise-client-url="
	if hidesMembers {
		advertised += address
	}
	s.Start("proxy", stockEtcd, "grpc-proxy", "start", "--listen-addr="+address, advertised,
		"--endpoints="+strings.Join(s.Endpoints, ","), "--data-dir="+filepath.Join(s.TempDir(), "proxy"))
	s.useEndpoints(address)
	return s
}

func TestStockEtcdProxyThatHidesTheMembersIsRefusedByName(t *testing.T) {
	direct, _ := stockShell(t, 1)
	s, flags := direct.proxied(true), direct.NewNode("b").Flags()
	for _, args := range [][]string{
		{"leave", "a"}, {"members"}, {"check", "--cluster"}, append([]string{"join"}, flags...), append([]string{"join", "--dry-run"}, flags...),
	} {
		s.exits(s.tenure(args...), 3, "grpc-proxy")
	}
	s.exits(s.tenure("status"), 0, "")
	s.tenure("check").AwaitLog("grpc-proxy")

	join := "--join=http://" + strings.TrimPrefix(s.flags[1], "--endpoints=")
	n := s.NewNode("c")
	n.Start(join)
	s.exits(n.Process, 3, "grpc-proxy")

	// A member that has data does not need the list, and keeps running.
	n.Start()
	n.AwaitLog(harness.Running)
	n.Kill()
	n.Start(join)
	n.AwaitLog("cannot check")
	n.Terminate()
}

func TestStockEtcdJoinsAndLeavesThroughAProxyThatShowsTheMembers(t *testing.T) {
	direct, _ := stockShell(t, 3)
	s := direct.proxied(false)
	s.tenure(slices.Concat([]string{"join"}, s.NewNode("d").Flags(), []string{"--", stockEtcd})...).AwaitLog(harness.Joined)
	if state := s.stateOf("d"); state != "ok" {
		t.Errorf("the member's state is %q", state)
	}
	s.exits(s.tenure("leave", "d"), 0, "")
}

func TestStockEtcdCheckWarnsOfEachMemberWithKnownFaults(t *testing.T) {
	s, nodes := stockShell(t, 2)
	status, err := s.Client.Status(s.Ctx, nodes[0].ClientURL)
	s.Must(err)
	check := s.exits(s.tenure("check"), 0, "")
	for _, n := range nodes {
		warning := check.Logged("member=" + n.Name)
		// 3.4 is the oldest supported etcd, and 3.7 is the version that Tenure embeds.
		if (strings.HasPrefix(status.Version, "3.4.") && !strings.Contains(warning, "version="+status.Version)) ||
			(strings.HasPrefix(status.Version, "3.7.") && warning != "") {
			t.Errorf("for %s, at version %s, check warns %q", n.Name, status.Version, warning)
		}
	}
}

func TestMemberWithAnHTTPAndAnHTTPSURLIsHealthy(t *testing.T) {
	s, certs := emptyShell(t), claimtest.NewCerts(t)
	s.flags = []string{"--dial-timeout=30s", "--cacert=" + certs.CA, "--cert=" + certs.Cert, "--key=" + certs.Key}
	start := func(name string, flags ...string) (*harness.Node, string) {
		n := s.NewNode(name)
		secure := strings.Replace(s.NewNode(name).ClientURL, "http", "https", 1)
		n.ClientURL += "," + secure
		n.Start(slices.Concat(s.flags, tlsFlags("--", certs), flags)...)
		return n, secure
	}
	a, url := start("a")
	a.AwaitLog(harness.Running)
	b, _ := start("b", "--join="+url)
	b.AwaitLog(harness.Joined)

	s.flags = append(s.flags, "--endpoints="+url)
	s.exits(s.tenure("check", "--cluster"), 0, "")
	s.exits(s.tenure("leave", "a"), 0, "")
	s.exits(a.Process, 3, "was removed from the cluster")
}

func TestAddressListsMayHaveSpaces(t *testing.T) {
	s := emptyShell(t)
	a, b := s.NewNode("a"), s.NewNode("b")
	join := "--join= " + a.ClientURL + ", " + b.ClientURL + " "
	a.PeerURL += " "
	a.Start(join)
	b.Start(join)
	b.AwaitLog(harness.Joined)

	endpoints := " " + a.ClientURL + ", " + b.ClientURL + ", "
	s.exits(s.tenure("members", "--dial-timeout=30s", "--endpoints", endpoints), 0, "")
	service := s.Start("tso", "/usr/bin/env", "ETCDCTL_ENDPOINTS="+endpoints, filepath.Join(string(programs), "tso"), "--listen-addr=127.0.0.1:0", "--dial-timeout=30s")
	service.AwaitLog("campaigning")
	s.exits(s.tenure("members", "--endpoints", strings.TrimPrefix(a.ClientURL, "http://")+"/"), 2, "--endpoints")
}

func TestNodeKeepsToItsQuota(t *testing.T) {
	s := emptyShell(t)
	n := s.NewNode("a")
	s.startOnlyMember(n, harness.Running, "--quota-backend-bytes=1000000")
	if _, err := s.Client.Put(s.Ctx, "large", strings.Repeat("x", 1000000)); err == nil || !strings.Contains(err.Error(), "database space exceeded") {
		t.Fatalf("got %v", err)
	}
	s.Until("its state shows the alarm", func() bool { return strings.Contains(s.stateOf("a"), "NOSPACE") })
}
