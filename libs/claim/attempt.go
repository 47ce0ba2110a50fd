package claim

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/hold"
	"github.com/tenure/tenure/libs/claim/internal/record"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// An attempt is one call's effort to claim one key on one lease. Everything that it writes carries
// its number, and counts as in use until its hold ends. If it wins, the claim takes over that hold.
type attempt struct {
	holder *Holder
	lease  *sharedLease
	held   *hold.Hold
	number uint64
	key    string
	data   []byte

	place   string     // the key of its place in the queue, if etcd may have one
	resent  bool       // its last write was sent more than once
	refusal *HeldError // the latest reason to wait

	asked    time.Time       // when its last request was sent
	previous record.Previous // the last holder that it found
	record   *record.Record  // what its last write would have added to the history
}

// run returns no claim and no error if the lease is lost first.
func (a *attempt) run(caller context.Context, how strategy) (*Claim, error) {
	ctx, cancel := context.WithCancel(caller)
	defer cancel()
	defer context.AfterFunc(a.lease.Context(), cancel)()

	own, err := how(a, ctx)
	if errors.Is(err, rpctypes.ErrLeaseNotFound) {
		a.lease.End(ErrRevoked)
	} else if err == nil && a.held.Check() == nil {
		return a.newClaim(int64(own.Token)), nil
	}
	a.held.End(ErrReleased)
	a.holder.forgetAttempt(a.number)
	a.leaveQueue()
	leaseLost := err == nil || errors.Is(err, rpctypes.ErrLeaseNotFound) || (ctx.Err() != nil && caller.Err() == nil)
	if leaseLost {
		return nil, nil
	}
	return nil, err
}

// try claims the key if it is free, or if the holder has abandoned the entry that is there.
func (a *attempt) try(ctx context.Context) (Entry, error) {
	var found Entry
	for {
		resp, err := a.writeRecorded(ctx, []clientv3.Cmp{a.entryIs(found.Token)}, []clientv3.Op{a.put(a.key, a.data)}, clientv3.OpGet(a.key))
		if err != nil {
			return Entry{}, err
		}
		if resp.Succeeded {
			return a.written(resp), nil
		}
		switch found = decodeEntry(a.key, store.First(resp.Responses[0].GetResponseRange().Kvs)); {
		case a.owns(found):
			return found, nil
		case found.election || (found.Held() && !a.holder.abandoned(found)):
			return Entry{}, a.refuse(ctx, found)
		}
	}
}

// write sends a transaction that may put the attempt's entry or its place.
func (a *attempt) write(ctx context.Context, cmps []clientv3.Cmp, then []clientv3.Op, otherwise ...clientv3.Op) (*clientv3.TxnResponse, error) {
	h := a.holder
	var copies atomic.Int32
	resp, err := store.HedgeWrite(ctx, h.store, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		copies.Add(1)
		return h.store.Txn(ctx, cmps, then, otherwise...)
	})
	a.resent = copies.Load() > 1
	if a.resent || (err != nil && (ctx.Err() != nil || h.store.TransientOrFull(err))) {
		// A write that got no answer may have been applied, or may be applied later. A write that
		// failed for lack of space may have been applied too: etcd applies the write that exceeds
		// its quota, and then reports an error.
		h.sweep(a.lease, a.key)
		if a.place != "" {
			h.sweepPlaces(a.lease, a.key)
		}
	}
	return resp, err
}

// entryIs compares the entry at the key by its token. Zero means that the key is free.
func (a *attempt) entryIs(token Token) clientv3.Cmp {
	return clientv3.Compare(clientv3.ModRevision(a.key), "=", int64(token))
}

func (a *attempt) header() entry.Header {
	return entry.Header{Holder: a.holder.cfg.Name, Incarnation: a.holder.incarnation, Attempt: a.number, Began: time.Now().UnixMilli()}
}

// put writes data at key, as the attempt's.
func (a *attempt) put(key string, data []byte) clientv3.Op {
	return clientv3.OpPut(key, entry.Encode(a.header(), data), clientv3.WithLease(a.lease.ID))
}

// written returns the entry that a successful write has put.
func (a *attempt) written(resp *clientv3.TxnResponse) Entry {
	return Entry{Key: a.key, Incarnation: a.holder.incarnation, attempt: a.number, Lease: a.lease.ID, Token: Token(resp.Header.Revision)}
}

// owns reports whether this attempt wrote e. That can be so although a write failed its comparison:
// another copy of the same write may have been applied.
func (a *attempt) owns(e Entry) bool {
	return e.Incarnation == a.holder.incarnation && e.attempt == a.number && e.Lease == a.lease.ID
}

// refuse records that found keeps the attempt from the key, and returns that as an error.
func (a *attempt) refuse(ctx context.Context, found Entry) *HeldError {
	if found.Held() && (a.refusal == nil || a.refusal.Entry.Token != found.Token) {
		a.recordRefusal(ctx, found)
	}
	if found.Held() {
		a.previous = record.Previous{Holder: found.Holder, Token: int64(found.Token), HeldAt: a.asked}
	}
	a.refusal = &HeldError{Entry: found}
	return a.refusal
}
