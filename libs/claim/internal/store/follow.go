package store

import (
	"context"
	"strconv"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/metadata"
)

// An Event is the new state of one key. KV is nil if the key was deleted.
type Event struct {
	Key string
	KV  *mvccpb.KeyValue
}

// FollowKey calls fn with the value of key (nil if absent) as of a revision,
// and again at each change, until fn fails, ctx ends or etcd refuses for good.
// A watch that has been silent for quiet is checked with a read.
func (s *Store) FollowKey(ctx context.Context, key string, quiet time.Duration, fn func(kv *mvccpb.KeyValue, rev int64) error) error {
	f := &follower{store: s, key: key, quiet: quiet, fn: func(events []Event, rev int64) error {
		if len(events) == 0 {
			return fn(nil, rev)
		}
		return fn(events[len(events)-1].KV, rev)
	}}
	return f.run(ctx)
}

// FollowPrefix is FollowKey for every key under prefix. The first call of fn
// has all of them, and later calls have the changes, in order.
func (s *Store) FollowPrefix(ctx context.Context, prefix string, quiet time.Duration, fn func(events []Event, rev int64) error) error {
	f := &follower{store: s, key: prefix, quiet: quiet, fn: fn, opts: []clientv3.OpOption{clientv3.WithPrefix()}}
	return f.run(ctx)
}

type follower struct {
	store *Store
	key   string
	opts  []clientv3.OpOption
	quiet time.Duration
	fn    func([]Event, int64) error

	rev   int64            // the view is complete up to here
	known map[string]int64 // mod revision by key
}

// spareStreams is how many streams replace failed ones, in turn. It must be bounded: the
// client never closes a stream whose last watch was cancelled before etcd had answered it.
const spareStreams = 8

func (f *follower) run(ctx context.Context) error {
	pauses := Pauses()
	watchCtx := ctx
	for failures := 0; ; failures++ {
		if err := f.list(ctx); err != nil {
			return err
		}
		if err := f.watch(watchCtx); err != nil {
			return err
		}
		if err := Sleep(ctx, pauses.NextBackOff()); err != nil {
			return err
		}
		// The client puts watches with equal metadata on one stream, and that
		// stream may be the one that is stuck.
		watchCtx = metadata.AppendToOutgoingContext(ctx, "tenure-stream", strconv.Itoa(failures%spareStreams))
	}
}

// list reads everything, and reports how it differs from the view.
func (f *follower) list(ctx context.Context) error {
	resp, err := f.store.Read(ctx, f.key, f.opts...)
	if err != nil {
		return err
	}
	var events []Event
	known := make(map[string]int64, len(resp.Kvs))
	for _, kv := range resp.Kvs {
		key := string(kv.Key)
		known[key] = kv.ModRevision
		if f.known[key] != kv.ModRevision {
			events = append(events, Event{key, kv})
		}
	}
	for key := range f.known {
		if _, ok := known[key]; !ok {
			events = append(events, Event{Key: key})
		}
	}
	first := f.known == nil
	f.known, f.rev = known, resp.Header.Revision
	if !first && len(events) == 0 {
		return nil
	}
	return f.fn(events, f.rev)
}

// watch applies events until the watch can no longer be trusted, and then
// returns nil. An error ends the following.
func (f *follower) watch(ctx context.Context) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()

	// Watch blocks until a member answers, which a partitioned one never does.
	opened := make(chan clientv3.WatchChan, 1)
	opts := append([]clientv3.OpOption{clientv3.WithRev(f.rev + 1)}, f.opts...)
	tasks.Go(func() { opened <- f.store.Client.Watch(ctx, f.key, opts...) })

	var responses clientv3.WatchChan
	probed := make(chan probe, 1)
	silence := time.NewTimer(f.patience())
	defer silence.Stop()
	for {
		select {
		case responses = <-opened:
		case resp, ok := <-responses:
			if !ok || resp.Err() != nil {
				return nil // Compacted, or no leader: listing again mends it or names the cause.
			}
			if err := f.apply(resp.Events); err != nil {
				return err
			}
			silence.Reset(f.patience())
		case <-silence.C:
			p := probe{rev: f.rev, count: int64(len(f.known))}
			tasks.Go(func() {
				select {
				case probed <- f.probe(ctx, p):
				case <-ctx.Done():
				}
			})
		case p := <-probed:
			if p.err != nil && !f.store.Transient(p.err) {
				return p.err
			}
			if p.missed && p.rev == f.rev {
				return nil
			}
			silence.Reset(f.patience())
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// patience grows with the view, because a probe makes etcd read all of it.
func (f *follower) patience() time.Duration {
	return f.quiet + time.Duration(len(f.known))*time.Millisecond
}

func (f *follower) apply(raw []*clientv3.Event) error {
	if len(raw) == 0 {
		return nil
	}
	events := make([]Event, len(raw))
	for i, ev := range raw {
		key := string(ev.Kv.Key)
		events[i].Key = key
		if ev.Type == clientv3.EventTypeDelete {
			delete(f.known, key)
		} else {
			events[i].KV = ev.Kv
			f.known[key] = ev.Kv.ModRevision
		}
		f.rev = ev.Kv.ModRevision
	}
	f.store.raise(f.rev)
	return f.fn(events, f.rev)
}

// A probe asks whether the view of count keys at rev has missed a change.
type probe struct {
	rev, count int64
	missed     bool
	err        error
}

func (f *follower) probe(ctx context.Context, p probe) probe {
	ctx, cancel := context.WithTimeout(ctx, max(f.quiet, time.Second))
	defer cancel()
	// Count is taken before the filter applies, so it shows deletions.
	opts := append([]clientv3.OpOption{clientv3.WithMinModRev(p.rev + 1), clientv3.WithKeysOnly(), clientv3.WithLimit(1)}, f.opts...)
	resp, err := f.store.Get(ctx, f.key, opts...)
	p.err = err
	p.missed = err == nil && (len(resp.Kvs) > 0 || resp.Count != p.count)
	return p
}
