package membership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// Join makes etcd a healthy voting member, trying until ctx ends. It leaves etcd
// running, even after an error.
//
// If the data directory is that of a member whose join is over, or that no join
// made, Join only starts it and makes no request: call [Verify] next, and [Move]
// if the member has other peer URLs than cfg.
func Join(ctx context.Context, cfg Config, etcd Etcd) (err error) {
	if etcd == nil {
		return errors.New("the etcd to join is nil")
	}
	if err := cfg.Validate(); err != nil {
		return err
	}
	ctx, span := tracer.Start(ctx, "membership.join", trace.WithAttributes(attribute.String("holder", cfg.Name)))
	defer func() { endSpan(span, err) }()
	j := &joiner{cfg: cfg, etcd: etcd, log: cmp.Or(cfg.Logger, slog.Default())}

	d, err := readData(cfg.DataDir)
	if err != nil {
		return err
	}
	if d.present() {
		j.log.InfoContext(ctx, "starting from the data on disk", "member", d.member)
		if err := cfg.checkCertificates(); err != nil {
			j.log.WarnContext(ctx, "peers or clients will refuse this member", "error", err)
		}
		if err := etcd.Start(ctx, cfg.alone()); err != nil || !d.unfinished() {
			return err
		}
		j.doubtful = d.note.Stage == promoting
	}

	if err = j.run(ctx, d.present()); err != nil && j.doubtful && (!errors.Is(err, ErrRefused) || errors.Is(err, ErrProxy)) {
		return fmt.Errorf("%w: %w", err, ErrUnconfirmed)
	}
	return err
}

type joiner struct {
	cfg  Config
	etcd Etcd
	log  *slog.Logger
	ledger
	turns

	claims []*claim.Claim // the name first, then the peer URLs

	announced bool   // the intent to add is recorded
	adding    bool   // an add may yet land
	rendered  string // what etcd was last started with
	bootErr   error  // why that failed
	failures  int    // of first boots with that
	absent    string // the voters that did not answer at the last boot
	viaLeader bool   // the next request to promote goes to the leader
	doubtful  bool   // a promotion has landed, or may yet
	promoted  ID     // the member that a join is known to have promoted
}

func (j *joiner) run(ctx context.Context, hasData bool) error {
	client, err := dial(ctx, j.cfg.Cluster, hasData, j.log)
	if err != nil {
		return err
	}
	defer client.Close()
	j.ledger = newLedger(client, j.cfg.Cluster)
	if j.holder, err = claim.NewHolder(client, claim.Config{Name: j.cfg.Name, Logger: j.log}); err != nil {
		return err
	}
	defer j.holder.Close() // If that fails, the claims expire.

	s := store.New(client)
	if err = persist(ctx, s, j.log, j.namingAbsent(j.fairly(j.step))); err != nil && j.holdsClaims() {
		undoCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*requestTime)
		defer cancel()
		if err := persist(undoCtx, s, j.log, j.undo); err != nil {
			j.log.WarnContext(ctx, "the add was not undone; the next join will do that", "error", err)
		}
	}
	return err
}

// step looks at the world afresh and takes one step.
func (j *joiner) step(ctx context.Context) error {
	d, err := readData(j.cfg.DataDir)
	if err != nil {
		return err
	}
	w, err := j.observe(ctx, d)
	if err != nil {
		return err
	}
	// The etcd that this run started may have come up since the disk was read.
	if m, _ := byID(w.members, d.note.Member); !d.present() && j.rendered != "" && m.Name != "" {
		d.cluster, d.member = w.cluster, m.ID
		w.data = d
	}
	next, err := decide(j.cfg, w)
	// Without the claims, a namesake's learner may be gone between two reads, so
	// only a refusal of the data is final. That one must write nothing.
	if !j.holdsClaims() && (err == nil || !d.present()) {
		return cmp.Or(j.acquireClaims(ctx), errAgain)
	}
	if err != nil {
		return err
	}
	switch next.verb {
	case add:
		return j.add(ctx, w)
	case reap:
		return j.reap(ctx, next)
	case boot:
		return j.boot(ctx, w, next)
	case promote:
		return j.promote(ctx, w, next.member)
	case restart:
		return j.restart(ctx, d)
	default:
		if err := j.confirmPromotion(ctx, d, next.member); err != nil {
			return err
		}
		return j.finish(ctx, d, next.member)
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
	j.claims, j.announced = nil, false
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
	// In one order, so that two joiners cannot each hold what the other needs.
	for _, address := range addresses(j.cfg.PeerURLs) {
		if err := acquire("the peer address "+address, j.peerKey(address)); err != nil {
			return err
		}
	}
	j.claims = claims
	j.log.InfoContext(ctx, "claimed the name and peer URLs")
	return nil
}
