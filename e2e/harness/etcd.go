package harness

import (
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/etcdflags"
)

// A node logs Running when its etcd serves clients, and Joined when its join is confirmed.
const (
	Running = "etcd is running"
	Joined  = "msg=joined"
)

// StartEmbeddedEtcd gives the testbed an etcd cluster that runs in this process.
func (b *Testbed) StartEmbeddedEtcd(cfg claimtest.Config) {
	etcd, err := claimtest.NewCluster(b.Ctx, filepath.Join(b.dir, "embedded"), cfg)
	b.Must(err)
	b.Defer(etcd.Close)
	b.Etcd, b.Endpoints, b.Client = etcd, etcd.Endpoints(), etcd.Client()
}

// StartNodes gives the testbed an etcd cluster of n "tenure node" processes. As in a StatefulSet,
// they start at once and have the same --join.
func (b *Testbed) StartNodes(n int) (nodes Nodes) {
	for i := range n {
		nodes = append(nodes, b.NewNode(fmt.Sprint("etcd-", i)))
		b.Endpoints = append(b.Endpoints, nodes[i].ClientURL)
	}
	var flags []string
	if n > 1 {
		flags = []string{"--join=" + strings.Join(b.Endpoints, ",")}
	}
	b.Parallel(n, func(i int) { nodes[i].Start(flags...) })
	nodes[0].AwaitLog(Running)
	for _, node := range nodes[1:] {
		node.AwaitLog(Joined)
	}
	b.Client = b.Dial(b.Endpoints...)
	return nodes
}

// Dial returns an etcd client that is closed with the scope.
func (s *Scope) Dial(endpoints ...string) *clientv3.Client {
	return s.DialConfig(etcdflags.Config{Endpoints: endpoints})
}

// DialConfig is Dial with TLS or a login.
func (s *Scope) DialConfig(cfg etcdflags.Config) *clientv3.Client {
	cfg.DialTimeout, cfg.Prefix = time.Minute, "/"
	client, err := cfg.Dial(s.Ctx)
	s.Must(err)
	s.Defer(func() { _ = client.Close() })
	return client
}

// A Node is one etcd member's directory and URLs, and the last process that was started for it.
type Node struct {
	*Process
	Name, Dir          string
	ClientURL, PeerURL string

	bed  *Testbed
	host string // the host in its URLs
}

// NewNode reserves a directory and ports for a member, and starts nothing.
func (b *Testbed) NewNode(name string) *Node {
	addresses := b.Env.Reserve(b, name, 2)
	host, port, err := net.SplitHostPort(addresses[1])
	b.Must(err)
	return &Node{
		Name: name, Dir: filepath.Join(b.dir, "data-"+port), bed: b, host: host,
		ClientURL: "http://" + addresses[0], PeerURL: "http://" + addresses[1],
	}
}

// Flags returns etcd's flags for this member.
func (n *Node) Flags() []string {
	_, ownIP := n.bed.Env.IPs()
	listen := func(url string) string { return strings.Replace(url, n.host, ownIP, 1) }
	return []string{
		"--name=" + n.Name, "--data-dir=" + n.Dir,
		"--listen-client-urls=" + listen(n.ClientURL), "--advertise-client-urls=" + n.ClientURL,
		"--listen-peer-urls=" + listen(n.PeerURL), "--initial-advertise-peer-urls=" + n.PeerURL,
	}
}

// Start runs "tenure node" as this member.
func (n *Node) Start(flags ...string) { n.StartAs("tenure", "node", flags...) }

// StartAs runs another program's subcommand as this member.
func (n *Node) StartAs(program, subcommand string, flags ...string) {
	n.Process = n.bed.Start(n.Name, program, slices.Concat([]string{subcommand}, n.Flags(), flags)...)
}
