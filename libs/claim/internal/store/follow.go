package store

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// An Event is the new state of one key. KV is nil if the key was deleted.
type Event struct {
	Key string
	KV  *mvccpb.KeyValue
	// Listed means that it comes from a read. So it may have happened long ago, and after others that were missed.
	Listed bool
}

// FollowKey calls fn with the value of key (nil if absent) as of a revision, and again at each
// change, until fn fails, ctx ends or etcd returns a permanent error. If the watch sends nothing
// for maxSilence, a read checks that it has missed no change.
func (s *Store) FollowKey(ctx context.Context, key string, maxSilence time.Duration, fn func(kv *mvccpb.KeyValue, rev int64) error) error {
	return s.FollowPulse(ctx, key, maxSilence, nil, fn)
}

// FollowPulse is FollowKey for a key that the caller rewrites, under a guard, whenever pulsing reports true.
// Those writes find any change by themselves. So no read checks on the watch meanwhile, unless the client's other
// watches are silent too. The pulses of many terms are late together, and their reads would make them later still.
func (s *Store) FollowPulse(
	ctx context.Context, key string, maxSilence time.Duration, pulsing func() bool, fn func(kv *mvccpb.KeyValue, rev int64) error,
) error {
	f := &watcher{store: s, key: key, maxSilence: maxSilence, pulsing: pulsing, fn: func(events []Event, rev int64) error {
		if len(events) == 0 {
			return fn(nil, rev)
		}
		return fn(events[len(events)-1].KV, rev)
	}}
	return f.run(ctx)
}

// FollowPrefix is FollowKey for every key under prefix. The first call of fn
// has all of them, and later calls have the changes, in order.
func (s *Store) FollowPrefix(ctx context.Context, prefix string, maxSilence time.Duration, fn func(events []Event, rev int64) error) error {
	f := &watcher{store: s, key: prefix, maxSilence: maxSilence, fn: fn, opts: []clientv3.OpOption{clientv3.WithPrefix()}}
	return f.run(ctx)
}

// FollowBusyPrefix is FollowPrefix for keys of which one changes more often than maxSilence. Silence is then a
// sure sign of trouble, so it is checked on that soon however many keys there are. fn is also called,
// with no events, when a read has shown that there were none up to a later revision.
func (s *Store) FollowBusyPrefix(ctx context.Context, prefix string, maxSilence time.Duration, fn func(events []Event, rev int64) error) error {
	f := &watcher{store: s, key: prefix, maxSilence: maxSilence, busy: true, fn: fn, opts: []clientv3.OpOption{clientv3.WithPrefix()}}
	return f.run(ctx)
}

// FollowLargePrefix is FollowBusyPrefix for any number of keys, which may be idle. It reads them in pages, and
// lists only those that are wanted. Checking on a silent watch costs the same however many there are. So
// while etcd has a quorum, fn is called at least about once in every maxSilence. After a much longer silence it
// reads the keys again, so an event that is not Listed has only just happened.
func (s *Store) FollowLargePrefix(
	ctx context.Context, prefix string, maxSilence time.Duration, wanted func(*mvccpb.KeyValue) bool, fn func(events []Event, rev int64) error,
) error {
	f := &watcher{
		store: s, key: max(prefix, "\x00"), maxSilence: maxSilence, busy: true, wanted: wanted, fn: fn,
		opts: []clientv3.OpOption{clientv3.WithRange(clientv3.GetPrefixRangeEnd(prefix))},
	}
	return f.run(ctx)
}

type watcher struct {
	store      *Store
	key        string
	opts       []clientv3.OpOption
	maxSilence time.Duration
	busy       bool
	pulsing    func() bool                 // may be nil
	wanted     func(*mvccpb.KeyValue) bool // set only for a large prefix
	fn         func([]Event, int64) error

	rev   atomic.Int64     // fn has been told of every change up to this revision
	known map[string]int64 // mod revision by key
}

func (f *watcher) run(ctx context.Context) error {
	for pauses := NewBackoff(); ; {
		if err := f.list(ctx); err != nil {
			return err
		}
		opened := time.Now()
		if err := f.watch(ctx); err != nil {
			return err
		}
		if time.Since(opened) > time.Second {
			pauses.Reset()
		}
		if err := Sleep(ctx, pauses.NextBackOff()); err != nil {
			return err
		}
	}
}

// list reads all the keys, and tells fn how they differ from what it was last told.
func (f *watcher) list(ctx context.Context) error {
	var resp *clientv3.GetResponse
	var err error
	read := func() bool {
		if f.wanted != nil {
			resp, err = f.store.ReadPages(ctx, f.key, f.wanted, f.opts...)
		} else {
			resp, err = f.store.Read(ctx, f.key, f.opts...)
		}
		return true
	}
	if f.known == nil {
		read()
	} else if !f.inWindow(ctx, read) { // All the watches on a stream fail together.
		return context.Cause(ctx)
	}
	if err != nil {
		return err
	}
	var events []Event
	known := make(map[string]int64, len(resp.Kvs))
	for _, kv := range resp.Kvs {
		key := string(kv.Key)
		known[key] = kv.ModRevision
		if f.known[key] != kv.ModRevision {
			events = append(events, Event{Key: key, KV: kv, Listed: true})
		}
	}
	for key := range f.known {
		if _, ok := known[key]; !ok {
			events = append(events, Event{Key: key, Listed: true})
		}
	}
	first := f.known == nil
	f.known = known
	f.rev.Store(resp.Header.Revision)
	if !first && len(events) == 0 && !f.busy {
		return nil
	}
	return f.fn(events, f.rev.Load())
}

// watch applies events until the watch can no longer be trusted, and then returns nil, so that run
// lists the keys again. An error ends run.
func (f *watcher) watch(caller context.Context) error {
	streams := &f.store.state.watches
	stream := streams.get()
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, cancel := stream.bind(caller)
	defer cancel()

	// Open the watch on another goroutine: that blocks until the member answers, and a frozen one never
	// does.
	opened := make(chan clientv3.WatchChan, 1)
	opts := append([]clientv3.OpOption{clientv3.WithRev(f.rev.Load() + 1)}, f.opts...)
	tasks.Go(func() { opened <- f.store.open(ctx, stream, f.key, opts...) })

	var responses clientv3.WatchChan
	probed, probing := make(chan probe, 1), false
	silence := time.NewTimer(f.probeAfter())
	defer silence.Stop()
	heard := time.Now()
	stalled := func() bool {
		last := heard
		heard = time.Now()
		return f.wanted != nil && heard.Sub(last) > 3*f.maxSilence
	}
	for {
		select {
		case responses = <-opened:
		case resp, ok := <-responses:
			if !streams.received(stream, &resp, ok) || stalled() {
				return nil // This includes compaction and a lost leader. The next list recovers or fails.
			}
			if len(resp.Events) == 0 {
				continue
			}
			if err := f.apply(resp.Events); err != nil {
				return err
			}
			silence.Reset(f.probeAfter())
		case <-silence.C:
			p := probe{rev: f.rev.Load(), count: int64(len(f.known))}
			if !probing {
				probing = true
				tasks.Go(func() { probed <- f.probe(ctx, stream, p) })
			}
		case p := <-probed:
			probing = false
			if p.err != nil && ctx.Err() == nil {
				return p.err
			}
			if p.missed && p.rev == f.rev.Load() {
				streams.replaceIfSilent(stream, f.maxSilence)
				return nil
			}
			if stalled() {
				return nil
			}
			if f.busy && p.readAt > 0 && p.rev == f.rev.Load() {
				if err := f.fn(nil, p.readAt); err != nil {
					return err
				}
			}
			silence.Reset(f.probeAfter())
		case <-ctx.Done():
			return context.Cause(caller) // Nil if only the stream was replaced.
		}
	}
}

// probeAfter is how long the watch may be silent before a probe. It grows with the number of keys,
// because a probe makes etcd read all of them.
func (f *watcher) probeAfter() time.Duration {
	if f.busy {
		return f.maxSilence
	}
	return f.maxSilence + time.Duration(len(f.known))*time.Millisecond
}

func (f *watcher) apply(raw []*clientv3.Event) error {
	events := make([]Event, len(raw))
	for i, ev := range raw {
		key := string(ev.Kv.Key)
		events[i].Key = key
		if ev.Type == clientv3.EventTypeDelete {
			delete(f.known, key)
		} else if events[i].KV = ev.Kv; f.wanted == nil || f.wanted(ev.Kv) {
			f.known[key] = ev.Kv.ModRevision
		} else {
			delete(f.known, key)
		}
		f.rev.Store(ev.Kv.ModRevision)
	}
	f.store.RecordRevision(f.rev.Load())
	return f.fn(events, f.rev.Load())
}

// A probe is a read that checks whether the watcher has missed a change. rev and count are the
// revision and the number of keys that the watcher knew when the probe began.
type probe struct {
	rev, count int64
	readAt     int64 // the revision of the read, if it was answered
	missed     bool
	err        error
}

func (f *watcher) probe(ctx context.Context, stream *watchStream, p probe) probe {
	f.inWindow(ctx, func() (sent bool) {
		if f.rev.Load() != p.rev {
			return false // The watch has reported a change meanwhile.
		}
		if _, delivered := stream.lastResponses(); f.pulsing != nil && f.pulsing() && time.Since(delivered) < f.maxSilence {
			return false
		}
		if f.wanted != nil {
			// The read shows that there is a quorum, and gives the revision that the watch's member must have reached.
			resp, err := f.store.Read(ctx, f.key, clientv3.WithCountOnly())
			if p.err = err; err == nil {
				p.readAt, p.missed = resp.Header.Revision, !f.store.upToDate(ctx, stream, f.key)
			}
			return true
		}
		// The revision filter finds keys that were put. etcd counts the keys before it applies that
		// filter, so the count reveals deletions.
		opts := append([]clientv3.OpOption{clientv3.WithMinModRev(p.rev + 1), clientv3.WithKeysOnly(), clientv3.WithLimit(1)}, f.opts...)
		resp, err := f.store.Read(ctx, f.key, opts...)
		p.err, p.missed = err, err == nil && (len(resp.Kvs) > 0 || resp.Count != p.count)
		if err == nil {
			p.readAt = resp.Header.Revision
		}
		return true
	})
	return p
}

// inWindow calls read when the client's [window] has room, and returns false if ctx ends first.
func (f *watcher) inWindow(ctx context.Context, read func() (sent bool)) bool {
	if len(f.opts) > 0 {
		read() // A prefix can be slow to read for good reason, so it must not hold up the others.
		return true
	}
	return f.store.state.probes.run(ctx, f.maxSilence/4, read)
}
