package revision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

var tracer = otel.Tracer(store.Scope)

// A FutureError reports a revision that the cluster has not reached. It came from
// another cluster, or this one was restored from a snapshot.
type FutureError struct {
	Revision, Current int64
}

func (e *FutureError) Error() string {
	return fmt.Sprintf("revision %d is in the future: the store is at %d", e.Revision, e.Current)
}

// A CompactedError reports a revision whose state is no longer kept. Read the current state
// instead.
type CompactedError struct {
	Revision int64
}

func (e *CompactedError) Error() string {
	return fmt.Sprintf("revision %d has been compacted", e.Revision)
}

// A Reader never reads a state older than the newest revision that it has seen, its floor. It
// retries temporary errors until the context ends, and is safe for concurrent use.
type Reader struct {
	client *clientv3.Client

	mu    sync.Mutex
	floor int64
}

// NewReader returns a reader that has seen nothing.
func NewReader(client *clientv3.Client) *Reader { return &Reader{client: client} }

// Floor returns the newest revision seen.
func (r *Reader) Floor() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.floor
}

// Observe raises the floor to rev, such as that of a write's response header.
func (r *Reader) Observe(rev int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.floor = max(r.floor, rev)
}

// Get reads at the floor or later, and raises the floor. A member that has reached
// the floor answers by itself, even without a quorum; otherwise the read is
// linearizable. To read at a given revision, use [Reader.GetAt].
func (r *Reader) Get(ctx context.Context, key string, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	if op := clientv3.OpGet(key, opts...); op.Rev() != 0 || op.IsSerializable() {
		return nil, errors.New("revision: Get cannot be used with WithRev or WithSerializable")
	}
	floor := r.Floor()
	ctx, span := tracer.Start(ctx, "revision.get", trace.WithAttributes(attribute.String("key", key[:min(len(key), entry.MaxKeySize)]), attribute.Int64("floor", floor)))
	defer span.End()
	s := store.New(r.client)
	localCtx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	resp, err := store.HedgeGet(localCtx, s, clientv3.OpGet(key, opts...), func(ctx context.Context) (*clientv3.GetResponse, error) {
		return r.client.Get(store.WithoutLeader(ctx), key, append(slices.Clip(opts), clientv3.WithSerializable())...)
	})
	if err == nil && resp.Header.Revision < floor {
		span.AddEvent("revision.refused", trace.WithAttributes(attribute.Int64("floor", floor),
			attribute.Int64("revision", resp.Header.Revision), attribute.String("member", strconv.FormatUint(resp.Header.MemberId, 16))))
	}
	if err != nil || resp.Header.Revision < floor {
		s.RecordRevision(floor)
		if resp, err = s.Read(ctx, key, opts...); err != nil {
			return nil, cmp.Or(future(err), fmt.Errorf("read %.200s at revision %d or later: %w", key, floor, err))
		}
	}
	span.SetAttributes(attribute.Int64("revision", resp.Header.Revision))
	r.Observe(resp.Header.Revision)
	return resp, nil
}

// future returns a [*FutureError] if err says that the cluster is behind the floor, or else nil.
func future(err error) error {
	if behind := new(store.RewoundError); errors.As(err, &behind) {
		return &FutureError{Revision: behind.From, Current: behind.To}
	}
	return nil
}

// GetAt reads exactly at rev, which may be below the floor. It fails with a
// [*CompactedError] or a [*FutureError] if there is no such state.
func (r *Reader) GetAt(ctx context.Context, key string, rev int64, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	if rev < 1 || clientv3.OpGet(key, opts...).IsSerializable() {
		return nil, fmt.Errorf("revision: GetAt needs a positive revision, not %d, and no WithSerializable", rev)
	}
	s := store.New(r.client)
	for {
		resp, err := s.Read(ctx, key, append(slices.Clip(opts), clientv3.WithRev(rev))...)
		if errors.Is(err, rpctypes.ErrFutureRev) {
			if resp, err = s.Read(ctx, key, clientv3.WithCountOnly()); err == nil && resp.Header.Revision >= rev {
				continue // It has just been reached.
			} else if err == nil {
				return nil, &FutureError{Revision: rev, Current: resp.Header.Revision}
			}
		}
		switch {
		case errors.Is(err, rpctypes.ErrCompacted):
			return nil, &CompactedError{Revision: rev}
		case err != nil:
			return nil, fmt.Errorf("read %.200s at revision %d: %w", key, rev, err)
		}
		r.Observe(rev)
		return resp, nil
	}
}

// A Change is the new state of one key. KV is nil if the key was deleted.
type Change struct {
	Key string
	KV  *mvccpb.KeyValue
}

// Watch calls fn with every key under prefix, as of the floor or later, and then with the changes
// in order. It raises the floor before each call. After compaction or a partition, one call has the
// net effect of the changes that were missed. Watch returns only with an error: when ctx ends or
// etcd returns a permanent one.
func (r *Reader) Watch(ctx context.Context, prefix string, fn func(changes []Change, rev int64)) error {
	s, started := store.New(r.client), false
	s.RecordRevision(r.Floor())
	err := s.FollowPrefix(ctx, prefix, 2*time.Second, func(events []store.Event, rev int64) error {
		started = true
		r.Observe(rev)
		changes := make([]Change, len(events))
		for i, ev := range events {
			changes[i] = Change{Key: ev.Key, KV: ev.KV}
		}
		fn(changes, rev)
		return nil
	})
	if !started {
		return cmp.Or(future(err), err)
	}
	return err
}
