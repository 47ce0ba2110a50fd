package unguarded

import (
	"cmp"
	"context"
	"hash/crc32"
	"slices"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/samples/workload"
	"github.com/tenure/tenure/services/host"
)

// RunRing is one worker of the sample fleet. It registers with a lease, and works on the shards that a
// hash ring over all registrations gives it.
func RunRing(ctx context.Context, etcd *clientv3.Client, cfg host.Config) error {
	session, err := concurrency.NewSession(etcd, concurrency.WithTTL(int(cfg.LeaseTTL.Seconds())))
	if err != nil {
		return err
	}
	defer session.Orphan()
	registry := cfg.Etcd.Under("fleet/")
	if _, err := etcd.Put(ctx, registry+cfg.Name, cfg.Name, clientv3.WithLease(session.Lease())); err != nil {
		return err
	}
	var working sync.WaitGroup
	defer working.Wait()
	for stops := map[string]context.CancelFunc{}; harness.Sleep(ctx, 100*time.Millisecond); {
		workers, err := etcd.Get(ctx, registry, clientv3.WithPrefix())
		if err != nil {
			continue
		}
		for _, name := range workload.Shards {
			switch mine := ownerOn(workers.Kvs, name) == cfg.Name; {
			case mine && stops[name] == nil:
				shardCtx, stop := context.WithCancel(ctx)
				stops[name] = stop
				working.Go(func() {
					shardCtx, span := startSpan(shardCtx, "shard.tenure", registry+"shards/"+name, cfg.Name)
					defer span.End()
					workload.WorkOnShard(shardCtx, cfg, name, func() bool { return true }, etcd.Txn)
				})
			case !mine && stops[name] != nil:
				stops[name]()
				delete(stops, name)
			}
		}
	}
	return nil
}

// ownerOn returns the worker that comes next after a shard on the ring, or "" if there is none.
func ownerOn(workers []*mvccpb.KeyValue, shard string) string {
	if len(workers) == 0 {
		return ""
	}
	distance := func(kv *mvccpb.KeyValue) uint32 {
		return crc32.ChecksumIEEE(kv.Value) - crc32.ChecksumIEEE([]byte(shard))
	}
	return string(slices.MinFunc(workers, func(a, b *mvccpb.KeyValue) int { return cmp.Compare(distance(a), distance(b)) }).Value)
}
