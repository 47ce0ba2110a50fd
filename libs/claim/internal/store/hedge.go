package store

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/metadata"

	"github.com/tenure/tenure/libs/claim/internal/steer"
)

const (
	// minResendDelay is how long a request goes unanswered before it is sent again,
	// while etcd answers quickly.
	minResendDelay = 80 * time.Millisecond
	// maxResendDelay is what that grows to during a long outage.
	maxResendDelay = 3 * time.Second
	// maxTries is how many tries of one call run at once: the oldest and the newest three.
	maxTries = 4
)

// Hedge calls try until it succeeds, fails for good or ctx ends. It does not wait for a
// try that gets no answer, which may be stuck on a silent member, but starts another
// beside it. The first answer wins, and Hedge returns once every try has.
//
// A try that lost may still be applied, even after Hedge has returned. So try must be a
// read, or a write that is harmless the second time.
func Hedge[T any](ctx context.Context, s *Store, try func(context.Context) (T, error)) (T, error) {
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
	)
	resend := time.NewTimer(0)
	defer resend.Stop()
	for start := time.Now(); ; {
		select {
		case <-resend.C:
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
			resend.Reset(max(s.ResendDelay(), min(time.Since(start)/12, maxResendDelay)))
		case r := <-replies:
			if r.err == nil || !s.Transient(r.err) {
				return r.result, r.err
			}
			last = r.err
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

// makeRoom spares the oldest try, so that a slow etcd still gets to answer one.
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
	queued := s.HasPassword() && !s.state.sharesLogins.Load() && !steer.IsResent(ctx)
	if queued {
		if err := s.state.logins.enter(ctx); err != nil {
			return err
		}
	}
	sent := time.Now()
	err := request(steer.Resent(clientv3.WithRequireLeader(ctx)))
	if err == nil {
		s.state.replyTime.add(time.Since(sent))
	}
	if queued && (err == nil || !s.Transient(err)) {
		s.state.logins.answered()
	}
	return err
}

// WithoutLeader lets a member that has no leader answer a request made with ctx.
func WithoutLeader(ctx context.Context) context.Context {
	md, _ := metadata.FromOutgoingContext(ctx)
	delete(md, rpctypes.MetadataRequireLeaderKey)
	return metadata.NewOutgoingContext(ctx, md)
}

// ResendDelay is how long to wait for an answer before suspecting the member. It grows
// when all answers are slow, because more requests would only make those slower.
func (s *Store) ResendDelay() time.Duration {
	return max(minResendDelay, 3*time.Duration(s.state.replyTime.nanos.Load()))
}

// replyTime estimates how long etcd takes to answer. It rises slowly and falls at once,
// so that one reply which waited out an election does not count for much.
type replyTime struct{ nanos atomic.Int64 }

func (r *replyTime) add(took time.Duration) {
	// A lost update only drops one sample.
	old := r.nanos.Load()
	r.nanos.Store(min(int64(took), old+(int64(min(took, time.Second))-old)/16))
}
