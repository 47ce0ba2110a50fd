package claimtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"

	"github.com/tenure/tenure/libs/claim/etcdflags"
)

// Config describes a [Cluster]. The zero value is a single member.
type Config struct {
	Members int
	// QuotaBytes limits the database. [Cluster.Fill] needs it to be small.
	QuotaBytes int64
	// Certs, if set, makes the members require mutual TLS of their clients.
	Certs *Certs
	// TokenTTL, if set, turns authentication on, with tokens that expire after that long
	// (2s or more). The cluster's clients log in as root. The default is the variable
	// CLAIMTEST_TOKEN_TTL, so that a whole suite can be run again with authentication.
	TokenTTL time.Duration
	// Durable turns fsync on, for benchmarks.
	Durable bool
	// Private turns off the background writer, which otherwise keeps advancing the revision.
	Private bool
}

// A Cluster is an etcd in this process, with etcd's default timing. Members are
// numbered from zero. Its methods must not be called concurrently.
type Cluster struct {
	cfg      Config
	tokenKey string // the file with the key that signs tokens; empty without authentication
	members  []*member
	client   *clientv3.Client

	stopWriter context.CancelFunc
	writer     sync.WaitGroup
}

// A member listens on ports that the kernel chooses, behind proxies. The proxies keep its
// advertised ports open while it is stopped, so that no other process can take them.
type member struct {
	name, dir      string
	clients, peers *Proxy
	etcd           *embed.Etcd // nil while stopped
}

// Start runs a cluster until the end of the test.
func Start(tb testing.TB, cfg Config) *Cluster {
	tb.Helper()
	c, err := NewCluster(tb.Context(), tb.TempDir(), cfg)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(c.Close)
	return c
}

// NewCluster starts a cluster with its data under dir, and waits until it serves.
func NewCluster(ctx context.Context, dir string, cfg Config) (*Cluster, error) {
	if cfg.Members < 0 {
		return nil, fmt.Errorf("claimtest: cannot start %d members", cfg.Members)
	}
	c := &Cluster{cfg: cfg, stopWriter: func() {}}
	if err := c.boot(ctx, dir); err != nil {
		c.Close()
		return nil, fmt.Errorf("start etcd: %w", err)
	}
	return c, nil
}

func (c *Cluster) boot(ctx context.Context, dir string) (err error) {
	if err := c.prepareTokens(); err != nil {
		return err
	}
	for i := range cmp.Or(c.cfg.Members, 1) {
		m := &member{name: fmt.Sprintf("etcd-%d", i)}
		m.dir = filepath.Join(dir, m.name)
		if m.clients, err = NewProxy(""); err != nil {
			return err
		}
		if m.peers, err = NewProxy(""); err != nil {
			m.clients.Close()
			return err
		}
		c.members = append(c.members, m)
	}
	if err := c.Restart(ctx); err != nil {
		return err
	}
	if c.client, err = c.NewClient(ctx); err != nil {
		return err
	}
	if c.tokenKey != "" {
		if err := c.enableAuth(ctx); err != nil {
			return err
		}
	}
	if !c.cfg.Private {
		ctx, c.stopWriter = context.WithCancel(context.WithoutCancel(ctx))
		c.writer.Go(func() { c.write(ctx) })
	}
	return nil
}

func (c *Cluster) start(m *member) error {
	var peers []string
	for _, m := range c.members {
		peers = append(peers, m.name+"=http://"+m.peers.Addr())
	}
	cfg := embed.NewConfig()
	scheme := "http"
	if certs := c.cfg.Certs; certs != nil {
		scheme = "https"
		cfg.ClientTLSInfo = transport.TLSInfo{CertFile: certs.Cert, KeyFile: certs.Key, TrustedCAFile: certs.CA, ClientCertAuth: true}
	}
	cfg.Name, cfg.Dir, cfg.InitialCluster = m.name, m.dir, strings.Join(peers, ",")
	cfg.ListenClientUrls = []url.URL{{Scheme: scheme, Host: "127.0.0.1:0"}}
	cfg.AdvertiseClientUrls = []url.URL{{Scheme: scheme, Host: m.clients.Addr()}}
	cfg.ListenPeerUrls = []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	cfg.AdvertisePeerUrls = []url.URL{{Scheme: "http", Host: m.peers.Addr()}}
	cfg.EnableGRPCGateway = false
	cfg.QuotaBackendBytes = c.cfg.QuotaBytes
	cfg.UnsafeNoFsync = !c.cfg.Durable
	cfg.BcryptCost, cfg.AuthToken = 4, c.authToken()
	cfg.AutoCompactionMode, cfg.AutoCompactionRetention = embed.CompactorModePeriodic, "10m"
	cfg.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())

	etcd, err := embed.StartEtcd(cfg)
	if err != nil {
		return fmt.Errorf("%s: %w", m.name, err)
	}
	m.etcd = etcd
	m.clients.setTarget(etcd.Clients[0].Addr().String())
	m.peers.setTarget(etcd.Peers[0].Addr().String())
	return nil
}

// pick returns the given members, or all of them.
func (c *Cluster) pick(members []int) []*member {
	if len(members) == 0 {
		return c.members
	}
	picked := make([]*member, len(members))
	for i, n := range members {
		picked[i] = c.members[n]
	}
	return picked
}

// Stop stops the given members, or all. Leadership is not handed over.
func (c *Cluster) Stop(members ...int) {
	var closing sync.WaitGroup
	for _, m := range c.pick(members) {
		if etcd := m.etcd; etcd != nil {
			m.etcd = nil
			m.clients.setTarget("")
			m.peers.setTarget("")
			closing.Go(func() {
				etcd.Server.HardStop()
				etcd.Close()
			})
		}
	}
	closing.Wait()
}

// Restart starts the given members (all, if none is given), skipping any that are running. It waits
// until they serve, which needs a quorum.
func (c *Cluster) Restart(ctx context.Context, members ...int) error {
	for _, m := range c.pick(members) {
		if m.etcd == nil {
			if err := c.start(m); err != nil {
				return err
			}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for _, m := range c.pick(members) {
		select {
		case <-m.etcd.Server.ReadyNotify():
		case <-m.etcd.Server.StopNotify():
			return errors.New(m.name + " stopped while starting")
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w", m.name, context.Cause(ctx))
		}
	}
	return nil
}

// Close stops the cluster. It leaves the data.
func (c *Cluster) Close() {
	c.stopWriter()
	c.writer.Wait()
	if c.client != nil {
		_ = c.client.Close()
	}
	c.Stop()
	for _, m := range c.members {
		m.clients.Close()
		m.peers.Close()
	}
	if c.tokenKey != "" {
		_ = os.Remove(c.tokenKey)
	}
}

// Endpoints returns the client address of each member.
func (c *Cluster) Endpoints() []string {
	endpoints := make([]string, len(c.members))
	for i, m := range c.members {
		endpoints[i] = m.clients.Addr()
	}
	return endpoints
}

// Client returns a client of all members, which the cluster closes.
func (c *Cluster) Client() *clientv3.Client { return c.client }

// NewClient returns a client of the given members, or of all. Close it.
func (c *Cluster) NewClient(ctx context.Context, members ...int) (*clientv3.Client, error) {
	return c.ClientConfig(members...).Dial(ctx)
}

// ClientConfig returns the settings of a client of the given members, or of all,
// with the certificates and the password that it needs.
func (c *Cluster) ClientConfig(members ...int) etcdflags.Config {
	cfg := clientConfig()
	for _, m := range c.pick(members) {
		cfg.Endpoints = append(cfg.Endpoints, m.clients.Addr())
	}
	if certs := c.cfg.Certs; certs != nil {
		cfg.CACert, cfg.Cert, cfg.Key = certs.CA, certs.Cert, certs.Key
	}
	if c.tokenKey != "" {
		cfg.User, cfg.Password = rootUser, rootPassword
	}
	return cfg
}

func clientConfig(endpoints ...string) etcdflags.Config {
	return etcdflags.Config{Endpoints: endpoints, DialTimeout: time.Minute, Prefix: "/"}
}

// write advances the revision about fifty times a second.
func (c *Cluster) write(ctx context.Context) {
	for tick := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-tick {
		putCtx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		_, _ = c.client.Put(putCtx, "/claimtest/background", "") // Faults are expected.
		cancel()
	}
}
