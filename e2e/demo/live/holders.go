package live

import (
	"context"
	"fmt"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/shard"
)

// startSampleHolders gives the timeline a claim that two holders take turns with, and a fleet of shards.
func (d *demo) startSampleHolders() {
	s := d.scope
	for i := range 2 {
		holder, err := claim.NewHolder(d.client, claim.Config{Name: fmt.Sprint("biller-", i+1), History: true, Logger: quiet})
		s.Must(err)
		s.Go(func() {
			defer holder.Close()
			for pause := time.Duration(i) * 4 * time.Second; harness.Sleep(s.Ctx, pause); pause = 7 * time.Second {
				if held, err := holder.Acquire(s.Ctx, "/billing/close-month", []byte("a sample claim")); err == nil {
					stop := context.AfterFunc(s.Ctx, func() { _ = holder.Close() })
					harness.Sleep(held.Context(), 11*time.Second)
					_ = held.Release(s.Ctx) // If that fails, the holder goes on trying.
					stop()
				}
			}
		})
	}
	for i := range 3 {
		s.Go(func() {
			cfg := shard.Config{Name: fmt.Sprint("indexer-", i+1), Shards: shard.Numbered(12), Logger: quiet}
			for s.Ctx.Err() == nil {
				_ = shard.Run(s.Ctx, d.client, "/search/index", cfg, func(ctx context.Context, _ *shard.Shard) error {
					<-ctx.Done()
					return nil
				})
				harness.Sleep(s.Ctx, time.Second)
			}
		})
	}
}
