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
func (h *history) readEntries(ctx context.Context, client *clientv3.Client) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	resp, err := client.Get(ctx, entryPrefix, clientv3.WithPrefix(), clientv3.WithSort(clientv3.SortByModRevision, clientv3.SortAscend))
	if err != nil {
		return err
	}
	entries := make([]string, len(resp.Kvs))
	for i, kv := range resp.Kvs {
		entries[i] = string(kv.Key)
	}
	var deletions []clientv3.Op
	for _, entry := range h.addEntries(entries, time.Now()) {
		deletions = append(deletions, clientv3.OpDelete(entry))
	}
	for batch := range slices.Chunk(deletions, 100) {
		if _, err := client.Txn(ctx).Then(batch...).Commit(); err != nil {
			return err
		}
	}
	return nil
}
