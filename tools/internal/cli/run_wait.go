package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/tenure/tenure/libs/api/hostkeys"
	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/claim/holders"
)

// announceWait says whom the runner waits for, in the log and to "tenure holders". With --wait, it calls
// fail if etcd keeps the election from being decided. It goes on until stop is called, which does not wait
// for etcd.
func (r *runner) announceWait(ctx context.Context, fail func(error)) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	key := r.key(hostkeys.Primary)
	queue := sync.OnceFunc(func() { r.background.Go(func() { r.standInQueue(ctx, key) }) })
	r.background.Go(func() {
		_ = election.Observe(ctx, r.client, key, func(p election.Primary) { // The campaign reports any error.
			// A primary with our name is most likely this process, whose wait is then about to end.
			if p.Held() && (p.Name != r.holder || sleep(ctx, time.Second)) {
				r.log.InfoContext(ctx, "waiting", "held_by", p.Name, "token", int64(p.Token))
				queue()
			}
		})
	})
	if r.wait != election.Forever {
		r.background.Go(func() {
			if r.awaitOverdue(ctx, key) {
				fail(fmt.Errorf("etcd has not let the election be decided within --wait and two term lengths: %w", context.DeadlineExceeded))
			}
		})
	}
	return stop
}

// standInQueue keeps a claim among the key's waiters until ctx or --wait ends. It is only for show, so it may fail.
func (r *runner) standInQueue(ctx context.Context, key string) {
	ctx, cancel := context.WithDeadline(ctx, r.invoked.Add(r.wait))
	defer cancel()
	holder, err := claim.NewHolder(r.client, claim.Config{Name: r.holder, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return
	}
	defer holder.Close()
	for place := key + "#waiters/" + rand.Text(); ; {
		c, err := holder.TryAcquire(ctx, place, nil)
		if err != nil {
			return
		}
		select {
		case <-c.Context().Done():
		case <-ctx.Done():
			return
		}
	}
}

// awaitOverdue returns true when even a dead holder should long have been replaced, or false if ctx ends first.
func (r *runner) awaitOverdue(ctx context.Context, key string) bool {
	if !sleep(ctx, r.wait) {
		return false
	}
	readCtx, cancel := context.WithTimeout(ctx, r.etcd.DialTimeout)
	defer cancel()
	held, _ := holders.Get(readCtx, r.client, key) // Without an answer, go by our own term length.
	return sleep(ctx, 2*max(r.term, held.TermLength)+r.etcd.DialTimeout)
}

// sleep returns false, early, if ctx ends.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
