package claim

import (
	"context"
	"slices"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/record"
)

// writeRecorded is write for a transaction whose Then branch begins the claim. If the holder keeps
// history, that branch also writes the claim's record.
func (a *attempt) writeRecorded(ctx context.Context, cmps []clientv3.Cmp, then []clientv3.Op, otherwise ...clientv3.Op) (*clientv3.TxnResponse, error) {
	h := a.holder
	if a.asked = time.Now(); !h.cfg.History || h.deniedRecently(a.key+record.Suffix) {
		return a.write(ctx, cmps, then, otherwise...)
	}
	begun := record.Record{Holder: h.cfg.Name, Incarnation: h.incarnation, Start: a.asked, Previous: a.previous, Trace: record.TraceOf(ctx)}
	resp, recorded, err := record.Along(record.Of(a.key).Begin(begun), func(history []clientv3.Op) (*clientv3.TxnResponse, error) {
		return a.write(ctx, cmps, slices.Concat(then, history), otherwise...)
	})
	switch {
	case err != nil:
	case !recorded:
		h.noteDenied(a.key + record.Suffix)
		h.cfg.Logger.WarnContext(ctx, "etcd does not let this user write the claim's history", "prefix", a.key+record.Suffix)
	default:
		a.record = &begun
		if deletion, due := record.Of(a.key).Excess(resp); due {
			h.spawn(func() { record.Send(ctx, h.store, deletion) })
		}
	}
	return resp, err
}

// recordClose completes the records of the claims that are still held, for up to a second.
func (h *Holder) recordClose() {
	var ends []clientv3.Op
	h.mu.Lock()
	for c := range h.recorded {
		ends = append(ends, clientv3.OpTxn(c.guard.Cmps, c.endOfRecord(), nil))
	}
	h.mu.Unlock()
	var requests sync.WaitGroup
	for batch := range slices.Chunk(ends, 64) {
		requests.Go(func() { record.Send(context.Background(), h.store, clientv3.OpTxn(nil, batch, nil)) })
	}
	requests.Wait()
}

// noteRecorded keeps track of the claims whose records have no end yet.
func (h *Holder) noteRecorded(c *Claim, held bool) {
	if c.record == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if held {
		h.recorded[c] = true
	} else {
		delete(h.recorded, c)
	}
}

// endOfRecord returns the write, if any, that records the claim's release.
func (c *Claim) endOfRecord() []clientv3.Op {
	if c.record == nil {
		return nil
	}
	ended := *c.record
	ended.Token, ended.End, ended.Ended = c.guard.Token, time.Now(), record.Released
	return []clientv3.Op{record.Of(c.Key()).Put(ended)}
}
