package store

import (
	"context"
	"strconv"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/metadata"
)

// spareStreams is how many streams replace failed ones, in turn. It must be bounded: the
// client never closes a stream whose last watch was cancelled before etcd had answered it.
const spareStreams = 8

// watchStreams puts all the watches of one client on one gRPC stream, and moves them
// together. A stream stays with one member and one token, so it must be left when that
// member goes silent or that token expires.
type watchStreams struct {
	mu      sync.Mutex
	current *watchStream
}

type watchStream struct {
	number int             // how many came before it
	silent int             // how many of those, in a row, never answered
	ctx    context.Context // ends when the stream is left
	leave  context.CancelFunc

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

func newWatchStream(number, silent int) *watchStream {
	ctx, leave := context.WithCancel(context.Background())
	return &watchStream{number: number, silent: silent, ctx: ctx, leave: leave}
}

// replace ends the watches on old, unless that has been done already.
func (w *watchStreams) replace(old *watchStream) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.current != old {
		return
	}
	silent := 0
	if answered, _ := old.lastHeard(); answered.IsZero() {
		silent = old.silent + 1
	}
	w.current = newWatchStream(old.number+1, silent)
	old.leave()
}

// bind returns a context whose watches are on the stream, and end when it is left.
// etcd's client chooses the stream by the context's metadata.
func (w *watchStream) bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx = metadata.AppendToOutgoingContext(clientv3.WithRequireLeader(ctx), "tenure-stream", strconv.Itoa(w.number%spareStreams))
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(w.ctx, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func (w *watchStream) heard(events bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.answered = time.Now()
	if events {
		w.delivered = w.answered
	}
}

func (w *watchStream) lastHeard() (answered, delivered time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.answered, w.delivered
}

// openTime is how long the stream may leave a new watch unconfirmed, and say nothing else.
func (s *Store) openTime(w *watchStream) time.Duration {
	limit := 2 * s.ResendDelay()
	if answered, _ := w.lastHeard(); answered.IsZero() && s.HasPassword() {
		limit += loginTime
	}
	// If several in a row were too slow, it is etcd that is slow.
	return limit << min(max(w.silent-1, 0), 5)
}

// keepOpen spares later watches a login. The client closes a stream with its last watch,
// so this adds one without events that lasts as long as the stream or the client.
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
