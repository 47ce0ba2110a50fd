package bench

import (
	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/tenure/tenure/libs/claim"
)

// claims compares an uncontended claim with etcd's own mutex.
func claims(r run) {
	r.startEtcd(1)
	holder, err := claim.NewHolder(r.Client, claim.Config{Name: "bench"})
	r.Must(err)
	defer holder.Close()
	session, err := concurrency.NewSession(r.Client, concurrency.WithTTL(5))
	r.Must(err)
	defer session.Close()

	type lock struct {
		cycle func()
		times sample
	}
	ours := &lock{cycle: func() {
		c, err := holder.Acquire(r.Ctx, "/bench/claim", nil)
		r.Must(err)
		r.Must(c.Release(r.Ctx))
	}}
	mutex := &lock{cycle: func() {
		m := concurrency.NewMutex(session, "/bench/mutex")
		r.Must(m.Lock(r.Ctx))
		r.Must(m.Unlock(r.Ctx))
	}}
	interleave(r.Rounds, func(l *lock) { l.times.add(meanSeconds(r.Duration, l.cycle)) }, ours, mutex)
	r.compare("acquiring and releasing a claim, against `concurrency.Mutex`", ours.times, mutex.times, inSeconds, atMost(1))
}
