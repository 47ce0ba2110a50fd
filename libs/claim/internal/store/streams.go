package store

import (
	"context"
	"strconv"
	"sync"
	"time"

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

// bind returns a context whose watches use this stream, and end when it is replaced. etcd's client
// chooses the stream by the context's metadata.
func (w *watchStream) bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx = metadata.AppendToOutgoingContext(clientv3.WithRequireLeader(ctx), "tenure-stream", strconv.Itoa(w.number%maxStreams))
	ctx, cancel := context.WithCancel(ctx)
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
