package load

import (
	"context"
	"slices"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/harness"
)

// An EtcdProbe measures when etcd itself commits nothing, as during its election. It writes to
// each member in turn, on a connection of its own, and never waits for one write before the
// next. So it does not depend on how Tenure chooses a member or retries.
type EtcdProbe struct {
	mu         sync.Mutex
	lastCommit time.Time
	outages    []Interval
}

// ProbeEtcd starts a probe that ends with the testbed.
func ProbeEtcd(b *harness.Testbed) *EtcdProbe {
	var members []*clientv3.Client
	for _, endpoint := range b.Endpoints {
		members = append(members, b.Dial(endpoint))
	}
	p := &EtcdProbe{lastCommit: time.Now()}
	b.Go(func() {
		for i := 0; harness.Sleep(b.Ctx, 20*time.Millisecond); i++ {
			b.Go(func() { p.write(b.Ctx, members[i%len(members)]) })
		}
	})
	return p
}

func (p *EtcdProbe) write(ctx context.Context, member *clientv3.Client) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	// Deleting a key that does not exist goes through raft and the disk, but stores nothing.
	if _, err := member.Delete(ctx, "/probe"); err != nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	pause := Interval{p.lastCommit, time.Now()}
	if p.lastCommit = pause.To; pause.Length() > slowCall {
		p.outages = append(p.outages, pause)
	}
}

// Outages returns the pauses of over 100 ms between one commit and the next.
func (p *EtcdProbe) Outages() []Interval {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.outages)
}
