package member

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/tenure/tenure/libs/claim/membership"
)

// Embedded is an etcd in this process.
type Embedded struct {
	Settings *Settings
	// Retention is how much history automatic compaction keeps.
	Retention time.Duration
	// QuotaBytes is etcd's --quota-backend-bytes.
	QuotaBytes int64
	// Metrics are additional URLs that serve only metrics and probes.
	Metrics  types.URLs
	LogLevel zapcore.Level
	Logger   *slog.Logger

	etcd  *embed.Etcd
	level zap.AtomicLevel
}

// Start implements membership.Etcd.
func (e *Embedded) Start(ctx context.Context, initialCluster string) error {
	if e.etcd != nil {
		return nil
	}
	existing := func(cfg *embed.Config) {
		cfg.ClusterState, cfg.InitialCluster = embed.ClusterStateFlagExisting, initialCluster
	}
	restart, err := membership.HasData(e.Settings.DataDir)
	if err == nil {
		err = e.start(ctx, existing)
	}
	if err != nil || restart || !e.missedOwnPublish() {
		return err
	}
	e.Stop()
	return e.start(ctx, existing)
}

// missedOwnPublish watches the first second of a new member's first start, and reports whether etcd
// is stuck waiting for a Raft entry that it has already received.
//
// A new member serves only after it has applied the Raft entry that publishes its name and client
// URLs. If that entry arrives inside a snapshot, etcd does not notice, and waits seven seconds
// before it publishes again. A restart publishes again at once.
func (e *Embedded) missedOwnPublish() bool {
	server, timesSeenPublished := e.etcd.Server, 0
	for range 100 {
		select {
		case <-server.ReadyNotify():
			return false
		case <-server.StopNotify():
			return false
		case <-time.After(10 * time.Millisecond):
		}
		// The member list has the name from the start. The client URLs appear only once published.
		if self := server.Cluster().Member(server.MemberID()); self != nil && len(self.ClientURLs) > 0 {
			if timesSeenPublished++; timesSeenPublished == 5 {
				return true
			}
		}
	}
	return false
}

// Create starts a new one-member cluster.
func (e *Embedded) Create(ctx context.Context) error {
	return e.start(ctx, func(cfg *embed.Config) {
		// Use a random token. Otherwise the cluster id is a hash of the first peer URL, and equals
		// the id of any earlier cluster at that URL.
		cfg.InitialClusterToken, cfg.InitialCluster = rand.Text(), cfg.InitialClusterFromName(cfg.Name)
	})
}

func (e *Embedded) start(ctx context.Context, adjust func(*embed.Config)) error {
	s, cfg := e.Settings, embed.NewConfig()
	cfg.Name, cfg.Dir = s.Name, s.DataDir
	// MustNewURLs cannot panic: Settings.Complete has validated these URLs.
	cfg.ListenClientUrls, cfg.AdvertiseClientUrls = types.MustNewURLs(s.Client.Listen), types.MustNewURLs(s.Client.Advertise)
	cfg.ListenPeerUrls, cfg.AdvertisePeerUrls = types.MustNewURLs(s.Peer.Listen), types.MustNewURLs(s.Peer.Advertise)
	cfg.ClientTLSInfo, cfg.PeerTLSInfo, cfg.ListenMetricsUrls = s.Client.TLS, s.Peer.TLS, e.Metrics
	cfg.AutoCompactionMode, cfg.AutoCompactionRetention = embed.CompactorModePeriodic, e.Retention.String()
	cfg.QuotaBackendBytes = e.QuotaBytes
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	e.level = zap.NewAtomicLevelAt(e.LogLevel)
	cfg.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.New(zapcore.NewCore(encoder, os.Stderr, e.level)).Named("etcd"))
	adjust(cfg)

	etcd, err := embed.StartEtcd(cfg)
	if err != nil {
		return fmt.Errorf("start etcd: %w", err)
	}
	e.etcd = etcd
	// If every member has new peer URLs, no quorum forms, and only this warning tells why.
	if self, ok := ownEntry(etcd.Server); ok && !self.HasPeerURLs(s.Peer.Advertise) {
		e.Logger.WarnContext(ctx, "the data directory has other peer URLs for this member; they can be changed only once the cluster has a quorum",
			"stored", self.PeerURLs, "given", s.Peer.Advertise)
	}
	go func() {
		select {
		case <-etcd.Server.ReadyNotify():
			e.Logger.InfoContext(ctx, "etcd is running", "member", etcd.Server.MemberID().String(), "client_urls", s.Client.Advertise)
		case <-etcd.Server.StopNotify():
		}
	}()
	return nil
}

// Done is closed when the running etcd stops.
func (e *Embedded) Done() <-chan struct{} { return e.etcd.Server.StopNotify() }

// Exited implements membership.Etcd.
func (e *Embedded) Exited() error {
	if e.etcd == nil {
		return nil
	}
	select {
	case <-e.Done():
		return errors.New("etcd has stopped; its log says why")
	default:
		return nil
	}
}

// Stop implements membership.Etcd. If the member is etcd's leader, it transfers leadership first.
func (e *Embedded) Stop() {
	if e.etcd == nil {
		return
	}
	if e.LogLevel > zapcore.InfoLevel {
		e.level.SetLevel(zapcore.PanicLevel) // etcd logs each closed listener as an error.
	}
	select {
	case <-e.etcd.Server.ReadyNotify():
	default:
		e.etcd.Server.Stop() // Close would wait for it to become ready.
	}
	e.etcd.Close()
	e.etcd = nil
}

// Peers returns the client URLs of the other members, as last known.
func (e *Embedded) Peers() (urls []string) {
	for _, m := range e.etcd.Server.Cluster().Members() {
		if m.ID != e.etcd.Server.MemberID() {
			urls = append(urls, m.ClientURLs...)
		}
	}
	return urls
}

// Self waits until etcd is ready, which means that it has caught up, and returns its own entry in
// the member list.
func (e *Embedded) Self(ctx context.Context) (self membership.Member, known bool) {
	select {
	case <-e.etcd.Server.ReadyNotify():
		return ownEntry(e.etcd.Server)
	case <-ctx.Done():
		return self, false
	}
}

func ownEntry(server *etcdserver.EtcdServer) (self membership.Member, known bool) {
	m := server.Cluster().Member(server.MemberID())
	if m == nil {
		return self, false
	}
	return membership.Member{ID: membership.ID(m.ID), Name: m.Name, PeerURLs: m.PeerURLs, ClientURLs: m.ClientURLs, Learner: m.IsLearner}, true
}
