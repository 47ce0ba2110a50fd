package bench

import (
	"context"

	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/libs/claim"
)

func claims(ctx context.Context, cfg Config, r *report) error {
	return withLab(ctx, cfg, 1, func(l *lab.Lab) error {
		holder, err := claim.NewHolder(l.Etcd.Client(), claim.Config{Name: "bench"})
		if err != nil {
			return err
		}
		defer holder.Close()
		session, err := concurrency.NewSession(l.Etcd.Client(), concurrency.WithTTL(5))
		if err != nil {
			return err
		}
		defer session.Close()

		var ours, mutex sample
		err = interleave(cfg.Rounds,
			timed(&ours, cfg.Duration, func() error {
				c, err := holder.Acquire(ctx, "/bench/claim", nil)
				if err != nil {
					return err
				}
				return c.Release(ctx)
			}),
			timed(&mutex, cfg.Duration, func() error {
				m := concurrency.NewMutex(session, "/bench/mutex")
				if err := m.Lock(ctx); err != nil {
					return err
				}
				return m.Unlock(ctx)
			}))
		if err == nil {
			r.compare("acquire and release, beside `concurrency.Mutex`", ours, mutex, inSeconds, noMore)
		}
		return err
	})
}
