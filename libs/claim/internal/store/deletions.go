package store

import (
	"context"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// WatchDeletions calls deleted with the revision of each deletion of key and the value that was
// deleted (nil if that has been compacted), until ctx ends. It reads nothing, and misses what
// happens while no watch is open. So each time that it has opened one, it calls began with the
// revision after which that watch reports, or zero if etcd's proxy hides it.
//
// Unlike [Store.FollowKey], it names no revision to start from. etcd serves a watch that starts in
// the past from a loop that runs every 100 ms, and on a busy etcd every revision is soon in the past.
func (s *Store) WatchDeletions(ctx context.Context, key string, began func(rev int64), deleted func(rev int64, last *mvccpb.KeyValue)) {
	for pauses := NewBackoff(); ctx.Err() == nil; {
		opened := time.Now()
		s.watchDeletionsOnce(ctx, key, began, deleted)
		if time.Since(opened) > time.Second {
			pauses.Reset()
		}
		_ = Sleep(ctx, pauses.NextBackOff())
	}
}

func (s *Store) watchDeletionsOnce(ctx context.Context, key string, began func(int64), deleted func(int64, *mvccpb.KeyValue)) {
	streams := &s.state.watches
	stream := streams.get()
	ctx, cancel := stream.bind(ctx)
	defer cancel()
	responses := s.open(ctx, stream, key, clientv3.WithFilterPut(), clientv3.WithPrevKV(), clientv3.WithCreatedNotify())
	for {
		select {
		case resp, ok := <-responses:
			switch {
			case !streams.received(stream, &resp, ok):
				return
			case resp.Created:
				began(resp.Header.Revision)
			case len(resp.Events) > 0:
				newest := resp.Events[len(resp.Events)-1]
				deleted(newest.Kv.ModRevision, newest.PrevKv)
			}
		case <-ctx.Done():
			return
		}
	}
}
