package simulator

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/tenure/tenure/libs/api/scheduling"
)

// TickInterval is how often a [Fleet] calls [World.Tick].
const TickInterval = 50 * time.Millisecond

// A Fleet runs a world's stores against a real service.
type Fleet struct {
	*World
	client *scheduling.Client
	log    *slog.Logger

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	kill    map[uint64]context.CancelFunc
}

// Launch starts every store of w. Start, Kill and Close must not be called concurrently.
func Launch(ctx context.Context, w *World, client *scheduling.Client, log *slog.Logger) *Fleet {
	f := &Fleet{World: w, client: client, log: log, kill: map[uint64]context.CancelFunc{}}
	f.ctx, f.cancel = context.WithCancel(ctx)
	f.running.Go(func() {
		for ticks := time.Tick(TickInterval); f.ctx.Err() == nil; <-ticks {
			w.Tick()
		}
	})
	for _, id := range w.Stores() {
		f.Start(id)
	}
	return f
}

// Start starts a store that is new or was killed.
func (f *Fleet) Start(id uint64) {
	store, log := f.Store(id), f.log.With("simulator", id)
	reporter := f.client.NewReporter(store, scheduling.ReporterConfig{Logger: log})
	store.OnChange(reporter.Changed)
	store.SetStopped(false)
	ctx, kill := context.WithCancel(f.ctx)
	f.kill[id] = kill
	f.running.Go(func() {
		if err := reporter.Run(ctx); err != nil {
			log.WarnContext(ctx, "simulated store stopped", "error", err)
			store.SetStopped(true)
		}
	})
}

// Kill stops a store at once.
func (f *Fleet) Kill(id uint64) {
	f.Store(id).SetStopped(true)
	f.kill[id]()
}

// Close stops every store, and waits until they have stopped.
func (f *Fleet) Close() {
	f.cancel()
	f.running.Wait()
}
