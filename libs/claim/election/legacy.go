package election

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/lease"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// Legacy moves a running service over from etcd's concurrency.Election. A
// candidate with it queues in that election like any other, and begins a term
// only while it leads there too; the term's deadline and guard cover both.
//
// Roll out with Legacy set, and remove it in a later rollout, once no old
// instance is left. Each of the two steps can be rolled back.
//
// While it is set, the old election's limits apply as well: after a crash there is no primary for
// the TTL, its queue decides the successor of a handover, and an old instance takes over without
// waiting if someone deletes the leader's key. Its observers are sent to a candidate one write before that
// one serves. That becomes one term length only after a handover to a successor that is not next in the
// queue, or to a candidate that is alone, or if the TTL is shorter than the term length.
type Legacy struct {
	// Prefix is what the old code passes to concurrency.NewElection.
	Prefix string
	// Value is what the old code passes to Campaign, for its observers.
	Value string
	// TTL is the TTL of the candidate's lease in the old election. Its default and limits are as in
	// [claim.Config].
	TTL time.Duration
}

func (l *Legacy) ttl() time.Duration { return cmp.Or(l.TTL, lease.DefaultTTL) }

// queue is the prefix of the candidates' keys, as concurrency.NewElection forms it.
func (l *Legacy) queue() string { return l.Prefix + "/" }

func (l *Legacy) check(key string) error {
	switch {
	case l.Prefix == "":
		return errors.New("the legacy prefix must not be empty")
	case len(l.Prefix) > entry.MaxKeySize:
		return fmt.Errorf("the legacy prefix has %d bytes; the limit is %d", len(l.Prefix), entry.MaxKeySize)
	case strings.HasPrefix(key, l.queue()):
		return fmt.Errorf("the key %.200q must not be under the legacy prefix, where it would be taken for a candidate", key)
	default:
		return lease.CheckTTL(l.ttl())
	}
}

// A legacyPlace is a place in the old election's queue.
type legacyPlace struct {
	*lease.Lease
	guard   clientv3.Cmp
	watcher sync.WaitGroup
}

// win joins the queue and waits to be first in it. Unlike Campaign, it fails if
// its own key goes away meanwhile.
func (l *Legacy) win(ctx context.Context, s *store.Store) (*legacyPlace, error) {
	granted, err := lease.Grant(ctx, s, l.ttl())
	if err != nil {
		return nil, err
	}
	place := &legacyPlace{Lease: granted}
	if err := place.await(ctx, s, l); err != nil {
		return nil, errors.Join(err, place.resign(ctx))
	}
	return place, nil
}

func (p *legacyPlace) await(ctx context.Context, s *store.Store, l *Legacy) error {
	key := fmt.Sprintf("%s%x", l.queue(), p.ID)
	created, err := store.Hedge(ctx, s, func(ctx context.Context) (int64, error) {
		resp, found, err := s.Swap(ctx, key, 0, l.Value, clientv3.WithLease(p.ID))
		switch {
		case errors.Is(err, rpctypes.ErrLeaseNotFound):
			return 0, claim.ErrRevoked
		case err != nil:
			return 0, err
		case found != nil: // written by another copy of this write
			return found.CreateRevision, nil
		default:
			return resp.Header.Revision, nil
		}
	})
	if err != nil {
		return err
	}
	p.guard = clientv3.Compare(clientv3.CreateRevision(key), "=", created)

	first := make(chan struct{})
	announce := sync.OnceFunc(func() { close(first) })
	ahead := map[string]bool{} // our key, and the keys that were created before it
	p.watcher.Go(func() {
		err := s.FollowPrefix(p.Context(), l.queue(), time.Second, func(events []store.Event, _ int64) error {
			for _, ev := range events {
				if ev.KV != nil && ev.KV.CreateRevision <= created {
					ahead[ev.Key] = true
				} else {
					delete(ahead, ev.Key)
				}
			}
			if !ahead[key] {
				return claim.ErrRevoked
			}
			if len(ahead) == 1 {
				announce()
			}
			return nil
		})
		p.Fail(err)
	})

	select {
	case <-first:
	case <-p.Context().Done():
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return p.Check()
}

func (p *legacyPlace) resign(ctx context.Context) error {
	defer p.watcher.Wait()
	return p.Revoke(ctx)
}
