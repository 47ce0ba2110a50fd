package unguarded

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/client/pkg/v3/types"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim/etcdflags"
)

// Join adds a learner, starts it and promotes it, with plain retries.
type Join struct {
	cluster etcdflags.Config
	member  *embed.Config
	timeout time.Duration
}

// AddFlags defines the flags that "tenure node" has too.
func (j *Join) AddFlags(fs *pflag.FlagSet) {
	j.cluster.AddFlags(fs)
	j.member = embed.NewConfig()
	fs.StringSliceVar(&j.cluster.Endpoints, "join", nil, "client URLs of the cluster")
	fs.DurationVar(&j.timeout, "timeout", time.Minute, "how long to retry each step")
	fs.StringVar(&j.member.Name, "name", "default", "as for etcd")
	fs.StringVar(&j.member.Dir, "data-dir", "", "as for etcd")
	for name, urls := range map[string]*[]url.URL{
		"listen-client-urls": &j.member.ListenClientUrls, "advertise-client-urls": &j.member.AdvertiseClientUrls,
		"listen-peer-urls": &j.member.ListenPeerUrls, "initial-advertise-peer-urls": &j.member.AdvertisePeerUrls,
	} {
		*urls = nil // Drop etcd's default, which may be another member's address.
		fs.Func(name, "as for etcd", func(list string) (err error) {
			*urls, err = types.NewURLs(strings.Split(list, ","))
			return err
		})
	}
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
func (j *Join) Run(ctx context.Context) error { return harness.Run(ctx, j.run) }

func (j *Join) run(s *harness.Scope) {
	client, err := j.cluster.Dial(s.Ctx)
	s.Must(err)
	defer client.Close()
	var added *clientv3.MemberAddResponse
	err = j.retry(s.Ctx, func() (err error) {
		added, err = client.MemberAddAsLearner(s.Ctx, types.URLs(j.member.AdvertisePeerUrls).StringSlice())
		return err
	})
	s.Require(err == nil, "add: %w", err)

	var initial []string
	for _, m := range added.Members {
		// The usual mistake: assume that any member without a name is this one.
		initial = append(initial, cmp.Or(m.Name, j.member.Name)+"="+m.PeerURLs[0])
	}
	j.member.InitialCluster, j.member.ClusterState = strings.Join(initial, ","), embed.ClusterStateFlagExisting
	j.member.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	slog.InfoContext(s.Ctx, "starting etcd", "initial_cluster", j.member.InitialCluster)
	etcd, err := embed.StartEtcd(j.member)
	s.Must(err)
	defer etcd.Server.HardStop()
	select {
	case <-etcd.Server.ReadyNotify():
	case <-s.Ctx.Done():
	}

	err = j.retry(s.Ctx, func() error {
		_, err := client.MemberPromote(s.Ctx, added.Member.ID)
		return err
	})
	s.Require(err == nil, "promote: %w", err)
	slog.InfoContext(s.Ctx, "joined")
	<-s.Ctx.Done()
}
