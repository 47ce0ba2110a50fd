package backup

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/lease"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.uber.org/zap"

	"github.com/tenure/tenure/libs/claim/holders"
)

// A database is etcd's key store, opened without a server. So no client can see it before it has been edited.
type database struct {
	mvcc.KV
	backend backend.Backend
}

func openDatabase(path string) database {
	be := backend.NewDefaultBackend(zap.NewNop(), path)
	return database{mvcc.NewStore(zap.NewNop(), be, &lease.FakeLessor{}, mvcc.StoreConfig{}), be}
}

func (db database) close() error {
	db.Commit()
	return errors.Join(db.Close(), db.backend.Close())
}

// eachKey calls fn with every key, in order. fn may change that key.
func (db database) eachKey(ctx context.Context, fn func(*mvccpb.KeyValue) error) error {
	const pageSize = 1000
	for from := []byte{0}; ; {
		page, err := db.Range(ctx, from, []byte{}, mvcc.RangeOptions{Limit: pageSize})
		if err != nil || len(page.KVs) == 0 {
			return err
		}
		for _, kv := range page.KVs {
			if err := fn(kv); err != nil {
				return err
			}
			from = append(slices.Clip(kv.Key), 0)
		}
	}
}

// endHolders deletes every lease with its keys, which ends every claim, and makes every term and shard vacant.
// It also drops the alarms of the lost members.
func (db database) endHolders(ctx context.Context, log *slog.Logger) (leases, terms int, err error) {
	err = db.eachKey(ctx, func(kv *mvccpb.KeyValue) error {
		if kv.Lease != int64(lease.NoLease) {
			db.DeleteRange(kv.Key, nil)
		} else if vacant, err := holders.Vacate(kv.Value); err != nil {
			log.WarnContext(ctx, "leaving a key as it is; if it is a term or a shard, its former holder can write again", "key", string(kv.Key), "error", err)
		} else if vacant != nil {
			db.Put(kv.Key, vacant, lease.NoLease)
			terms++
		}
		return nil
	})

	tx := db.backend.BatchTx()
	tx.LockOutsideApply()
	defer tx.Unlock()
	for _, l := range schema.MustUnsafeGetAllLeases(tx) {
		schema.UnsafeDeleteLease(tx, l)
		leases++
	}
	tx.UnsafeDeleteBucket(schema.Alarm) // etcd creates it again when it starts.
	return leases, terms, err
}
