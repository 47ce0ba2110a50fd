package workload

import (
	"context"
	"log/slog"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenure/tenure/libs/claim/shard"
	"github.com/tenure/tenure/services/host"
)

// Shards are those of the sample fleet.
var Shards = shard.Numbered(2)

// RunShards is one worker of the sample fleet.
func RunShards(ctx context.Context, etcd *clientv3.Client, cfg host.Config) error {
	return shard.Run(ctx, etcd, cfg.Etcd.Under("fleet"), shard.Config{Name: cfg.Name, Shards: Shards, Term: cfg.LeaseTTL}, func(ctx context.Context, s *shard.Shard) error {
		WorkOnShard(ctx, cfg, s.Name(), func() bool { return s.Check() == nil }, s.Txn)
		return nil
	})
}

// WorkOnShard keeps writing the worker's name to the shard's data, until ctx ends. It also logs the times at
// which it believes that it owns the shard, as if it answered requests from memory.
func WorkOnShard(ctx context.Context, cfg host.Config, name string, owns func() bool, txn func(context.Context) clientv3.Txn) {
	const interval = 50 * time.Millisecond
	defer slog.InfoContext(ctx, "stopped", "shard", name)
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			_, _ = txn(ctx).Then(clientv3.OpPut(cfg.Etcd.Under("data/"+name), cfg.Name)).Commit() // If it fails, the next one follows.
		}, interval)
	})
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if now := time.Now(); owns() {
			slog.InfoContext(ctx, "working", "shard", name, "at", now.UnixNano())
		}
	}, interval)
}
