package membership

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// Move sets the peer URLs of the data directory's voter to cfg.PeerURLs, trying until ctx ends.
// etcd ignores --initial-advertise-peer-urls once it has data, so without Move the peers of a
// member that restarts at a new address would keep dialling the old one.
//
// Nothing changes until the member answers at each new URL. A learner is refused, and
// so are URLs that a join would refuse. If the URLs are the same, Move writes nothing.
func Move(ctx context.Context, cfg Config) (err error) {
	if err := cfg.Validate(); err != nil {
		return err
	}
	ctx, span := tracer.Start(ctx, "membership.move", trace.WithAttributes(attribute.String("holder", cfg.Name)))
	defer func() { endSpan(span, err) }()
	d, err := readData(cfg.DataDir)
	if err != nil {
		return err
	}
	log := cmp.Or(cfg.Logger, slog.Default())
	client, err := dial(ctx, cfg.Cluster, true, log)
	if err != nil {
		return err
	}
	defer client.Close()
	m := &mover{clusterClient: newClusterClient(client, cfg.Cluster), cfg: cfg, data: d, log: log}
	if m.holder, err = claim.NewHolder(client, claim.Config{Name: cfg.Name, Logger: m.log}); err != nil {
		return err
	}
	defer m.holder.Close() // If that fails, the turn expires.
	return repeat(ctx, store.New(client), m.log, m.withAbsentVotersInError(m.releasingTurn(m.step)))
}

type mover struct {
	clusterClient
	turnHolder
	cfg    Config
	data   data
	log    *slog.Logger
	former []string // the old peer URLs, once a change has been sent
}

func (m *mover) step(ctx context.Context) error {
	w, err := m.observe(ctx, m.data)
	if err != nil {
		return err
	}
	if _, err := chooseStep(m.cfg, w); err != nil {
		return err
	}
	self, listed := byID(w.members, m.data.member)
	if !listed {
		return fmt.Errorf("%s holds no member's data", m.cfg.DataDir)
	}
	if self.HasPeerURLs(m.cfg.PeerURLs) {
		if m.former != nil {
			m.log.InfoContext(ctx, "changed the peer URLs", "from", m.former, "to", self.PeerURLs)
		}
		return nil
	}

	if err := checkCertificate("--peer-", m.cfg.PeerTLS, m.cfg.PeerURLs); err != nil {
		return refuse("%v", err)
	}
	for _, url := range m.cfg.PeerURLs {
		if _, err := callAsMember(ctx, m.cfg.PeerTLS, []string{url}, func(ctx context.Context, caller peerCaller, url string) (string, error) {
			return url, caller.checkClusterID(ctx, url, w.cluster)
		}); err != nil {
			return err
		}
	}
	if err := m.takeTurn(ctx, m.turnKey()); err != nil {
		return err
	}
	ctx, cancel := requestContext(ctx)
	defer cancel()
	m.former = self.PeerURLs
	_, err = m.client.MemberUpdate(ctx, uint64(self.ID), m.cfg.PeerURLs)
	return cmp.Or(err, errAgain)
}
