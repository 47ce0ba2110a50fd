package local_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/claim/membership"
)

// stockShell starts a cluster of stock members, named a, b and so on.
func stockShell(t *testing.T, size int, flags ...string) (shell, []*lab.Node) {
	s := emptyShell(t)
	var (
		nodes []*lab.Node
		peers []string
	)
	for i := range size {
		n := s.node(string(rune('a' + i)))
		nodes, peers, s.Endpoints = append(nodes, n), append(peers, n.Name+"="+n.PeerURL), append(s.Endpoints, n.ClientURL)
	}
	for _, n := range nodes {
		s.runStock(n, append(flags, "--initial-cluster="+strings.Join(peers, ","))...)
	}
	for _, n := range nodes {
		s.awaitServing(n)
	}
	var err error
	s.Client, err = s.Dial(s.ctx, etcdflags.Config{Endpoints: s.Endpoints[:1]})
	ok(t, err)
	s.flags = []string{"--dial-timeout=30s", "--endpoints=" + s.Endpoints[0]}
	return s, nodes
}

func (s shell) runStock(n *lab.Node, flags ...string) {
	s.Helper()
	var err error
	n.Process, err = s.Lab.Run(n.Name, stockEtcd, append(n.Flags(), flags...)...)
	ok(s.T, err)
}

func (s shell) awaitServing(n *lab.Node) {
	s.Helper()
	s.await(n.Process, "ready to serve client requests")
}

// listed returns what the member list says of a member.
func (s shell) listed(name string) (m membership.Member) {
	s.Helper()
	list, err := s.Client.MemberList(s.ctx)
	ok(s.T, err)
	for _, other := range membership.Members(list) {
		if other.Name == name {
			m = other
		}
	}
	return m
}

func (s shell) stateOf(name string) string {
	s.Helper()
	members := result[[]memberJSON](s, "members")
	return members[slices.IndexFunc(members, func(m memberJSON) bool { return m.Name == name })].State
}

const moved = "changed the peer URLs"

func TestNodeRestartedWithOtherPeerURLsMovesOrIsRefused(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	n, join := s.node("a"), "--join=http://"+s.Endpoints[0]
	ok(t, n.Start(join))
	s.await(n.Process, lab.Joined)

	for _, flags := range [][]string{{join}, nil, {"--join=" + s.node("gone").ClientURL}} {
		n.Kill()
		n.PeerURL = s.node("elsewhere").PeerURL
		ok(t, n.Start(flags...))
		s.await(n.Process, moved)
		if m := s.listed("a"); !slices.Equal(m.PeerURLs, []string{n.PeerURL}) || s.stateOf("a") != "ok" {
			t.Fatalf("with %q, the member is at %v, and its state is %q", flags, m.PeerURLs, s.stateOf("a"))
		}
	}

	taken := s.listed("etcd-0").PeerURLs[0]
	n.Kill()
	flags := slices.DeleteFunc(n.Flags(), func(flag string) bool { return strings.HasPrefix(flag, "--initial-advertise-peer-urls=") })
	advertise := func(url string, more ...string) *lab.Process {
		p, err := s.Lab.Run("a", "tenure", slices.Concat([]string{"node", "--initial-advertise-peer-urls=" + url}, flags, more)...)
		ok(t, err)
		return p
	}
	s.exits(advertise(taken), 3, "belongs to member etcd-0")
	nowhere := s.node("nowhere").PeerURL
	s.exits(advertise(nowhere, "--timeout=3s"), 4, nowhere)
	ok(t, n.Start())
	if m := s.listed("a"); !slices.Equal(m.PeerURLs, []string{n.PeerURL}) {
		t.Fatalf("a refused move left it at %v", m.PeerURLs)
	}
}

func TestStockEtcdThatMovedIsUnhealthyUntilAJoinAppliesItsPeerURL(t *testing.T) {
	s, nodes := stockShell(t, 2)
	b, former := nodes[1], nodes[1].PeerURL
	b.Kill()
	b.PeerURL = s.node("elsewhere").PeerURL
	s.runStock(b)
	s.awaitServing(b)
	if state := s.stateOf("b"); !strings.Contains(state, "peer URL "+former) {
		t.Fatalf("its state is %q", state)
	}

	s.exits(s.start(append([]string{"join"}, b.Flags()...)...), 0, "")
	if state := s.stateOf("b"); state != "ok" || !slices.Equal(s.listed("b").PeerURLs, []string{b.PeerURL}) {
		t.Fatalf("its state is %q, at %v", state, s.listed("b").PeerURLs)
	}
}

// outrunTheLog writes more than the 5,000 entries that etcd keeps behind a snapshot, so
// that a new member learns of itself from a snapshot and not from the log.
func (s shell) outrunTheLog() {
	var writers sync.WaitGroup
	for range 100 {
		writers.Go(func() {
			for range 55 {
				if _, err := s.Client.Put(s.ctx, "filler", ""); err != nil {
					s.Error(err)
					return
				}
			}
		})
	}
	writers.Wait()
}

// Older versions of etcd take a learner for a voter after "member update", though Raft does not.
func TestStockEtcdLearnerThatWasUpdatedIsNoVoter(t *testing.T) {
	for _, promoting := range []bool{false, true} {
		t.Run(fmt.Sprint("killed while promoting: ", promoting), func(t *testing.T) {
			s, nodes := stockShell(t, 1, "--snapshot-count=100")
			if promoting {
				s.outrunTheLog()
			}
			link, err := s.Link()
			ok(t, err)
			promotion := link.Hold(func(r claimtest.Request) bool { return strings.HasSuffix(r.Method, "/MemberPromote") })
			n := s.node("b")
			join := append([]string{"join"}, n.Flags()...)
			first, err := s.Lab.Run("join", "tenure", append(join, "--endpoints="+link.Endpoint(), "--dial-timeout=30s")...)
			ok(t, err)
			s.awaitOutput(first, "ETCD_NAME=b")
			if !promoting {
				first.Kill()
			}
			s.runStock(n, "--initial-cluster-state=existing", "--initial-cluster=a="+nodes[0].PeerURL+",b="+n.PeerURL)
			if promoting {
				ok(t, promotion.Wait(s.ctx))
				first.Kill()
			}
			s.awaitServing(n)
			ok(t, lab.Until(s.ctx, "b is listed", func() bool { return s.listed("b").Learner }))
			_, err = s.Client.MemberUpdate(s.ctx, uint64(s.listed("b").ID), []string{n.PeerURL})
			ok(t, err)

			if !s.listed("b").Learner {
				s.exits(s.start(join...), 3, "does not vote")
				if state := s.stateOf("b"); !strings.Contains(state, "promotion") {
					t.Errorf("its state is %q", state)
				}
				s.exits(s.start("leave", "a"), 3, "promotion")

				// The remedy that the join gave.
				s.exits(s.start("leave", "b"), 0, "")
				n.Kill()
				s.await(s.start(append(join, "--", stockEtcd)...), lab.Joined)
			} else {
				s.exits(s.start(join...), 0, lab.Joined)
			}
			// Only a voter can lead.
			s.exits(s.start("leave", "a"), 0, "")
		})
	}
}

func TestStockEtcdPromotedByHandKeepsRunningButHasNotJoined(t *testing.T) {
	s, nodes := stockShell(t, 1)
	n := s.node("b")
	written := s.start(append([]string{"join"}, n.Flags()...)...)
	s.awaitOutput(written, "ETCD_NAME=b")
	written.Kill()
	s.runStock(n, "--initial-cluster-state=existing", "--initial-cluster=a="+nodes[0].PeerURL+",b="+n.PeerURL)
	s.awaitServing(n)
	ok(t, lab.Until(s.ctx, "it is promoted", func() bool {
		_, err := s.Client.MemberPromote(s.ctx, uint64(s.listed("b").ID))
		return err == nil
	}))
	n.Kill()

	again := s.start(slices.Concat([]string{"join"}, n.Flags(), []string{"--", stockEtcd})...)
	s.await(again, "no join promoted it")
	_, err := s.Client.Put(s.ctx, "needs", "both voters")
	if ok(t, err); again.Logged(lab.Joined) != "" {
		t.Error("it reported a join")
	}
	s.exits(s.start("leave", "b"), 0, "")
}

func TestStockEtcdWithAFrozenMemberNamesItAndLetsItLeave(t *testing.T) {
	s, nodes := stockShell(t, 3)
	leader, err := s.Leader(s.ctx, nodes)
	ok(t, err)
	frozen := nodes[(slices.Index(nodes, leader)+1)%3]
	ok(t, frozen.Freeze())
	s.flags = []string{"--dial-timeout=5s", "--endpoints=" + strings.Join(s.Endpoints, ",")}

	s.exits(s.start("leave", leader.Name), 3, "member "+frozen.Name+" (")
	if state := s.stateOf(frozen.Name); state != "unreachable" {
		t.Errorf("its state is %q", state)
	}
	// Depending on its version, etcd refuses the add, or accepts it and is slow to boot.
	join := s.start(slices.Concat([]string{"join"}, s.node("d").Flags(), []string{"--", stockEtcd})...)
	s.await(join, "member "+frozen.Name+" (")
	s.exits(s.start("leave", frozen.Name), 0, "")
	s.await(join, lab.Joined)
}

// proxied returns a shell whose commands go through etcd's own gRPC proxy.
func (s shell) proxied(hidesMembers bool) shell {
	s.Helper()
	address, err := s.ReservePort(s.ctx)
	ok(s.T, err)
	advertised := "--advertise-client-url="
	if hidesMembers {
		advertised += address
	}
	_, err = s.Lab.Run("proxy", stockEtcd, "grpc-proxy", "start", "--listen-addr="+address, advertised,
		"--endpoints="+strings.Join(s.Endpoints, ","), "--data-dir="+filepath.Join(s.TempDir(), "proxy"))
	ok(s.T, err)
	s.flags = []string{"--dial-timeout=30s", "--endpoints=" + address}
	return s
}

func TestStockEtcdProxyThatHidesTheMembersIsRefusedByName(t *testing.T) {
	direct, _ := stockShell(t, 1)
	s, flags := direct.proxied(true), direct.node("b").Flags()
	for _, args := range [][]string{
		{"leave", "a"}, {"members"}, {"check", "--cluster"}, append([]string{"join"}, flags...), append([]string{"join", "--dry-run"}, flags...),
	} {
		s.exits(s.start(args...), 3, "grpc-proxy")
	}
	s.exits(s.start("status"), 0, "")
	s.await(s.start("check"), "grpc-proxy")

	join := "--join=http://" + strings.TrimPrefix(s.flags[1], "--endpoints=")
	n := s.node("c")
	ok(t, n.Start(join))
	s.exits(n.Process, 3, "grpc-proxy")

	// A member that has data does not need the list, and keeps running.
	ok(t, n.Start())
	s.await(n.Process, lab.Running)
	n.Kill()
	ok(t, n.Start(join))
	s.await(n.Process, "cannot check")
	ok(t, n.Terminate(s.ctx))
}

func TestStockEtcdJoinsAndLeavesThroughAProxyThatShowsTheMembers(t *testing.T) {
	direct, _ := stockShell(t, 3)
	s := direct.proxied(false)
	s.await(s.start(slices.Concat([]string{"join"}, s.node("d").Flags(), []string{"--", stockEtcd})...), lab.Joined)
	if state := s.stateOf("d"); state != "ok" {
		t.Errorf("its state is %q", state)
	}
	s.exits(s.start("leave", "d"), 0, "")
}

func TestStockEtcdCheckWarnsOfEachMemberWithKnownFaults(t *testing.T) {
	s, nodes := stockShell(t, 2)
	status, err := s.Client.Status(s.ctx, nodes[0].ClientURL)
	ok(t, err)
	check := s.exits(s.start("check"), 0, "")
	for _, n := range nodes {
		warning := check.Logged("member=" + n.Name)
		// The first is the oldest line that is supported, and the second is the one that Tenure embeds.
		if (strings.HasPrefix(status.Version, "3.4.") && !strings.Contains(warning, "version="+status.Version)) ||
			(strings.HasPrefix(status.Version, "3.7.") && warning != "") {
			t.Errorf("of %s, at %s, it says %q", n.Name, status.Version, warning)
		}
	}
}

func TestMemberWithAnHTTPAndAnHTTPSURLIsHealthy(t *testing.T) {
	s, certs := emptyShell(t), claimtest.NewCerts(t)
	s.flags = []string{"--dial-timeout=30s", "--cacert=" + certs.CA, "--cert=" + certs.Cert, "--key=" + certs.Key}
	start := func(name string, flags ...string) (*lab.Node, string) {
		n := s.node(name)
		secure := strings.Replace(s.node(name).ClientURL, "http", "https", 1)
		n.ClientURL += "," + secure
		ok(t, n.Start(slices.Concat(s.flags, tlsFlags("--", certs), flags)...))
		return n, secure
	}
	a, url := start("a")
	s.await(a.Process, lab.Running)
	b, _ := start("b", "--join="+url)
	s.await(b.Process, lab.Joined)

	s.flags = append(s.flags, "--endpoints="+url)
	s.exits(s.start("check", "--cluster"), 0, "")
	s.exits(s.start("leave", "a"), 0, "")
	s.exits(a.Process, 3, "was removed from the cluster")
}

func TestAddressListsMayHaveSpaces(t *testing.T) {
	s := emptyShell(t)
	a, b := s.node("a"), s.node("b")
	join := "--join= " + a.ClientURL + ", " + b.ClientURL + " "
	a.PeerURL += " "
	ok(t, a.Start(join))
	ok(t, b.Start(join))
	s.await(b.Process, lab.Joined)

	endpoints := " " + a.ClientURL + ", " + b.ClientURL + ", "
	s.exits(s.start("members", "--dial-timeout=30s", "--endpoints", endpoints), 0, "")
	service, err := s.Lab.Run("tso", "/usr/bin/env", "ETCDCTL_ENDPOINTS="+endpoints, filepath.Join(string(programs), "tso"), "--listen-addr=127.0.0.1:0", "--dial-timeout=30s")
	ok(t, err)
	s.await(service, "campaigning")
	s.exits(s.start("members", "--endpoints", strings.TrimPrefix(a.ClientURL, "http://")+"/"), 2, "--endpoints")
}

func TestNodeKeepsToItsQuota(t *testing.T) {
	s := emptyShell(t)
	n := s.node("a")
	s.alone(n, lab.Running, "--quota-backend-bytes=1000000")
	if _, err := s.Client.Put(s.ctx, "large", strings.Repeat("x", 1000000)); err == nil || !strings.Contains(err.Error(), "database space exceeded") {
		t.Fatalf("got %v", err)
	}
	s.flags = []string{"--dial-timeout=30s", "--endpoints=" + n.ClientURL}
	ok(t, lab.Until(s.ctx, "its state shows the alarm", func() bool { return strings.Contains(s.stateOf("a"), "NOSPACE") }))
}
