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

// read calls try within requestTime, and sends a second copy if a member does not answer.
func read[T any](ctx context.Context, l ledger, try func(context.Context) (T, error)) (T, error) {
	ctx, cancel := request(ctx)
	defer cancel()
	return store.Hedge(ctx, store.New(l.client), try)
}

// unpack converts a member list. It refuses that of etcd's proxy, which has no header and names
// only proxies.
func unpack(list *clientv3.MemberListResponse, err error) (cluster ID, members []Member, _ error) {
	switch {
	case err != nil:
		return 0, nil, err
	case list.Header == nil:
		return 0, nil, ErrProxy
	default:
		return ID(list.Header.ClusterId), Members(list), nil
	}
}

// listMembers reads the member list linearizably. etcd 3.4 cannot, so the list
// must come from a member that has just answered a linearizable read.
func (l ledger) listMembers(ctx context.Context) (cluster ID, members []Member, err error) {
	return unpack(read(ctx, l, func(ctx context.Context) (*clientv3.MemberListResponse, error) {
		current, err := l.client.Get(ctx, l.turnKey(), clientv3.WithCountOnly())
		if err != nil {
			return nil, err
		}
		// The client, like a proxy, uses the members round-robin, so repeat until the same one
		// answers.
		for tries := 1; ; tries++ {
			list, err := l.client.MemberList(ctx)
			if err != nil || list.Header == nil || list.Header.MemberId == current.Header.GetMemberId() {
				return list, err
			}
			if tries >= 2*len(list.Members) {
				return nil, waiting("reading the member list again")
			}
		}
	}))
}

// lastKnownMembers reads any member's own list, which needs no quorum.
func (l ledger) lastKnownMembers(ctx context.Context) (cluster ID, members []Member, err error) {
	return unpack(store.Hedge(ctx, store.New(l.client), func(ctx context.Context) (*clientv3.MemberListResponse, error) {
		return l.client.MemberList(store.WithoutLeader(ctx), clientv3.WithSerializable())
	}))
}

func (l ledger) leaderID(ctx context.Context) (ID, error) {
	return read(ctx, l, func(ctx context.Context) (ID, error) {
		status, err := pb.NewMaintenanceClient(l.client.ActiveConnection()).Status(ctx, &pb.StatusRequest{})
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
		atLogin := errors.Is(err, context.DeadlineExceeded) // If no member answers at all, the error does not wrap this one.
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
