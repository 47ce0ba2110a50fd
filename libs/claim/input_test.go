package claim_test

import (
	"context"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/namespace"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.uber.org/zap"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
	"github.com/tenure/tenure/libs/claim/registry"
	"github.com/tenure/tenure/libs/claim/revision"
)

// callsWithKey has every call of the module that takes a client and a key or prefix.
func callsWithKey(ctx context.Context, client *clientv3.Client, key string) map[string]func() error {
	campaign := func(key string, legacy *election.Legacy) error {
		c, err := election.New(client, key, election.Config{Name: "a", Legacy: legacy})
		if err != nil {
			return err
		}
		return c.Run(ctx, func(context.Context, *election.Term) error { return nil })
	}
	get := func(ctx context.Context) (*clientv3.GetResponse, error) { return client.Get(ctx, key) }
	return map[string]func() error{
		"Acquire": func() error {
			h, err := claim.NewHolder(client, claim.Config{Name: "a"})
			if err != nil {
				return err
			}
			defer h.Close()
			return errorOf(h.Acquire(ctx, key, nil))
		},
		"Current":          func() error { return errorOf(claim.Current(ctx, client, key)) },
		"Observe":          func() error { return claim.Observe(ctx, client, key, func(claim.Entry) {}) },
		"Retry":            func() error { return errorOf(claim.Retry(ctx, client, get)) },
		"Hedge":            func() error { return errorOf(claim.Hedge(ctx, client, get)) },
		"election.Run":     func() error { return campaign(key, nil) },
		"election.Legacy":  func() error { return campaign("/primary", &election.Legacy{Prefix: key}) },
		"election.Current": func() error { return errorOf(election.Current(ctx, client, key)) },
		"election.Observe": func() error { return election.Observe(ctx, client, key, func(election.Primary) {}) },
		"registry.Run": func() error {
			return registry.New(client, key).Run(ctx, registry.Config{Name: "a", Address: "a:1"}, func(context.Context) error { return nil })
		},
		"registry.List":  func() error { return errorOf(registry.New(client, key).List(ctx)) },
		"registry.Watch": func() error { return registry.New(client, key).Watch(ctx, func(registry.Update) {}) },
		"revision.Get":   func() error { return errorOf(revision.NewReader(client).Get(ctx, key)) },
		"revision.GetAt": func() error { return errorOf(revision.NewReader(client).GetAt(ctx, key, 1)) },
		"revision.Watch": func() error { return revision.NewReader(client).Watch(ctx, key, func([]revision.Change, int64) {}) },
		"revision.Check": func() error {
			return revision.Check(ctx, revision.CheckConfig{Members: []*clientv3.Client{client}, Prefix: key}, func(revision.Result) {})
		},
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestNilClientIsAnError(t *testing.T) {
	for name, call := range callsWithKey(Context(t), nil, key) {
		if err := call(); err == nil || !strings.Contains(err.Error(), "the etcd client is nil") {
			t.Errorf("%s: got error %v", name, err)
		}
	}
}

func TestHugeKeyGetsAShortError(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	for name, call := range callsWithKey(ctx, etcd.Client(), strings.Repeat("k", 10<<20)) {
		if err := call(); err == nil || len(err.Error()) > 1000 {
			t.Errorf("%s: got error %.1000v", name, err)
		}
	}
}

func TestClientOfAnEmbeddedEtcdCanClaim(t *testing.T) {
	t.Parallel()
	cfg := embed.NewConfig()
	cfg.Dir, cfg.ListenClientUrls, cfg.ListenPeerUrls = t.TempDir(), nil, nil
	cfg.UnsafeNoFsync, cfg.ZapLoggerBuilder = true, embed.NewZapLoggerBuilder(zap.NewNop())
	etcd, err := embed.StartEtcd(cfg)
	OK(t, err)
	t.Cleanup(etcd.Close)
	Next(t, etcd.Server.ReadyNotify())
	client := v3client.New(etcd.Server) // It has no gRPC connection.
	t.Cleanup(func() { _ = client.Close() })

	c := acquire(t, newHolder(t, client, "holder", longTTL), key)
	Delete(t, client, key)
	Is(t, ended(t, c), claim.ErrRevoked)
}

func TestClientMadeOfWrappersCanClaim(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	for name, client := range map[string]*clientv3.Client{"NewCtxClient": clientv3.NewCtxClient(ctx), "literal": {}} {
		base := etcd.Client()
		client.KV, client.Lease, client.Watcher = namespace.NewKV(base, name), namespace.NewLease(base, name), namespace.NewWatcher(base, name)
		c := acquire(t, newHolder(t, client, "holder", longTTL), key)
		Delete(t, base, name+key)
		Is(t, ended(t, c), claim.ErrRevoked)
	}
}
