package claim

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/hold"
	"github.com/tenure/tenure/libs/claim/internal/lease"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// Config describes a [Holder].
type Config struct {
	// Name tells people who holds a claim. It is required, has at most 512
	// bytes, and need not be unique.
	Name string
	// TTL is how long claims outlive a crash: whole seconds from 2s to 24h.
	// The default is 5s. etcd may grant more.
	TTL time.Duration
	// History records each claim and its release, under the claim's key followed by "#history/", for
	// package holders to read. A key's last 1,000 claims are kept for ever, so leave this off for keys
	// that are used only once.
	History bool
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// A Holder acquires claims, and keeps all of them on one lease. It obtains the lease when first
// needed, and a new one after a loss. It is safe for concurrent use; claims are not reentrant, so a
// key that it has claimed counts as held for its own later acquisitions too.
type Holder struct {
	cfg         Config
	store       *store.Store
	incarnation string

	life      *hold.Hold // ends at Close
	tasks     sync.WaitGroup
	grantLock chan struct{} // locks the granting of a lease; a channel, so that a wait can be cancelled

	mu       sync.Mutex
	lease    *sharedLease
	attempts uint64
	active   map[uint64]*hold.Hold // attempts in flight and claims, by attempt
	recorded map[*Claim]bool       // the claims that are in the history

	denied   map[string]time.Time // by the prefix of a queue or a history, when etcd last denied its use
	handover struct {             // the last release of a claim that was won through its queue
		key  string
		over time.Time // when the next waiter has probably sent its write
	}
}

// A sharedLease is the lease of a holder's claims.
type sharedLease struct {
	*lease.Lease
	monitor *store.Monitor // of the claims' keys

	// Holder.mu guards these.
	users    int                    // acquisitions in progress
	won      bool                   // at least one claim has been acquired on it
	sweepers map[string]*time.Timer // by key, the timer that stops its sweep
}

var errClosed = fmt.Errorf("%w: the holder is closed", ErrReleased)

// NewHolder returns a new incarnation. It does not contact etcd, so a nil client is
// reported only by the first call that needs one.
func NewHolder(client *clientv3.Client, cfg Config) (*Holder, error) {
	cfg.TTL = cmp.Or(cfg.TTL, lease.DefaultTTL)
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	if err := errors.Join(entry.CheckName("holder name", cfg.Name), lease.CheckTTL(cfg.TTL)); err != nil {
		return nil, err
	}
	return &Holder{
		cfg:         cfg,
		store:       store.New(client),
		incarnation: rand.Text(),
		life:        hold.New(nil, time.Time{}, 0),
		grantLock:   make(chan struct{}, 1),
		active:      map[uint64]*hold.Hold{},
		recorded:    map[*Claim]bool{},
		denied:      map[string]time.Time{},
	}, nil
}

// Close releases every claim, so stop the work under them first. It waits up to
// two seconds for etcd, and one more with Config.History; after an error the claims expire with their lease.
func (h *Holder) Close() error {
	h.life.End(errClosed)
	h.grantLock <- struct{}{}
	defer func() { <-h.grantLock }()

	h.mu.Lock()
	l := h.lease
	h.lease = nil
	h.mu.Unlock()

	var err error
	if l != nil {
		h.recordClose()
		err = l.Revoke(context.Background())
	}
	h.tasks.Wait()
	return err
}

// borrowLease returns a valid lease, which the caller passes to returnLease.
func (h *Holder) borrowLease(ctx context.Context) (*sharedLease, error) {
	select {
	case h.grantLock <- struct{}{}:
		defer func() { <-h.grantLock }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if err := h.life.Check(); err != nil {
		return nil, err
	}

	h.mu.Lock()
	l := h.lease
	if l != nil && l.Check() == nil {
		l.users++
		h.mu.Unlock()
		return l, nil
	}
	h.mu.Unlock()

	// A lease whose deadline has passed is left to expire. Revoking it would let successors start
	// while the work under its claims is still stopping.
	granted, err := lease.Grant(ctx, h.store, h.cfg.TTL)
	if err != nil {
		return nil, err
	}
	l = &sharedLease{Lease: granted, monitor: store.NewMonitor(h.store, h.cfg.TTL/2), users: 1, sweepers: map[string]*time.Timer{}}
	h.spawn(func() { l.monitor.Run(granted.Context()) })
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lease = l
	return l, nil
}

// returnLease ends one acquisition's use of l, and revokes l if every attempt on it has failed.
func (h *Holder) returnLease(ctx context.Context, l *sharedLease, won bool) {
	h.mu.Lock()
	l.users--
	l.won = l.won || won
	unused := l.users == 0 && !l.won
	if unused && h.lease == l {
		h.lease = nil
	}
	h.mu.Unlock()

	if !unused {
		return
	}
	revoked := make(chan struct{})
	revoke := func() {
		defer close(revoked)
		if err := l.Revoke(ctx); err != nil {
			h.cfg.Logger.DebugContext(ctx, "unused lease not revoked", "error", err)
		}
	}
	if !h.spawn(revoke) {
		revoke()
	}
	// The caller's context may have ended, so do not wait long for an etcd that does not answer.
	select {
	case <-revoked:
	case <-time.After(500 * time.Millisecond):
	}
}

// spawn runs task unless the holder is closing, and reports whether it does. Close waits for it.
func (h *Holder) spawn(task func()) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.life.Check() != nil {
		return false
	}
	h.tasks.Go(task)
	return true
}

// spawnAfter is spawn for a task that starts when ctx ends. Close waits for it, so ctx must end when
// the lease does, or sooner.
func (h *Holder) spawnAfter(ctx context.Context, task func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.life.Check() == nil {
		h.tasks.Add(1)
		context.AfterFunc(ctx, func() {
			defer h.tasks.Done()
			task()
		})
	}
}

func (h *Holder) beginAttempt(l *sharedLease, key string, data []byte) *attempt {
	held := l.Child()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.attempts++
	h.active[h.attempts] = held
	return &attempt{holder: h, lease: l, held: held, number: h.attempts, key: key, data: data}
}

// forgetAttempt is called once the attempt's hold has ended.
func (h *Holder) forgetAttempt(number uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.active, number)
}

// abandoned reports whether this incarnation wrote e and no longer uses it.
func (h *Holder) abandoned(e Entry) bool {
	if e.Incarnation != h.incarnation || e.Lease == clientv3.NoLease {
		return false
	}
	held := h.holdOf(e)
	return held == nil || held.Check() != nil
}

// holdOf returns the hold of the attempt that wrote e, or nil some time after that hold has ended.
func (h *Holder) holdOf(e Entry) *hold.Hold {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.active[e.attempt]
}
