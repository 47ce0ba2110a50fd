package membership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// Join makes etcd a healthy voting member, trying until ctx ends. It leaves etcd
// running, even after an error.
//
// If the data directory belongs to a member whose join is complete, or that was not created by a
// join, Join only starts etcd and makes no request. Call [Verify] next, and [Move] if the member's
// peer URLs differ from cfg's.
func Join(ctx context.Context, cfg Config, etcd Etcd) (err error) {
	if etcd == nil {
		return errors.New("the etcd to join is nil")
	}
	if err := cfg.Validate(); err != nil {
		return err
	}
	ctx, span := tracer.Start(ctx, "membership.join", trace.WithAttributes(attribute.String("holder", cfg.Name)))
	defer func() { endSpan(span, err) }()
	log := cmp.Or(cfg.Logger, slog.Default())

	d, err := readData(cfg.DataDir)
	if err != nil {
		return err
	}
	if d.present() {
		log.InfoContext(ctx, "starting from the data on disk", "member", d.member)
		if err := cfg.checkCertificates(); err != nil {
			log.WarnContext(ctx, "peers or clients will refuse this member", "error", err)
		}
		if err := etcd.Start(ctx, cfg.selfOnlyCluster()); err != nil || !d.unfinished() {
			return err
		}
	}

	j := &joiner{cfg: cfg, etcd: etcd, log: log, state: newState(cfg, d)}
	err = j.run(ctx, d.present())
	return j.state.outcome(err)
}

// A joiner makes the requests that [decide] asks for, and feeds their results back into the
// state. It decides nothing itself.
type joiner struct {
	cfg  Config
	etcd Etcd
	log  *slog.Logger
	clusterClient
	turnHolder

	state state

	claims    []*claim.Claim // on its own name, then on its peer addresses
	otherName *claim.Claim   // on the name of the dead joiner whose learner is being removed
	removeBy  time.Time      // a removal's deadline, counted from the read that showed a learner
}

func (j *joiner) run(ctx context.Context, hasData bool) error {
	client, err := dial(ctx, j.cfg.Cluster, hasData, j.log)
	if err != nil {
		return err
	}
	defer client.Close()
	j.clusterClient = newClusterClient(client, j.cfg.Cluster)
	if j.holder, err = claim.NewHolder(client, claim.Config{Name: j.cfg.Name, Logger: j.log}); err != nil {
		return err
	}
	defer j.holder.Close() // If that fails, the claims expire.

	s := store.New(client)
	if err = repeat(ctx, s, j.log, j.withAbsentVotersInError(j.runRound)); err != nil {
		j.state = j.state.failed(j.holdsClaims())
		undoCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*requestTimeout)
		defer cancel()
		if err := repeat(undoCtx, s, j.log, j.runRound); err != nil {
			j.log.WarnContext(ctx, "the add was not undone; the next join will do that", "error", err)
		}
	}
	return err
}

// runRound makes the requests of one round, and returns the round's outcome.
func (j *joiner) runRound(ctx context.Context) error {
	for {
		next := decide(j.state)
		j.state = j.state.after(next, j.perform(ctx, next))
		if next.op == opEndRound {
			return next.err
		}
	}
}

func (j *joiner) holdsClaims() bool {
	return len(j.claims) > 0 && !slices.ContainsFunc(j.claims, func(c *claim.Claim) bool { return c.Check() != nil })
}

func (j *joiner) acquireClaims(ctx context.Context) error {
	for _, c := range j.claims {
		if err := c.Release(ctx); err != nil {
			return err
		}
	}
	j.claims = nil
	var claims []*claim.Claim
	acquire := func(what, key string) error {
		c, err := j.holder.AcquireUnlessLive(ctx, key, nil)
		if held := new(claim.HeldError); errors.As(err, &held) && ctx.Err() == nil {
			return fmt.Errorf("%s belongs to another joiner: %w", what, held)
		}
		claims = append(claims, c)
		return err
	}
	if err := acquire("the name "+j.cfg.Name, j.nameKey(j.cfg.Name)); err != nil {
		return err
	}
	// Claim them in sorted order, so that two joiners cannot each hold what the other needs.
	for _, address := range addresses(j.cfg.PeerURLs) {
		if err := acquire("the peer address "+address, j.peerKey(address)); err != nil {
			return err
		}
	}
	j.claims = claims
	j.log.InfoContext(ctx, "claimed the name and peer URLs")
	return nil
}
