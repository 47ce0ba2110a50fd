package soak

import (
	"context"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// retention is how long an entry is left in etcd, to check that no crash or restart loses it.
const retention = 20 * time.Second

// readEntries adds the workers' entries to the history, and deletes old ones so that etcd stays
// small. It polls, because a watch would miss events that are compacted while it is disconnected.
func (r *run) readEntries(ctx context.Context) error {
	resp, err := r.Client.Get(ctx, entryPrefix, clientv3.WithPrefix(), clientv3.WithSort(clientv3.SortByModRevision, clientv3.SortAscend))
	if err != nil {
		return err
	}
	entries := make([]string, len(resp.Kvs))
	for i, kv := range resp.Kvs {
		entries[i] = string(kv.Key)
	}
	var deletions []clientv3.Op
	for _, entry := range r.history.addEntries(entries, time.Now()) {
		deletions = append(deletions, clientv3.OpDelete(entry))
	}
	for batch := range slices.Chunk(deletions, 100) {
		if _, err := r.Client.Txn(ctx).Then(batch...).Commit(); err != nil {
			return err
		}
	}
	return nil
}
