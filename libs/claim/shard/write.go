package shard

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/fleet"
	"github.com/tenure/tenure/libs/claim/internal/record"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// writesPerTxn stays well within etcd's limit of 128 operations, which counts nested ones too.
const writesPerTxn = 64

func comparisons(conditions []fleet.Condition) []clientv3.Cmp {
	cmps := make([]clientv3.Cmp, len(conditions))
	for i, c := range conditions {
		switch c.Field {
		case fleet.ModRevision:
			cmps[i] = clientv3.Compare(clientv3.ModRevision(c.Key), "=", c.Revision)
		case fleet.CreateRevision:
			cmps[i] = clientv3.Compare(clientv3.CreateRevision(c.Key), "=", c.Revision)
		case fleet.Value:
			cmps[i] = clientv3.Compare(clientv3.Value(c.Key), "=", c.Value)
		}
	}
	return cmps
}

var errBehind = errors.New("the worker has not yet seen the fleet's latest epoch")

func (w *worker) pulse(ctx context.Context, term fleet.Term) error {
	epoch := w.epoch.Load()
	if epoch == 0 {
		return errBehind
	}
	pulse := term.Pulse(epoch)
	return w.store.SendResendable(ctx, func(ctx context.Context) error {
		resp, err := w.store.Txn(ctx, comparisons(pulse.When), []clientv3.Op{clientv3.OpPut(pulse.Key, pulse.Value)}, clientv3.OpTxn(comparisons(term.Guard()), nil, nil))
		switch {
		case err != nil, resp.Succeeded:
			return err
		case resp.Responses[0].GetResponseTxn().Succeeded:
			return errBehind
		default:
			return claim.ErrRevoked
		}
	})
}

// A change is a write as etcd takes it, with what it adds to a shard's history.
type change struct {
	when    []clientv3.Cmp
	op      clientv3.Op
	history []clientv3.Op
	taken   string // the shard, if it takes one
}

func (w *worker) changeFor(write fleet.Write, now time.Time) change {
	c := change{when: comparisons(write.When), op: clientv3.OpPut(write.Key, write.Value)}
	switch slot := write.Slot; {
	case write.Delete:
		c.op = clientv3.OpDelete(write.Key)
	case slot.State == entry.Held:
		slot.Began, slot.Previous = now.UnixMilli(), w.state.Previous(write.Shard)
		c.op, c.history, c.taken = clientv3.OpPut(write.Key, slot.Encode()), w.keys.History(write.Shard).Begin(recordOf(slot, 0)), write.Shard
	case slot.State == entry.Released:
		ended := recordOf(w.state.Slot(write.Shard), slot.Token)
		if ended.End, ended.Ended = now, causeMoved; w.quitting != nil {
			ended.Ended = causeShutdown
		}
		c.history = []clientv3.Op{w.keys.History(write.Shard).Put(ended)}
	}
	return c
}

// write sends a batch in the background, and tells the state when that is over.
func (w *worker) write(ctx context.Context, writes []fleet.Write) {
	changes, now := make([]change, len(writes)), time.Now()
	for i, write := range writes {
		changes[i] = w.changeFor(write, now)
	}
	w.tasks.Go(func() {
		var (
			chunks    = slices.Collect(slices.Chunk(changes, writesPerTxn))
			revisions = make([]int64, len(chunks))
			errs      = make([]error, len(chunks))
			requests  sync.WaitGroup
		)
		for i, chunk := range chunks {
			requests.Go(func() { revisions[i], errs[i] = w.commit(ctx, chunk) })
		}
		requests.Wait()
		w.send(ctx, func() bool { return w.wrote(ctx, slices.Max(revisions), errs) })
	})
}

func (w *worker) wrote(ctx context.Context, revision int64, errs []error) bool {
	failed := false
	for _, err := range errs {
		switch failed = failed || err != nil; {
		case err == nil:
		case !w.store.TransientOrFull(err):
			return w.abort(ctx, err)
		case time.Since(w.warned) > 10*time.Second:
			w.warned = time.Now()
			w.log.WarnContext(ctx, "the fleet has hit a temporary error; still trying", "error", err)
		}
	}
	w.state.Wrote(revision, failed, time.Now())
	return true
}

// commit sends changes in one transaction, in which each has its own conditions. It returns the revision,
// or zero if it applied none.
func (w *worker) commit(caller context.Context, changes []change) (revision int64, err error) {
	ctx, cancel := context.WithTimeout(caller, w.cfg.Term/2)
	defer cancel()
	var history []clientv3.Op
	for _, c := range changes {
		history = append(history, c.history...)
	}
	resp, recorded, err := record.Along(history, func(history []clientv3.Op) (*clientv3.TxnResponse, error) {
		ops := make([]clientv3.Op, len(changes))
		for i, c := range changes {
			then := []clientv3.Op{c.op}
			if len(history) > 0 {
				then = append(then, c.history...)
			}
			ops[i] = clientv3.OpTxn(c.when, then, nil)
		}
		return store.HedgeWrite(ctx, w.store, func(ctx context.Context) (*clientv3.TxnResponse, error) { return w.store.Txn(ctx, nil, ops) })
	})
	if err != nil {
		return 0, err
	}
	var trims []clientv3.Op
	for i, c := range changes {
		result := (*clientv3.TxnResponse)(resp.Responses[i].GetResponseTxn())
		if result.Succeeded {
			revision = resp.Header.Revision
		}
		if recorded && c.taken != "" {
			if deletion, due := w.keys.History(c.taken).Excess(result); due {
				trims = append(trims, deletion)
			}
		}
	}
	if len(trims) > 0 {
		w.tasks.Go(func() { record.Send(caller, w.store, trims...) })
	}
	return revision, nil
}
