package chaos

import (
	"context"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// keep is how long an entry stays in etcd, where a crash or a restart could lose it.
const keep = 20 * time.Second

// audit moves the ledgers' entries from etcd into the history, so that etcd stays small. A
// watch would miss what is compacted while it is away.
func (h *history) audit(ctx context.Context, client *clientv3.Client) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	resp, err := client.Get(ctx, ledgerPrefix, clientv3.WithPrefix(), clientv3.WithSort(clientv3.SortByModRevision, clientv3.SortAscend))
	if err != nil {
		return err
	}
	entries := make([]string, len(resp.Kvs))
	for i, kv := range resp.Kvs {
		entries[i] = string(kv.Key)
	}
	var deletions []clientv3.Op
	for _, entry := range h.see(entries, time.Now()) {
		deletions = append(deletions, clientv3.OpDelete(entry))
	}
	for batch := range slices.Chunk(deletions, 100) {
		if _, err := client.Txn(ctx).Then(batch...).Commit(); err != nil {
			return err
		}
	}
	return nil
}
