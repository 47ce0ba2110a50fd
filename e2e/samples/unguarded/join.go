package unguarded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/client/pkg/v3/types"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"

	"github.com/tenure/tenure/libs/claim/etcdflags"
)

// Join adds a learner, starts it and promotes it, with plain retries.
type Join struct {
	cluster                    etcdflags.Config
	name, dir                  string
	clientURLs, peerURLs       []string
	listenClients, listenPeers []string
	timeout                    time.Duration
}

// AddFlags defines the flags that "tenure node" has too.
func (j *Join) AddFlags(fs *pflag.FlagSet) {
	j.cluster.AddFlags(fs)
	fs.StringSliceVar(&j.cluster.Endpoints, "join", nil, "client URLs of the cluster")
	fs.StringVar(&j.name, "name", "default", "as for etcd")
	fs.StringVar(&j.dir, "data-dir", "", "as for etcd")
	fs.StringSliceVar(&j.clientURLs, "advertise-client-urls", nil, "as for etcd")
	fs.StringSliceVar(&j.peerURLs, "initial-advertise-peer-urls", nil, "as for etcd")
	fs.StringSliceVar(&j.listenClients, "listen-client-urls", nil, "as for etcd")
	fs.StringSliceVar(&j.listenPeers, "listen-peer-urls", nil, "as for etcd")
	fs.DurationVar(&j.timeout, "timeout", time.Minute, "how long to retry each step")
}

// retry repeats a step every 500ms while it fails with a temporary error.
func (j *Join) retry(ctx context.Context, step func() error) error {
	for deadline := time.Now().Add(j.timeout); ; time.Sleep(500 * time.Millisecond) {
		err := step()
		temporary := errors.Is(err, rpctypes.ErrUnhealthy) || errors.Is(err, rpctypes.ErrTooManyLearners) ||
			errors.Is(err, rpctypes.ErrMemberLearnerNotReady) || errors.Is(err, rpctypes.ErrTimeout)
		if !temporary || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

// Run joins, and then serves until ctx ends.
func (j *Join) Run(ctx context.Context) error {
	client, err := j.cluster.Dial(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	var added *clientv3.MemberAddResponse
	if err := j.retry(ctx, func() (err error) {
		added, err = client.MemberAddAsLearner(ctx, j.peerURLs)
		return err
	}); err != nil {
		return fmt.Errorf("add: %w", err)
	}

	var initial []string
	for _, m := range added.Members {
		// The usual mistake: assume that any member without a name is this one.
		initial = append(initial, cmp.Or(m.Name, j.name)+"="+m.PeerURLs[0])
	}
	etcd, err := j.start(ctx, strings.Join(initial, ","))
	if err != nil {
		return err
	}
	defer etcd.Server.HardStop()
	if err := j.retry(ctx, func() error {
		_, err := client.MemberPromote(ctx, added.Member.ID)
		return err
	}); err != nil {
		return fmt.Errorf("promote: %w", err)
	}
	slog.InfoContext(ctx, "joined")
	<-ctx.Done()
	return nil
}

func (j *Join) start(ctx context.Context, initial string) (*embed.Etcd, error) {
	slog.InfoContext(ctx, "starting etcd", "initial_cluster", initial)
	var invalid error
	parse := func(urls []string) types.URLs {
		parsed, err := types.NewURLs(urls)
		invalid = errors.Join(invalid, err)
		return parsed
	}
	cfg := embed.NewConfig()
	cfg.Name, cfg.Dir, cfg.InitialCluster, cfg.ClusterState = j.name, j.dir, initial, embed.ClusterStateFlagExisting
	cfg.ListenClientUrls, cfg.AdvertiseClientUrls = parse(j.listenClients), parse(j.clientURLs)
	cfg.ListenPeerUrls, cfg.AdvertisePeerUrls = parse(j.listenPeers), parse(j.peerURLs)
	if invalid != nil {
		return nil, invalid
	}
	cfg.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	etcd, err := embed.StartEtcd(cfg)
	if err != nil {
		return nil, err
	}
	select {
	case <-etcd.Server.ReadyNotify():
	case <-ctx.Done():
	}
	return etcd, nil
}
