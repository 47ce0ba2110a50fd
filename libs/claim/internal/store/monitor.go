package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/hold"
)

const (
	// watchDelay is how long new keys are collected before they are read and watched, so that a
	// claim which is released at once costs no watch.
	watchDelay = 50 * time.Millisecond
	// keysPerRead is etcd's default limit on the operations of one transaction.
	keysPerRead = 128
)

// A Monitor ends each of many holds when its key is deleted or overwritten. Every key has a watch,
// which costs no request while nothing happens. But a watch is also silent when its member is
// frozen, so at intervals the monitor checks on all the keys together.
type Monitor struct {
	store      *Store
	maxSilence time.Duration
	added      chan struct{} // unwatched is not empty
	watches    fanIn

	mu        sync.Mutex
	watched   map[*monitored]*watchStream
	unwatched []*monitored
	opening   []*monitored // taken from unwatched, to be watched one by one
}

type monitored struct {
	key         string
	modRevision int64
	held        *hold.Hold
	readAt      atomic.Int64 // the revision at which the key was last read
}

func (k *monitored) ended() bool { return k.held.Context().Err() != nil }

// NewMonitor returns a monitor that notices a change within maxSilence even if no watch reports it.
func NewMonitor(s *Store, maxSilence time.Duration) *Monitor {
	return &Monitor{store: s, maxSilence: maxSilence, added: make(chan struct{}, 1), watched: map[*monitored]*watchStream{}}
}

// Add ends held once key no longer has modRevision, or cannot be read. It makes no request.
func (m *Monitor) Add(key string, modRevision int64, held *hold.Hold) {
	m.toWatch(&monitored{key: key, modRevision: modRevision, held: held})
}

// toWatch is called for a key that has no watch, or no longer has one.
func (m *Monitor) toWatch(k *monitored) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.watched, k)
	if k.ended() {
		return
	}
	m.unwatched = append(m.unwatched, k)
	select {
	case m.added <- struct{}{}:
	default:
	}
}

// Run monitors the keys until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	var opener sync.WaitGroup
	defer opener.Wait()
	opener.Go(func() { m.openWatches(ctx) })
	// The rest of maxSilence is for the check itself.
	interval := m.maxSilence * 9 / 10
	for checked := time.Now(); Sleep(ctx, interval-time.Since(checked)) == nil; {
		checked = time.Now()
		m.check(ctx)
	}
}

// openWatches watches each key that is new, or whose watch has failed. It reads the key first, and
// the watch starts from that revision, so it misses nothing.
func (m *Monitor) openWatches(ctx context.Context) {
	var (
		stream *watchStream
		bound  context.Context // shared by the watches on stream, to save memory
		unbind = func() {}
	)
	defer m.watches.running.Wait()
	defer func() { unbind() }()
	for {
		select {
		case <-m.added:
		case <-ctx.Done():
		}
		if Sleep(ctx, watchDelay) != nil {
			return
		}
		for chunk := range slices.Chunk(m.takeUnwatched(), keysPerRead) {
			m.read(ctx, chunk)
			for _, k := range chunk {
				if current := m.store.state.watches.get(); current != stream {
					unbind()
					stream = current
					bound, unbind = stream.bind(ctx)
				}
				if !k.ended() && ctx.Err() == nil {
					m.watch(ctx, bound, stream, k)
				}
			}
		}
	}
}

func (m *Monitor) takeUnwatched() []*monitored {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.opening, m.unwatched = slices.DeleteFunc(m.unwatched, (*monitored).ended), nil
	return m.opening
}

// watch returns once k's watch is open. bound is ctx, bound to stream.
func (m *Monitor) watch(ctx, bound context.Context, stream *watchStream, k *monitored) {
	bound, cancel := context.WithCancel(bound)
	responses := m.store.open(bound, stream, k.key, clientv3.WithRev(k.readAt.Load()+1))
	m.mu.Lock()
	m.watched[k] = stream
	m.mu.Unlock()
	stop := context.AfterFunc(k.held.Context(), cancel)
	m.watches.add(ctx, subscription{responses, func(resp *clientv3.WatchResponse, open bool) bool {
		if !m.store.state.watches.received(stream, resp, open) {
			stop()
			cancel()
			m.toWatch(k)
			return false
		}
		if len(resp.Events) > 0 {
			k.held.End(hold.ErrRevoked)
		}
		return true
	}})
}

// check finds the changes that no watch has reported. It reads as many keys as one request can. They
// come in random order, so each is read now and then. It reads the others too only if it cannot show
// that their watches are working.
func (m *Monitor) check(ctx context.Context) {
	keys, streams := m.snapshot()
	read := func(keys []*monitored) {
		for chunk := range slices.Chunk(keys, keysPerRead) {
			for _, k := range m.read(ctx, chunk) {
				if streams[k] != nil {
					m.store.state.watches.replaceIfSilent(streams[k], m.maxSilence)
				}
			}
		}
	}
	n := min(len(keys), keysPerRead)
	read(keys[:n])
	rest, stream := keys[n:], m.store.state.watches.get()
	if len(rest) > 0 && m.store.upToDate(ctx, stream, rest[0].key) {
		rest = slices.DeleteFunc(rest, func(k *monitored) bool { return streams[k] == stream })
	}
	read(rest)
}

// snapshot returns the keys whose holds have not ended, and the streams of those that are watched.
func (m *Monitor) snapshot() ([]*monitored, map[*monitored]*watchStream) {
	m.mu.Lock()
	defer m.mu.Unlock()
	streams := maps.Clone(m.watched)
	for _, k := range slices.Concat(m.opening, m.unwatched) {
		streams[k] = m.watched[k]
	}
	return slices.DeleteFunc(slices.Collect(maps.Keys(streams)), (*monitored).ended), streams
}

// read ends the hold of each key that has changed or cannot be read, and returns the changed ones.
func (m *Monitor) read(ctx context.Context, keys []*monitored) (changed []*monitored) {
	kvs, rev, err := m.get(ctx, keys)
	if ctx.Err() != nil {
		return nil
	}
	if err != nil && len(keys) > 1 && !errors.Is(err, hold.ErrLost) {
		// The user may have lost its permission for just one key, or etcd may allow fewer operations.
		return append(m.read(ctx, keys[:len(keys)/2]), m.read(ctx, keys[len(keys)/2:])...)
	}
	for i, k := range keys {
		switch {
		case err != nil:
			k.held.Fail(err)
		case kvs[i] != nil && kvs[i].ModRevision == k.modRevision:
			k.readAt.Store(rev)
		case !k.ended():
			k.held.End(hold.ErrRevoked)
			changed = append(changed, k)
		}
	}
	return changed
}

// get reads keys at one revision. An absent key is nil.
func (m *Monitor) get(ctx context.Context, keys []*monitored) (kvs []*mvccpb.KeyValue, rev int64, err error) {
	if len(keys) == 1 {
		resp, err := m.store.Read(ctx, keys[0].key, clientv3.WithKeysOnly())
		if err != nil {
			return nil, 0, err
		}
		return []*mvccpb.KeyValue{First(resp.Kvs)}, resp.Header.Revision, nil
	}
	gets := make([]clientv3.Op, len(keys))
	for i, k := range keys {
		gets[i] = clientv3.OpGet(k.key, clientv3.WithKeysOnly())
	}
	resp, err := m.store.ReadTxn(ctx, nil, gets)
	if err != nil {
		return nil, 0, err
	}
	for _, r := range resp.Responses {
		kvs = append(kvs, First(r.GetResponseRange().Kvs))
	}
	return kvs, resp.Header.Revision, nil
}
