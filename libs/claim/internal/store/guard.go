package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"go.etcd.io/etcd/api/v3/mvccpb"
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
	if err := g.Hold.Check(); err != nil {
		return nil, g.refuse(err)
	}
	// Else checks the guard again, so that a failed guard runs neither branch.
	// Then is not nested likewise, because etcd 3.6.0's quota misses nested puts.
	resp, err := g.Store.Txn(t.ctx, slices.Concat(g.Cmps, t.cmps), t.then, clientv3.OpTxn(g.Cmps, t.otherwise, []clientv3.Op{clientv3.OpGet(g.Key)}))
	if err == nil && !resp.Succeeded && !resp.Responses[0].GetResponseTxn().Succeeded {
		err = hold.ErrRevoked
		g.recordRefusal(t.ctx, First(resp.Responses[0].GetResponseTxn().Responses[0].GetResponseRange().Kvs))
	}
	if errors.Is(err, hold.ErrLost) {
		g.Hold.End(err)
		return nil, g.refuse(err)
	}
	if err != nil {
		return nil, err
	}
	if !resp.Succeeded {
		resp.Responses = resp.Responses[0].GetResponseTxn().Responses
	}
	return resp, nil
}

// recordRefusal is given what is at the key now, which may be nothing.
func (g *Guard) recordRefusal(ctx context.Context, now *mvccpb.KeyValue) {
	// An entry and a pulse both begin with JSON that names the holder. Anything else has none.
	var found struct{ Holder string }
	if now != nil {
		_ = json.NewDecoder(bytes.NewReader(now.Value)).Decode(&found)
	}
	refusals.Add(ctx, 1)
	trace.SpanFromContext(ctx).AddEvent("guard.refused", trace.WithAttributes(attribute.String("key", g.Key),
		attribute.String("holder", g.Holder), attribute.Int64("token", g.Token), attribute.String("held_by", found.Holder)))
}

func (g *Guard) refuse(cause error) error {
	return fmt.Errorf("write under %s (token %d): %w", g.Key, g.Token, cause)
}
