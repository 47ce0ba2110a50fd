package store

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/metadata"
)

// maxStreams is how many gRPC streams a client cycles through as it replaces failed ones. There
// must be a limit, because etcd's client never closes a stream whose last watch was cancelled
// before etcd had answered it.
const maxStreams = 8

// watchStreams puts all the watches of one client on one gRPC stream, and moves them together. A
// stream is tied to one member and one auth token, so it must be replaced when that member stops
// answering or that token expires.
type watchStreams struct {
	mu      sync.Mutex
	current *watchStream
}

type watchStream struct {
	number       int             // how many streams came before this one
	failedBefore int             // how many consecutive streams before it never answered
	ctx          context.Context // ends when the stream is replaced
	cancel       context.CancelFunc

	mu        sync.Mutex
	answered  time.Time // when etcd last confirmed a watch or sent an event
	delivered time.Time // when it last sent an event
	keptOpen  bool
}

func (w *watchStreams) get() *watchStream {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.current == nil {
		w.current = newWatchStream(0, 0)
	}
	return w.current
}

func newWatchStream(number, failedBefore int) *watchStream {
	ctx, cancel := context.WithCancel(context.Background())
	return &watchStream{number: number, failedBefore: failedBefore, ctx: ctx, cancel: cancel}
}

// replace makes a new stream the current one and ends the watches on old, unless old has been
// replaced already.
func (w *watchStreams) replace(old *watchStream) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.current != old {
		return
	}
	failedBefore := 0
	if answered, _ := old.lastResponses(); answered.IsZero() {
		failedBefore = old.failedBefore + 1
	}
	w.current = newWatchStream(old.number+1, failedBefore)
	old.cancel()
}

// replaceIfSilent is called when a read has found a change that a watch did not report. If the
// stream has delivered other events lately, it is only behind.
func (w *watchStreams) replaceIfSilent(stream *watchStream, maxSilence time.Duration) {
	if _, delivered := stream.lastResponses(); time.Since(delivered) >= maxSilence {
		w.replace(stream)
	}
}

// received takes note of what came from the channel of a watch on stream, and reports whether that
// watch goes on.
func (w *watchStreams) received(stream *watchStream, resp *clientv3.WatchResponse, open bool) bool {
	if !open {
		return false
	}
	if err := resp.Err(); err != nil {
		if tokenRefused(err) {
			w.replace(stream)
		}
		return false
	}
	if len(resp.Events) > 0 {
		stream.recordResponse(true)
	}
	return true
}

// tokenRefused reports whether etcd refused a watch because the auth token with which its stream
// was opened is no longer valid. etcd gives the reason only as text.
func tokenRefused(err error) bool {
	return slices.ContainsFunc(
		[]error{rpctypes.ErrInvalidAuthToken, rpctypes.ErrAuthOldRevision, rpctypes.ErrUserEmpty, rpctypes.ErrPermissionDenied},
		func(reason error) bool { return strings.HasSuffix(err.Error(), reason.Error()) })
}

// bind returns a context whose watches use this stream, and end when it is replaced. etcd's client
// chooses the stream by the context's metadata.
func (w *watchStream) bind(ctx context.Context) (context.Context, context.CancelFunc) {
	// Set the number, because ctx may be bound already, and a second value would choose another stream.
	md, _ := metadata.FromOutgoingContext(clientv3.WithRequireLeader(ctx))
	md.Set("tenure-stream", strconv.Itoa(w.number%maxStreams))
	ctx, cancel := context.WithCancel(metadata.NewOutgoingContext(ctx, md))
	stop := context.AfterFunc(w.ctx, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func (w *watchStream) recordResponse(events bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.answered = time.Now()
	if events {
		w.delivered = w.answered
	}
}

func (w *watchStream) lastResponses() (answered, delivered time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.answered, w.delivered
}

// open returns once etcd has confirmed a new watch, or ctx has ended. ctx must be bound to stream.
// If the stream's member does not answer, open replaces the stream, which ends ctx.
func (s *Store) open(ctx context.Context, stream *watchStream, key string, opts ...clientv3.OpOption) clientv3.WatchChan {
	s.keepOpen(stream, key)
	opening, stop := context.WithCancel(ctx)
	defer stop()
	overdue := time.AfterFunc(s.confirmTimeout(stream), func() {
		// The client opens one watch at a time, so this one may only be waiting its turn.
		for opening.Err() == nil {
			if answered, _ := stream.lastResponses(); time.Since(answered) >= s.confirmTimeout(stream) {
				s.state.watches.replace(stream)
			}
			_ = Sleep(opening, s.confirmTimeout(stream))
		}
	})
	defer overdue.Stop()
	responses := s.Client.Watch(ctx, key, opts...)
	if ctx.Err() == nil {
		stream.recordResponse(false)
	}
	return responses
}

// TestWatches moves the client's watches to another member if theirs is silent. key is any that the
// client may read.
func (s *Store) TestWatches(ctx context.Context, key string) {
	s.upToDate(ctx, s.state.watches.get(), key)
}

// upToDate reports whether stream's member answers on it, and has reached the newest revision that
// the store has seen. If so, it has sent each watch on stream its events, or is about to. To find
// out, upToDate opens one more watch, on key. That costs the same however many there are, unlike
// etcd's progress request, whose answer wakes every watch.
func (s *Store) upToDate(ctx context.Context, stream *watchStream, key string) bool {
	rev := s.newest.Load()
	ctx, unbind := stream.bind(ctx)
	defer unbind()
	ctx, cancel := context.WithTimeout(ctx, 2*s.confirmTimeout(stream))
	defer cancel()
	for range 3 { // A follower can be a moment behind.
		watchCtx, stop := context.WithCancel(ctx)
		var resp clientv3.WatchResponse
		select {
		case resp = <-s.open(watchCtx, stream, key, clientv3.WithCreatedNotify()):
		case <-ctx.Done():
		}
		stop()
		if err := resp.Err(); err != nil {
			// The stream's auth token has expired, but its watches go on. The refusal has no
			// revision. It does show that the member answers, and one without a leader soon closes
			// the stream.
			return tokenRefused(err)
		}
		if resp.Created && resp.Header.Revision >= rev {
			return true
		}
		if Sleep(ctx, 10*time.Millisecond) != nil {
			break
		}
	}
	return false
}

// confirmTimeout is how long a new watch may stay unconfirmed, on a stream that sends nothing else,
// before the stream is replaced.
func (s *Store) confirmTimeout(w *watchStream) time.Duration {
	limit := 2 * s.ResendDelay()
	if answered, _ := w.lastResponses(); answered.IsZero() && s.HasPassword() {
		limit += loginWait
	}
	// If several streams in a row timed out, etcd itself is slow, so allow more time.
	return limit << min(max(w.failedBefore-1, 0), 5)
}

// keepOpen keeps the stream open, so that later watches need no new login. etcd's client closes a
// stream when its last watch ends, so keepOpen adds a watch that gets no events and lasts as long
// as the stream or the client.
func (s *Store) keepOpen(w *watchStream, key string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.keptOpen || !s.HasPassword() || s.Client.Ctx() == nil {
		return
	}
	w.keptOpen = true
	go func() {
		ctx, cancel := w.bind(s.Client.Ctx())
		defer cancel()
		select {
		case <-s.Client.Watch(ctx, key, clientv3.WithFilterPut(), clientv3.WithFilterDelete()): // only when it fails
		case <-ctx.Done():
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.keptOpen = false
	}()
}
