package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim/internal/hold"
)

// The names of instruments are constant and valid, so creating them cannot fail.
var refusals, _ = otel.Meter(Scope).Int64Counter("tenure.guard.refusals",
	metric.WithDescription("Transactions that etcd refused because their claim or term had ended."))

// A Guard ties transactions to one acquisition of one key.
type Guard struct {
	Store  *Store
	Hold   *hold.Hold
	Key    string
	Holder string
	Token  int64
	Cmps   []clientv3.Cmp

	rank int // among the terms of its client; guarded by sharedPulses.mu
}

// Txn starts a transaction that carries the guard.
func (g *Guard) Txn(ctx context.Context) clientv3.Txn { return &txn{guard: g, ctx: ctx} }

type txn struct {
	guard           *Guard
	ctx             context.Context
	cmps            []clientv3.Cmp
	then, otherwise []clientv3.Op
}

func (t *txn) If(cmps ...clientv3.Cmp) clientv3.Txn {
	t.cmps = append(t.cmps, cmps...)
	return t
}

func (t *txn) Then(ops ...clientv3.Op) clientv3.Txn {
	t.then = append(t.then, ops...)
	return t
}

func (t *txn) Else(ops ...clientv3.Op) clientv3.Txn {
	t.otherwise = append(t.otherwise, ops...)
	return t
}

func (t *txn) Commit() (*clientv3.TxnResponse, error) {
	g := t.guard
	if err := cmp.Or(g.Hold.Check(), g.CheckOps(t.then), g.CheckOps(t.otherwise)); err != nil {
		return nil, g.refuse(err)
	}
	return t.send()
}

// ErrOwnKey is documented in package claim.
var ErrOwnKey = errors.New("a guarded transaction must not put or delete the key that guards it")

// CheckOps refuses ops that would put or delete a key which the guard compares. Such an op would
// end the claim or term while its work goes on, and a put could leave the key held for ever.
func (g *Guard) CheckOps(ops []clientv3.Op) error {
	for _, op := range ops {
		if op.IsTxn() {
			_, then, otherwise := op.Txn()
			if err := cmp.Or(g.CheckOps(then), g.CheckOps(otherwise)); err != nil {
				return err
			}
		} else if !op.IsGet() && slices.ContainsFunc(g.Cmps, func(c clientv3.Cmp) bool { return covers(op, c.KeyBytes()) }) {
			return ErrOwnKey
		}
	}
	return nil
}

// covers reports whether key is op's key or in its range. A range that ends at "\x00" has no end.
func covers(op clientv3.Op, key []byte) bool {
	from, to := op.KeyBytes(), op.RangeBytes()
	if len(to) == 0 {
		return bytes.Equal(key, from)
	}
	return bytes.Compare(key, from) >= 0 && (string(to) == "\x00" || bytes.Compare(key, to) < 0)
}

func (t *txn) send() (*clientv3.TxnResponse, error) {
	g := t.guard
	// The Else branch checks the guard again, in a nested transaction, so that a failed guard runs
	// neither of the caller's branches. The Then branch is not nested, because etcd 3.6.0 does not
	// count nested puts towards its quota.
	resp, err := g.Store.Txn(t.ctx, slices.Concat(g.Cmps, t.cmps), t.then, clientv3.OpTxn(g.Cmps, t.otherwise, []clientv3.Op{clientv3.OpGet(g.Key)}))
	if err == nil && !resp.Succeeded && !resp.Responses[0].GetResponseTxn().Succeeded {
		err = g.failed(t.ctx, resp.Responses[0].GetResponseTxn().Responses[0])
	}
	if err != nil {
		return nil, g.explain(t.ctx, g.endIfLost(err))
	}
	if !resp.Succeeded {
		resp.Responses = resp.Responses[0].GetResponseTxn().Responses
	}
	return resp, nil
}

// explain adds the cause to the error of a request that was cut short by the end of its context.
func (g *Guard) explain(ctx context.Context, err error) error {
	if ctx.Err() == nil || errors.Is(err, hold.ErrLost) {
		return err
	}
	if cause := cmp.Or(g.Hold.Check(), context.Cause(ctx)); !errors.Is(err, cause) {
		return g.refuse(fmt.Errorf("%w; it was cut short, and may have been applied: %w", cause, err))
	}
	return err
}

// endIfLost ends the hold if err shows that it is lost, and returns the error to report.
func (g *Guard) endIfLost(err error) error {
	if !errors.Is(err, hold.ErrLost) {
		return err
	}
	g.Hold.End(err)
	return g.refuse(err)
}

// failed counts and traces a failed guard, and returns the cause. get is the reply to a read of the key.
func (g *Guard) failed(ctx context.Context, get *pb.ResponseOp) error {
	// An entry and a pulse both begin with JSON that names the holder. Anything else has none.
	var found struct{ Holder string }
	if current := First(get.GetResponseRange().Kvs); current != nil {
		_ = json.NewDecoder(bytes.NewReader(current.Value)).Decode(&found)
	}
	refusals.Add(ctx, 1)
	trace.SpanFromContext(ctx).AddEvent("guard.refused", trace.WithAttributes(attribute.String("key", g.Key),
		attribute.String("holder", g.Holder), attribute.Int64("token", g.Token), attribute.String("held_by", found.Holder)))
	return hold.ErrRevoked
}

func (g *Guard) refuse(cause error) error {
	return fmt.Errorf("write under %s (token %d): %w", g.Key, g.Token, cause)
}
