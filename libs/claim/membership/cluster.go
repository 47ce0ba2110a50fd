package membership

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// read calls try within requestTimeout, and sends a second copy if a member does not answer.
func read[T any](ctx context.Context, c clusterClient, try func(context.Context) (T, error)) (T, error) {
	ctx, cancel := requestContext(ctx)
	defer cancel()
	return store.Hedge(ctx, store.New(c.client), try)
}

// unpackMemberList converts a member list. It returns ErrProxy for a list from etcd's grpc-proxy,
// which has no header and names only proxies.
func unpackMemberList(list *clientv3.MemberListResponse, err error) (cluster ID, members []Member, _ error) {
	switch {
	case err != nil:
		return 0, nil, err
	case list.Header == nil:
		return 0, nil, ErrProxy
	default:
		return ID(list.Header.ClusterId), Members(list), nil
	}
}

// listMembers reads the member list linearizably. etcd 3.4 has no linearizable MemberList, so the
// list must come from a member that has just answered a linearizable read of a key.
func (c clusterClient) listMembers(ctx context.Context) (cluster ID, members []Member, err error) {
	return unpackMemberList(read(ctx, c, func(ctx context.Context) (*clientv3.MemberListResponse, error) {
		current, err := c.client.Get(ctx, c.turnKey(), clientv3.WithCountOnly())
		if err != nil {
			return nil, err
		}
		// Both the client and a proxy send requests to the members round-robin, so repeat until the
		// member that answered the Get also answers the MemberList.
		for tries := 1; ; tries++ {
			list, err := c.client.MemberList(ctx)
			if err != nil || list.Header == nil || list.Header.MemberId == current.Header.GetMemberId() {
				return list, err
			}
			if tries >= 2*len(list.Members) {
				return nil, waiting("reading the member list again")
			}
		}
	}))
}

// lastKnownMembers reads the member list as any one member knows it. That needs no quorum, but may
// be outdated.
func (c clusterClient) lastKnownMembers(ctx context.Context) (cluster ID, members []Member, err error) {
	return unpackMemberList(store.Hedge(ctx, store.New(c.client), func(ctx context.Context) (*clientv3.MemberListResponse, error) {
		return c.client.MemberList(store.WithoutLeader(ctx), clientv3.WithSerializable())
	}))
}

func (c clusterClient) leaderID(ctx context.Context) (ID, error) {
	return read(ctx, c, func(ctx context.Context) (ID, error) {
		status, err := pb.NewMaintenanceClient(c.client.ActiveConnection()).Status(ctx, &pb.StatusRequest{})
		return ID(status.GetLeader()), clientv3.ContextError(ctx, err)
	})
}

// dial connects to the cluster. With waitForCluster it retries while no endpoint answers: a cluster
// may be down until the caller's own member, which has data, is back. It always retries a login
// that times out for lack of a quorum.
func dial(ctx context.Context, cluster etcdflags.Config, waitForCluster bool, log *slog.Logger) (*clientv3.Client, error) {
	if len(cluster.Endpoints) == 0 {
		// The default endpoint may be some other cluster, or the joiner itself.
		return nil, errors.New("--endpoints must not be empty")
	}
	for logged := false; ; {
		client, err := cluster.Dial(ctx)
		atLogin := errors.Is(err, context.DeadlineExceeded) // Dial wraps this only if the login timed out.
		if !etcdflags.Unreachable(err) || (!waitForCluster && !atLogin) {
			return client, err
		}
		if cause := store.Sleep(ctx, 100*time.Millisecond); cause != nil {
			return nil, fmt.Errorf("%w: %w", cause, err)
		}
		if atLogin && !logged {
			logged = true
			log.InfoContext(ctx, "waiting for etcd to have a quorum, without which nobody can log in")
		}
	}
}
