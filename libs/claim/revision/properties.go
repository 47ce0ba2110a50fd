package revision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/hold"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// Each check depends on the other properties as little as it can, so that a failure names the one
// that is missing.
var properties = []struct {
	name, text string
	private    bool
	check      func(context.Context, target) error
}{
	{"writes", "a write advances the revision", false, checkWrites},
	{"reads", "a read is never older than an acknowledged write or an earlier read", false, checkReads},
	{"swaps", "compare-and-swap has one winner", false, checkSwaps},
	{"watches", "watches are ordered and complete", false, checkWatches},
	{"quiet-reads", "reads alone do not advance the revision", true, checkQuietReads},
	{"leases", "leases expire, and not early", false, checkLeases},
}

const rounds = 30

// A target is the store, and the key that one check may use.
type target struct {
	members []*clientv3.Client
	key     string
}

func (s target) member(i int) *clientv3.Client { return s.members[i%len(s.members)] }

func checkWrites(ctx context.Context, s target) error {
	var last int64
	for i := range rounds {
		put, err := s.member(i).Put(ctx, s.key, "same")
		if err != nil {
			return err
		}
		del, err := s.member(i+1).Delete(ctx, s.key, clientv3.WithPrevKV())
		if err != nil {
			return err
		}
		if put.Header.Revision <= last || del.Header.Revision <= put.Header.Revision {
			return fmt.Errorf("writes in a row had revisions %d, %d and %d", last, put.Header.Revision, del.Header.Revision)
		}
		if len(del.PrevKvs) != 1 || del.PrevKvs[0].ModRevision != put.Header.Revision {
			return fmt.Errorf("a put reported revision %d, but the key was %v", put.Header.Revision, del.PrevKvs)
		}
		last = del.Header.Revision
	}
	return nil
}

func checkReads(ctx context.Context, s target) error {
	var known, knownRev int64 // the newest write that was acknowledged or read, and the newest revision read
	readAll := func() error {
		for i, m := range s.members {
			resp, err := m.Get(ctx, s.key)
			if err != nil {
				return err
			}
			var n int64
			if len(resp.Kvs) > 0 {
				n, _ = strconv.ParseInt(string(resp.Kvs[0].Value), 10, 64)
			}
			if n < known || resp.Header.Revision < knownRev {
				return fmt.Errorf("member %d gave write %d at revision %d, after write %d and revision %d were known", i, n, resp.Header.Revision, known, knownRev)
			}
			known, knownRev = n, resp.Header.Revision
		}
		return nil
	}
	for n := 1; n <= rounds; n++ {
		written := make(chan error, 1)
		go func() {
			_, err := s.member(n).Put(ctx, s.key, strconv.Itoa(n))
			written <- err
		}()
		// A read that overlaps the write may see it. Once one has, every later read must too.
		var overlapping error
		if n%2 == 0 {
			overlapping = readAll()
		}
		if err := cmp.Or(<-written, overlapping); err != nil {
			return err
		}
		known = int64(n)
		if err := readAll(); err != nil {
			return err
		}
	}
	return nil
}

func checkSwaps(ctx context.Context, s target) error {
	const rivals = 8
	var rev int64 // The first round creates the key.
	for range rounds / 3 {
		var (
			racing    sync.WaitGroup
			responses [rivals]*clientv3.TxnResponse
			errs      [rivals]error
		)
		for i := range rivals {
			racing.Go(func() {
				responses[i], errs[i] = s.member(i).Txn(ctx).If(clientv3.Compare(clientv3.ModRevision(s.key), "=", rev)).
					Then(clientv3.OpPut(s.key, strconv.Itoa(i))).Commit()
			})
		}
		racing.Wait()
		winners := 0
		for i, resp := range responses {
			if errs[i] != nil {
				return errs[i]
			}
			if resp.Succeeded {
				winners, rev = winners+1, resp.Header.Revision
			}
		}
		if winners != 1 {
			return fmt.Errorf("%d of %d concurrent compare-and-swaps succeeded", winners, rivals)
		}
	}
	return nil
}

func checkWatches(ctx context.Context, s target) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	start, err := s.member(0).Get(ctx, s.key)
	if err != nil {
		return err
	}
	// Each member is watched from before the writes, and again from after them.
	var watches []clientv3.WatchChan
	open := func() {
		for _, m := range s.members {
			watches = append(watches, m.Watch(ctx, s.key, clientv3.WithRev(start.Header.Revision+1)))
		}
	}
	open()
	var want []string // a value, or "" for a deletion
	for n := range rounds {
		op, value := clientv3.OpDelete(s.key), ""
		if n%3 != 1 {
			value = strconv.Itoa(n)
			op = clientv3.OpPut(s.key, value)
		}
		if _, err := s.member(n).Do(ctx, op); err != nil {
			return err
		}
		want = append(want, value)
	}
	open()
	for i, watch := range watches {
		if err := expect(ctx, watch, want); err != nil {
			return fmt.Errorf("member %d: %w", i%len(s.members), err)
		}
	}
	return nil
}

func expect(ctx context.Context, watch clientv3.WatchChan, want []string) error {
	var n int
	var rev int64
	for resp := range watch {
		if err := resp.Err(); err != nil {
			return err
		}
		for _, ev := range resp.Events {
			if n == len(want) || string(ev.Kv.Value) != want[n] || ev.Kv.ModRevision <= rev {
				return fmt.Errorf("event %d of %d was %v, after revision %d", n+1, len(want), ev.Kv, rev)
			}
			n, rev = n+1, ev.Kv.ModRevision
		}
		if n == len(want) {
			return nil
		}
	}
	return errors.Join(fmt.Errorf("only %d of %d events arrived", n, len(want)), ctx.Err())
}

func checkQuietReads(ctx context.Context, s target) error {
	var first int64
	for i := range rounds {
		resp, err := s.member(i).Get(ctx, s.key+strconv.Itoa(i))
		if err != nil {
			return err
		}
		if first = cmp.Or(first, resp.Header.Revision); resp.Header.Revision != first {
			return fmt.Errorf("the revision went from %d to %d", first, resp.Header.Revision)
		}
	}
	return nil
}

func checkLeases(ctx context.Context, s target) error {
	sent := time.Now()
	lease, err := s.member(0).Grant(ctx, 2)
	if err != nil {
		return err
	}
	if _, err := s.member(0).Put(ctx, s.key, "", clientv3.WithLease(lease.ID)); err != nil {
		return err
	}
	// Renew once, since a holder's deadline counts from its last renewal.
	if err := store.Sleep(ctx, time.Second-time.Since(sent)); err != nil {
		return err
	}
	sent = time.Now()
	if _, err := s.member(1).KeepAliveOnce(ctx, lease.ID); err != nil {
		return fmt.Errorf("renew a %ds lease after a second: %w", lease.TTL, err)
	}
	ttl := time.Duration(lease.TTL) * time.Second
	for i := 0; ; i++ {
		resp, err := s.member(i).Get(ctx, s.key)
		elapsed := time.Since(sent)
		switch {
		case ctx.Err() != nil:
			return fmt.Errorf("a %v lease still held its key after %v", ttl, elapsed.Round(time.Second))
		case err != nil:
			return err
		case len(resp.Kvs) > 0:
			_ = store.Sleep(ctx, 20*time.Millisecond)
		case elapsed < ttl-ttl/hold.DriftDivisor:
			return fmt.Errorf("a %v lease lost its key %v after a renewal", ttl, elapsed.Round(time.Millisecond))
		default:
			return nil
		}
	}
}
