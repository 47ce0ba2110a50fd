package membership

import (
	"context"
	"fmt"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// listMembers reads the member list linearizably. etcd 3.4 cannot, so the list
// must come from a member that has just answered a linearizable read.
func (l ledger) listMembers(ctx context.Context) (cluster ID, members []Member, err error) {
	read, err := l.client.Get(ctx, l.turnKey(), clientv3.WithCountOnly())
	if err != nil {
		return 0, nil, err
	}
	// The client takes its endpoints in turn.
	for range 2 * len(l.client.Endpoints()) {
		list, err := l.client.MemberList(ctx)
		if err != nil {
			return 0, nil, err
		}
		if list.Header.MemberId == read.Header.MemberId {
			return ID(list.Header.ClusterId), Members(list), nil
		}
	}
	return 0, nil, waiting("reading the member list again")
}

func leaderID(ctx context.Context, client *clientv3.Client) (ID, error) {
	status, err := pb.NewMaintenanceClient(client.ActiveConnection()).Status(ctx, &pb.StatusRequest{})
	return ID(status.GetLeader()), clientv3.ContextError(ctx, err)
}

// dialLeader returns a client of the leader alone, which must be among members.
func dialLeader(ctx context.Context, client *clientv3.Client, cluster etcdflags.Config, members []Member) (*clientv3.Client, error) {
	statusCtx, cancel := request(ctx)
	defer cancel()
	id, err := leaderID(statusCtx, client)
	if err != nil {
		return nil, err
	}
	leader, ok := byID(members, id)
	if !ok {
		return nil, waiting("waiting for etcd's leader to settle")
	}
	cluster.Endpoints = leader.ClientURLs
	direct, err := cluster.Dial(ctx)
	if err != nil {
		return nil, waiting("waiting for etcd's leader to answer: " + err.Error())
	}
	return direct, nil
}

// dial connects to the cluster. With data on disk, the cluster may be waiting
// for this very member, so a failure is no reason to stop.
func dial(ctx context.Context, cfg Config, patient bool) (*clientv3.Client, error) {
	for {
		client, err := cfg.Cluster.Dial(ctx)
		if !patient || !etcdflags.Unreachable(err) {
			return client, err
		}
		if cause := store.Sleep(ctx, 100*time.Millisecond); cause != nil {
			return nil, fmt.Errorf("%w: %w", cause, err)
		}
	}
}
