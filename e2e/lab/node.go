package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/etcdflags"
)

// ReservePort returns an address that stays free while a server there is stopped.
func (l *Lab) ReservePort(ctx context.Context) (string, error) {
	addresses, err := l.site.Reserve(ctx, "port", 1)
	return strings.Join(addresses, ""), err
}

// A Node is the place of one etcd member, and its latest process.
type Node struct {
	*Process
	Name, Dir          string
	ClientURL, PeerURL string

	lab  *Lab
	host string // in its URLs
}

// NewNode reserves a folder and ports, and starts nothing.
func (l *Lab) NewNode(ctx context.Context, name string) (*Node, error) {
	addresses, err := l.site.Reserve(ctx, name, 2)
	if err != nil {
		return nil, err
	}
	host, port, err := net.SplitHostPort(addresses[1])
	return &Node{Name: name, Dir: filepath.Join(l.dir, "data-"+port), ClientURL: "http://" + addresses[0], PeerURL: "http://" + addresses[1], lab: l, host: host}, err
}

// Flags returns etcd's flags for this member.
func (n *Node) Flags() []string {
	_, theirs := n.lab.site.IPs()
	listen := func(url string) string { return strings.Replace(url, n.host, theirs, 1) }
	return []string{
		"--name=" + n.Name, "--data-dir=" + n.Dir,
		"--listen-client-urls=" + listen(n.ClientURL), "--advertise-client-urls=" + n.ClientURL,
		"--listen-peer-urls=" + listen(n.PeerURL), "--initial-advertise-peer-urls=" + n.PeerURL,
	}
}

// Run starts a subcommand of a program as this member.
func (n *Node) Run(program, subcommand string, flags ...string) (err error) {
	n.Process, err = n.lab.Run(n.Name, program, slices.Concat([]string{subcommand}, n.Flags(), flags)...)
	return err
}

// Start runs "tenure node".
func (n *Node) Start(flags ...string) error { return n.Run("tenure", "node", flags...) }

// Await waits for a line of the node's log.
func (n *Node) Await(ctx context.Context, text string) error {
	_, err := n.AwaitLog(ctx, text)
	return err
}

// What a node logs when its etcd serves, and when its join is confirmed.
const (
	Running = "etcd is running"
	Joined  = "msg=joined"
)

// Dial returns a client that is closed with the lab.
func (l *Lab) Dial(ctx context.Context, cfg etcdflags.Config) (*clientv3.Client, error) {
	cfg.DialTimeout, cfg.Prefix = time.Minute, "/"
	client, err := cfg.Dial(ctx)
	if err == nil {
		l.Defer(func() { _ = client.Close() })
	}
	return client, err
}

// StartNodes gives an empty lab its cluster. As in a StatefulSet, the nodes start
// at once and have the same --join.
func (l *Lab) StartNodes(ctx context.Context, n int) (nodes []*Node, err error) {
	for i := range n {
		node, err := l.NewNode(ctx, fmt.Sprintf("etcd-%d", i))
		if err != nil {
			return nil, err
		}
		nodes, l.Endpoints = append(nodes, node), append(l.Endpoints, node.ClientURL)
	}
	var flags []string
	if n > 1 {
		flags = []string{"--join=" + strings.Join(l.Endpoints, ",")}
	}
	var starting sync.WaitGroup
	errs := make([]error, n)
	for i, node := range nodes {
		starting.Go(func() { errs[i] = node.Start(flags...) })
	}
	if starting.Wait(); errors.Join(errs...) != nil {
		return nil, errors.Join(errs...)
	}
	err = nodes[0].Await(ctx, Running)
	for _, node := range nodes[1:] {
		if err == nil {
			err = node.Await(ctx, Joined)
		}
	}
	if err == nil {
		l.Client, err = l.Dial(ctx, etcdflags.Config{Endpoints: l.Endpoints})
	}
	return nodes, err
}

// Leader waits until one of the running nodes leads etcd.
func (l *Lab) Leader(ctx context.Context, nodes []*Node) (leader *Node, err error) {
	err = Until(ctx, "etcd has a leader", func() bool {
		return slices.ContainsFunc(nodes, func(n *Node) bool {
			if leader = n; n.Exited() {
				return false
			}
			status, err := l.Client.Status(ctx, n.ClientURL)
			return err == nil && status.Leader == status.Header.MemberId
		})
	})
	return leader, err
}

// FreezeMember stops one node for a while: etcd's leader if offset is 0, and otherwise the
// follower that many places after it.
func (l *Lab) FreezeMember(ctx context.Context, nodes []*Node, offset int, length time.Duration) error {
	leader, err := l.Leader(ctx, nodes)
	if err != nil {
		return err
	}
	node := nodes[(slices.Index(nodes, leader)+offset)%len(nodes)]
	if err := node.Freeze(); err != nil {
		return err
	}
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return node.Resume()
}
