package bench

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/registry"
)

// A fullRegistry is a registry filled with copies of one real entry, with its results.
type fullRegistry struct {
	*registry.Registry
	prefix, value string
	size          int

	list, memory, change sample
}

// registries compares a registry of 10,000 instances with one of 1,000.
func registries(r run) {
	r.startEtcd(1)
	small, large := fillRegistry(r, 1000), fillRegistry(r, 10000)
	interleave(r.Rounds, func(f *fullRegistry) { f.measure(r) }, small, large)
	const measure = "registry of 10,000 against 1,000: "
	r.compare(measure+"time to list, per instance", large.list, small.list, inSeconds, atMost(1))
	r.compare(measure+"a watch's memory, per instance", large.memory, small.memory, inBytes, atMost(1))
	r.compare(measure+"time from a write to its watcher", large.change, small.change, inSeconds, atMost(1))
}

func fillRegistry(r run, size int) *fullRegistry {
	f := &fullRegistry{prefix: fmt.Sprintf("/bench/%05d/", size), size: size}
	f.Registry = registry.New(r.Client, f.prefix)
	model := registry.Config{Name: "instance", Address: "model:3379", Version: "v1.0.0", Logger: slog.New(slog.DiscardHandler)}
	r.Must(f.Run(r.Ctx, model, func(ctx context.Context) error {
		resp, err := r.Client.Get(ctx, f.prefix+model.Address)
		if err == nil {
			f.value = string(resp.Kvs[0].Value)
		}
		return err
	}))
	puts := make([]clientv3.Op, size)
	for i := range puts {
		puts[i] = clientv3.OpPut(f.key(i), f.value)
	}
	for chunk := range slices.Chunk(puts, 100) {
		_, err := r.Client.Txn(r.Ctx).Then(chunk...).Commit()
		r.Must(err)
	}
	return f
}

func (f *fullRegistry) key(i int) string { return fmt.Sprintf("%shost-%05d:3379", f.prefix, i) }

func (f *fullRegistry) measure(r run) {
	f.list.add(meanSeconds(r.Duration/2, func() {
		instances, err := f.List(r.Ctx)
		r.Must(err)
		r.Require(len(instances) == f.size, "listed %d instances of %d", len(instances), f.size)
	}) / float64(f.size))

	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, stop := context.WithCancelCause(r.Ctx)
	defer stop(nil)
	updated := make(chan struct{}, 1)
	awaitUpdate := func() {
		select {
		case <-updated:
		case <-ctx.Done():
			r.Must(context.Cause(ctx))
		}
	}
	before := liveHeap()
	watcher.Go(func() { stop(f.Watch(ctx, func(registry.Update) { updated <- struct{}{} })) })
	awaitUpdate()
	f.memory.add((liveHeap() - before) / float64(f.size))

	f.change.add(meanSeconds(r.Duration/2, func() {
		_, err := r.Client.Put(ctx, f.key(0), f.value)
		r.Must(err)
		awaitUpdate()
	}))
}
