package chaos

import (
	"context"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// audit moves the ledgers' entries from etcd into the history, so that etcd stays small. A
// watch would miss what is compacted while it is away.
func (h *history) audit(ctx context.Context, client *clientv3.Client) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	resp, err := client.Get(ctx, ledgerPrefix, clientv3.WithPrefix(), clientv3.WithSort(clientv3.SortByModRevision, clientv3.SortAscend))
	if err != nil {
		return err
	}
	var deletions []clientv3.Op
	for _, kv := range resp.Kvs {
		h.land(string(kv.Key))
		deletions = append(deletions, clientv3.OpDelete(string(kv.Key)))
	}
	for batch := range slices.Chunk(deletions, 100) {
		if _, err := client.Txn(ctx).Then(batch...).Commit(); err != nil {
			return err
		}
	}
	return nil
}
