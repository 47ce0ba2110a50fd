package election

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// Term lengths.
const (
	DefaultTerm = 2 * time.Second
	MinTerm     = entry.MinTerm
	MaxTerm     = entry.MaxTerm
)

// Config describes a [Candidate].
type Config struct {
	// Name is shown to observers, and is how a handover names its successor. It
	// is required. Candidates that share a name are still told apart.
	Name string
	// Address is shown to observers. Like Name it has at most 512 bytes.
	Address string
	// Term is the term length: how long there is no primary after a crash, and the longest etcd
	// outage that a term can survive. It is whole milliseconds from [MinTerm] to [MaxTerm], and
	// should be the same for all candidates.
	Term time.Duration
	// Legacy, if set, makes each term also hold a concurrency.Election.
	Legacy *Legacy
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

func (cfg Config) check(key string) error {
	errs := []error{entry.CheckName("candidate name", cfg.Name), entry.CheckText("address", cfg.Address), entry.CheckKey(key), entry.CheckTerm(cfg.Term)}
	if cfg.Legacy != nil {
		errs = append(errs, cfg.Legacy.check(key))
	}
	return errors.Join(errs...)
}

// A Candidate takes part in an election. Each Candidate is a new incarnation.
type Candidate struct {
	cfg   Config
	key   string
	store *store.Store

	running atomic.Bool
	term    atomic.Pointer[Term] // nil while a standby
	changed chan struct{}        // the seat changed

	mu   sync.Mutex
	seat seat
}

// New returns a candidate for the election at key. It does not contact etcd, so a nil
// client is reported only by [Candidate.Run].
func New(client *clientv3.Client, key string, cfg Config) (*Candidate, error) {
	cfg.Term = cmp.Or(cfg.Term, DefaultTerm)
	if err := cfg.check(key); err != nil {
		return nil, fmt.Errorf("election: %w", err)
	}
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default()).With("election", key)
	return &Candidate{
		cfg: cfg, key: key, store: store.New(client),
		changed: make(chan struct{}, 1),
		seat:    newSeat(cfg, rand.Text()),
	}, nil
}

// Work is what a primary does. It must return soon after ctx is cancelled; the
// cause says why. On a handover or a shutdown the term lasts until Work has
// returned, so it can still write, with a context of its own.
type Work func(ctx context.Context, term *Term) error

// Run campaigns, calls work once in each term, and campaigns again.
//
// When ctx ends, Run stops the work, waits for it, releases the term and returns nil. If work
// returns before it was asked to, Run releases the term and returns work's error; an error from
// work that was asked to stop is only logged. Run also fails on a permanent error from etcd, such
// as a missing permission, or with [claim.ErrRewound].
func (c *Candidate) Run(ctx context.Context, work Work) error { return c.run(ctx, work, time.Time{}) }

// Forever is a wait without a limit, for [Candidate.RunOnce].
const Forever = time.Duration(math.MaxInt64)

// RunOnce is [Candidate.Run] for a single term, as for a job. It returns work's error, or else the
// reason why the term was lost before work returned. If ctx ends before the term, it fails with the
// cause. Work that stops ahead of [Term.Deadline] can return [claim.ErrExpired], to have the term's end
// reported as that.
//
// Once it has campaigned for wait, RunOnce fails with a [*HeldError] as soon as it knows that another
// primary is alive, which takes up to a quarter of that one's term length. It always waits out a new
// election and a dead primary. With [Config.Legacy], wait must be [Forever].
func (c *Candidate) RunOnce(ctx context.Context, wait time.Duration, work Work) error {
	if wait < 0 || (c.cfg.Legacy != nil && wait != Forever) {
		return fmt.Errorf("election %s: the wait is %v, and must not be negative, or limited together with Legacy", c.key, wait)
	}
	return c.run(ctx, work, time.Now().Add(wait))
}

// A HeldError reports that [Candidate.RunOnce] gave up, because Primary was alive.
type HeldError struct{ Primary Primary }

func (e *HeldError) Error() string {
	return fmt.Sprintf("held by %s (token %d)", e.Primary.Name, e.Primary.Token)
}

// run is Run if giveUpAt is zero, and otherwise RunOnce.
func (c *Candidate) run(ctx context.Context, work Work, giveUpAt time.Time) error {
	if !c.running.CompareAndSwap(false, true) {
		return fmt.Errorf("election %s: the candidate is already running", c.key)
	}
	defer c.running.Store(false)
	once := !giveUpAt.IsZero()
	c.mu.Lock()
	c.seat.beginRun(giveUpAt)
	c.mu.Unlock()
	termsHeld.Add(ctx, 0) // So that an alert has a series when nobody has led yet.

	var watcher sync.WaitGroup
	defer watcher.Wait()
	runCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watcher.Go(func() {
		pulsing := func() bool { return c.term.Load() != nil }
		err := c.store.FollowPulse(runCtx, c.key, c.cfg.Term/2, pulsing, func(kv *mvccpb.KeyValue, rev int64) error {
			c.observe(kv, rev)
			return nil
		})
		if term := c.term.Load(); term != nil && runCtx.Err() == nil {
			term.guard.Hold.Fail(err)
		}
		stop(err)
	})

	for runCtx.Err() == nil {
		term, err := c.campaign(runCtx)
		if err != nil {
			stop(err)
		} else if done, err := term.serve(runCtx, work, once); done {
			return err
		}
	}
	if ctx.Err() != nil && !once {
		return nil
	}
	return fmt.Errorf("election %s: %w", c.key, context.Cause(runCtx))
}

var (
	// ErrNotPrimary is returned by a handover on a standby, or of a term that is over.
	ErrNotPrimary = errors.New("not the primary")
	// ErrHandover is the cause with which a handover cancels the work.
	ErrHandover = errors.New("handing over")
)

// Handover is [Term.Handover] for whichever term the candidate has now.
func (c *Candidate) Handover(ctx context.Context, successor string) error {
	term := c.term.Load()
	if term == nil {
		return cmp.Or(entry.CheckText("successor", successor), ErrNotPrimary)
	}
	return term.Handover(ctx, successor)
}

func (c *Candidate) observe(kv *mvccpb.KeyValue, rev int64) {
	c.mu.Lock()
	c.seat.observe(kv, rev, time.Now())
	c.mu.Unlock()
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

// decide returns the seat's next action, and a copy of the seat as it was then.
func (c *Candidate) decide() (action, seat) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.seat.decide(time.Now()), c.seat
}
