package store

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/metadata"

	"github.com/tenure/tenure/libs/claim/internal/steer"
)

// maxTries is how many tries of one call run at once: the oldest and the newest three.
const maxTries = 4

// Hedge calls try until it succeeds, fails with a permanent error, or ctx ends. A try that gets no
// answer may be stuck on a frozen or partitioned member, so Hedge starts another and leaves the
// first running. The first answer wins, and Hedge returns once every try has returned. Further
// tries wait for the client's [resendBudget].
//
// A try that lost may still be applied, even after Hedge has returned. So try must be a
// read, or a write that is harmless the second time.
func Hedge[T any](ctx context.Context, s *Store, try func(context.Context) (T, error)) (T, error) {
	return hedge(ctx, s, s.smallRequestDelay, s.ResendDelay, try)
}

// HedgeWrite is [Hedge] for a try that writes through [Store.Txn]. It waits for longer before it
// sends another copy if writes have lately been slow.
func HedgeWrite[T any](ctx context.Context, s *Store, try func(context.Context) (T, error)) (T, error) {
	return hedge(ctx, s, s.smallRequestDelay, s.writeResendDelay, try)
}

// HedgeGet is [Hedge] for a try that performs the read described by get. A range read can be slow
// for good reason, and each copy costs etcd the full work, so fewer copies are sent.
func HedgeGet(
	ctx context.Context, s *Store, get clientv3.Op, try func(context.Context) (*clientv3.GetResponse, error),
) (*clientv3.GetResponse, error) {
	if len(get.RangeBytes()) == 0 {
		return Hedge(ctx, s, try)
	}
	return hedge(ctx, s, s.rangeDelay, s.ResendDelay, func(ctx context.Context) (*clientv3.GetResponse, error) {
		sent := time.Now()
		resp, err := try(ctx)
		if err == nil {
			s.state.rangeTime.Store(int64(time.Since(sent)))
		}
		return resp, err
	})
}

// A hedgedCall is one call of [Hedge].
type hedgedCall[T any] struct {
	store    *Store
	delay    schedule
	minDelay func() time.Duration
	try      func(context.Context) (T, error)
	start    time.Time
	replies  chan reply[T]
}

type reply[T any] struct {
	result T
	err    error
	resent bool // it answers a try other than the first
}

// hedge makes the first try on the caller's goroutine, and starts the resend loop only if that try
// is slow or fails. Handing every request to another goroutine would slow the usual call by a fifth.
func hedge[T any](ctx context.Context, s *Store, delay schedule, minDelay func() time.Duration, try func(context.Context) (T, error)) (T, error) {
	if s.state == nil {
		var none T
		return none, ErrNoClient
	}
	c := &hedgedCall[T]{store: s, delay: delay, minDelay: minDelay, try: try, start: time.Now(), replies: make(chan reply[T])}
	firstCtx, stopFirst := context.WithCancel(ctx)
	defer stopFirst()
	outcome := make(chan reply[T], 1)
	resend := func() {
		defer stopFirst()
		outcome <- c.resend(ctx, runningTry{firstCtx, stopFirst})
	}
	whenSlow := time.AfterFunc(delay(1, 0), resend)
	defer whenSlow.Stop() // in case try panics

	r := c.send(firstCtx)
	if whenSlow.Stop() {
		if ctx.Err() == nil && c.isFinal(r) {
			return r.result, r.err
		}
		go resend()
	}
	c.deliver(firstCtx, r)
	stopFirst()
	r = <-outcome
	return r.result, r.err
}

func (c *hedgedCall[T]) send(ctx context.Context) (r reply[T]) {
	r.err = c.store.SendResendable(ctx, func(ctx context.Context) (err error) {
		r.result, err = c.try(ctx)
		return err
	})
	return r
}

func (c *hedgedCall[T]) isFinal(r reply[T]) bool { return r.err == nil || !c.store.Transient(r.err) }

// deliver passes a try's reply to the resend loop, unless the try was cancelled.
func (c *hedgedCall[T]) deliver(tryCtx context.Context, r reply[T]) {
	if tryCtx.Err() == nil {
		select {
		case c.replies <- r:
		case <-tryCtx.Done():
		}
	}
}

// resend starts further tries until one of them, or the first, has a final reply. It returns once
// the tries that it started have returned.
func (c *hedgedCall[T]) resend(ctx context.Context, first runningTry) (final reply[T]) {
	var tries sync.WaitGroup
	defer tries.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var (
		running  = []runningTry{first}
		pauses   = NewBackoff()
		last     error
		sent     = c.start // when the newest try began; zero after a failure
		budget   = c.store.state.resends
		admit    chan<- struct{} // nil unless the call is waiting for room in the budget
		admitted bool
		spent    bool // it has sent a try because it was admitted
	)
	defer func() {
		if admitted {
			budget.endCall(spent && final.err == nil && !final.resent)
		}
	}()
	// tryIfDue starts another try if one is due, and returns when to check again.
	tryIfDue := func() time.Duration {
		// Read the delay again: other calls, as in a burst, may have shown meanwhile that etcd is
		// slow.
		if wait := c.minDelay() - time.Since(sent); wait > 0 {
			return wait
		}
		switch overtaken := budget.overtaken(sent); {
		case sent.IsZero(): // A try that replaces a failed one adds no load.
		case overtaken && admitted:
			spent = true
		case !budget.takeFreeCopy(c.minDelay() / 2):
			if overtaken {
				admit = budget.calls
			}
			return c.store.smallRequestDelay(0, time.Since(c.start)) / 2
		}
		admit = nil
		tryCtx, stop := context.WithCancel(ctx)
		running = append(makeRoom(running), runningTry{tryCtx, stop})
		tries.Go(func() {
			defer stop()
			r := c.send(tryCtx)
			r.resent = true
			c.deliver(tryCtx, r)
		})
		sent = time.Now()
		return c.delay(len(running), sent.Sub(c.start))
	}
	if ctx.Err() != nil {
		return reply[T]{err: context.Cause(ctx)}
	}
	// Not NewTimer(0): in a synctest bubble, timers that are already due fire on their own
	// goroutines, and Go 1.26's race detector crashes if two do so at once.
	resend := time.NewTimer(tryIfDue())
	defer resend.Stop()
	for ctx.Err() == nil {
		select {
		case <-resend.C:
			resend.Reset(tryIfDue())
		case admit <- struct{}{}:
			admitted, admit = true, nil
			resend.Reset(tryIfDue())
		case r := <-c.replies:
			if c.isFinal(r) {
				return r
			}
			last, sent, admit = r.err, time.Time{}, nil
			resend.Reset(pauses.NextBackOff())
		case <-ctx.Done():
		}
	}
	if last != nil {
		return reply[T]{err: fmt.Errorf("%w (last error: %w)", context.Cause(ctx), last)}
	}
	return reply[T]{err: context.Cause(ctx)}
}

type runningTry struct {
	ctx  context.Context
	stop context.CancelFunc
}

// makeRoom cancels a try if maxTries are running. It keeps the oldest, so that a slow etcd still
// has time to answer one.
func makeRoom(tries []runningTry) []runningTry {
	tries = slices.DeleteFunc(tries, func(t runningTry) bool { return t.ctx.Err() != nil })
	if len(tries) == maxTries {
		tries[1].stop()
		tries = slices.Delete(tries, 1, 2)
	}
	return tries
}

// SendResendable sends a request once, for a caller that will send it again if it gets no answer.
// The request requires an etcd leader, so that a partitioned member refuses it.
func (s *Store) SendResendable(ctx context.Context, request func(context.Context) error) error {
	return s.sendResendable(ctx, &s.state.logins, request)
}

// SendRenewal is [Store.SendResendable] for a lease's renewal. Renewals have their own login queue,
// for two reasons. They must not wait behind other requests. And an answered renewal does not show
// that the auth token is valid, because older servers do not check a renewal's token.
func (s *Store) SendRenewal(ctx context.Context, request func(context.Context) error) error {
	return s.sendResendable(ctx, &s.state.renewalLogins, request)
}

func (s *Store) sendResendable(ctx context.Context, logins *loginQueue, request func(context.Context) error) error {
	queued := s.HasPassword() && !s.state.sharesLogins.Load() && !steer.CallerResends(ctx)
	if queued {
		if err := logins.enter(ctx); err != nil {
			return err
		}
	}
	sent := time.Now()
	err := request(steer.WithCallerResends(clientv3.WithRequireLeader(ctx)))
	if err == nil {
		s.state.replyTime.add(time.Since(sent))
		s.state.resends.recordAnswer(sent)
	}
	if queued && (err == nil || !s.Transient(err)) {
		logins.answered()
	}
	return err
}

// WithoutLeader lets a member that has no leader answer a request made with ctx.
func WithoutLeader(ctx context.Context) context.Context {
	md, _ := metadata.FromOutgoingContext(ctx)
	delete(md, rpctypes.MetadataRequireLeaderKey)
	return metadata.NewOutgoingContext(ctx, md)
}
