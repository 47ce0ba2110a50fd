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
// first running. The first answer wins, and Hedge returns once every try has returned.
//
// A try that lost may still be applied, even after Hedge has returned. So try must be a
// read, or a write that is harmless the second time.
func Hedge[T any](ctx context.Context, s *Store, try func(context.Context) (T, error)) (T, error) {
	return hedge(ctx, s, s.smallRequestDelay, try)
}

// HedgeGet is [Hedge] for a try that performs the read described by get. A range read can be slow
// for good reason, and each copy costs etcd the full work, so fewer copies are sent.
func HedgeGet(
	ctx context.Context, s *Store, get clientv3.Op, try func(context.Context) (*clientv3.GetResponse, error),
) (*clientv3.GetResponse, error) {
	if len(get.RangeBytes()) == 0 {
		return Hedge(ctx, s, try)
	}
	return hedge(ctx, s, s.rangeDelay, func(ctx context.Context) (*clientv3.GetResponse, error) {
		sent := time.Now()
		resp, err := try(ctx)
		if err == nil {
			s.state.rangeTime.Store(int64(time.Since(sent)))
		}
		return resp, err
	})
}

func hedge[T any](ctx context.Context, s *Store, delay schedule, try func(context.Context) (T, error)) (T, error) {
	type reply struct {
		result T
		err    error
	}
	var none T
	if s.state == nil {
		return none, ErrNoClient
	}
	var tries sync.WaitGroup
	defer tries.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var (
		replies = make(chan reply)
		running []runningTry
		pauses  = Pauses()
		last    error
		start   = time.Now()
		sent    time.Time // when the newest try began; zero after a failure
	)
	resend := time.NewTimer(0)
	defer resend.Stop()
	for {
		select {
		case <-resend.C:
			// Meanwhile other calls may have shown that etcd is slow, as in a burst.
			if wait := s.ResendDelay() - time.Since(sent); wait > 0 {
				resend.Reset(wait)
				continue
			}
			tryCtx, stop := context.WithCancel(ctx)
			running = append(makeRoom(running), runningTry{tryCtx, stop})
			tries.Go(func() {
				defer stop()
				var r reply
				r.err = s.SendCopy(tryCtx, func(ctx context.Context) (err error) {
					r.result, err = try(ctx)
					return err
				})
				if tryCtx.Err() == nil {
					select {
					case replies <- r:
					case <-ctx.Done():
					}
				}
			})
			sent = time.Now()
			resend.Reset(delay(len(running), sent.Sub(start)))
		case r := <-replies:
			if r.err == nil || !s.Transient(r.err) {
				return r.result, r.err
			}
			last, sent = r.err, time.Time{}
			resend.Reset(pauses.NextBackOff())
		case <-ctx.Done():
			if last != nil {
				return none, fmt.Errorf("%w (last error: %w)", context.Cause(ctx), last)
			}
			return none, context.Cause(ctx)
		}
	}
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

// SendCopy makes one request whose caller sends further copies if it gets no answer.
// The request needs an etcd leader, so that a partitioned member refuses it.
func (s *Store) SendCopy(ctx context.Context, request func(context.Context) error) error {
	return s.sendCopy(ctx, &s.state.logins, request)
}

// SendRenewal is [Store.SendCopy] for a lease's renewal. Renewals have their own login queue. They
// must not wait behind other requests, and older servers do not check their auth token, so an
// answered renewal does not show that the token is valid.
func (s *Store) SendRenewal(ctx context.Context, request func(context.Context) error) error {
	return s.sendCopy(ctx, &s.state.renewalLogins, request)
}

func (s *Store) sendCopy(ctx context.Context, logins *loginQueue, request func(context.Context) error) error {
	queued := s.HasPassword() && !s.state.sharesLogins.Load() && !steer.IsResent(ctx)
	if queued {
		if err := logins.enter(ctx); err != nil {
			return err
		}
	}
	sent := time.Now()
	err := request(steer.Resent(clientv3.WithRequireLeader(ctx)))
	if err == nil {
		s.state.replyTime.add(time.Since(sent))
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
