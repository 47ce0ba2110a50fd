package bench

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/libs/claim/registry"
)

// A crowd is a registry full of copies of one real entry.
type crowd struct {
	*registry.Registry
	etcd          *clientv3.Client
	prefix, value string
	size          int

	load, memory, change sample
}

func registries(ctx context.Context, cfg Config, r *report) error {
	return withLab(ctx, cfg, 1, func(l *lab.Lab) error {
		small, err := newCrowd(ctx, l.Etcd.Client(), 1000)
		if err != nil {
			return err
		}
		large, err := newCrowd(ctx, l.Etcd.Client(), 10000)
		if err != nil {
			return err
		}
		if err := interleave(cfg.Rounds,
			func() error { return small.measure(ctx, cfg) },
			func() error { return large.measure(ctx, cfg) },
		); err != nil {
			return err
		}
		const of = ", 10,000 instances beside 1,000"
		r.compare("registry: time to list, per instance"+of, large.load, small.load, inSeconds, noMore)
		r.compare("registry: a watch's memory, per instance"+of, large.memory, small.memory, inBytes, noMore)
		r.compare("registry: one change, from write to watcher"+of, large.change, small.change, inSeconds, noMore)
		return nil
	})
}

func newCrowd(ctx context.Context, etcd *clientv3.Client, size int) (*crowd, error) {
	c := &crowd{etcd: etcd, prefix: fmt.Sprintf("/bench/%05d/", size), size: size}
	c.Registry = registry.New(etcd, c.prefix)
	model := registry.Config{Name: "instance", Address: "model:3379", Version: "v1.0.0", Logger: slog.New(slog.DiscardHandler)}
	if err := c.Run(ctx, model, func(ctx context.Context) error {
		resp, err := etcd.Get(ctx, c.prefix+model.Address)
		if err == nil {
			c.value = string(resp.Kvs[0].Value)
		}
		return err
	}); err != nil {
		return nil, err
	}
	puts := make([]clientv3.Op, size)
	for i := range puts {
		puts[i] = clientv3.OpPut(c.key(i), c.value)
	}
	for chunk := range slices.Chunk(puts, 100) {
		if _, err := etcd.Txn(ctx).Then(chunk...).Commit(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *crowd) key(i int) string { return fmt.Sprintf("%shost-%05d:3379", c.prefix, i) }

func (c *crowd) measure(ctx context.Context, cfg Config) error {
	if err := timed(&c.load, cfg.Duration/2, func() error {
		instances, err := c.List(ctx)
		if err == nil && len(instances) != c.size {
			err = fmt.Errorf("listed %d instances of %d", len(instances), c.size)
		}
		return err
	})(); err != nil {
		return err
	}
	c.load[len(c.load)-1] /= float64(c.size)

	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	updated := make(chan struct{}, 1)
	await := func() error {
		select {
		case <-updated:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	before := liveHeap()
	watcher.Go(func() { stop(c.Watch(ctx, func(registry.Update) { updated <- struct{}{} })) })
	if err := await(); err != nil {
		return err
	}
	c.memory = append(c.memory, (liveHeap()-before)/float64(c.size))

	return timed(&c.change, cfg.Duration/2, func() error {
		if _, err := c.etcd.Put(ctx, c.key(0), c.value); err != nil {
			return err
		}
		return await()
	})()
}
