// Package holdtest has a [claim.Hold] for unit tests, which is lost when the test says so. It needs no
// etcd, and links no server. To test against a real etcd with real faults, use package claimtest.
package holdtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
)

// A Txn is a transaction as the code under test built it.
type Txn struct {
	If         []clientv3.Cmp
	Then, Else []clientv3.Op
}

// A Hold is held until [Hold.Lose] is called. It is safe for concurrent use.
type Hold struct {
	// Reply, if it is set before the hold is used, answers each transaction in etcd's place. Without it,
	// a transaction that only writes succeeds. One that compares or reads fails, because there is no data.
	Reply func(ctx context.Context, txn Txn) (*clientv3.TxnResponse, error)

	token claim.Token
	ctx   context.Context
	end   context.CancelCauseFunc

	mu        sync.Mutex
	committed []Txn
}

var _ claim.Hold = (*Hold)(nil)

// New returns a hold with a token.
func New(token claim.Token) *Hold {
	h := &Hold{token: token}
	h.ctx, h.end = context.WithCancelCause(context.Background())
	return h
}

// Lose ends the hold with a cause such as [claim.ErrExpired]. Any other is wrapped in [claim.ErrLost].
func (h *Hold) Lose(cause error) {
	if !errors.Is(cause, claim.ErrLost) {
		cause = errors.Join(claim.ErrLost, cause)
	}
	h.end(cause)
}

// Token implements [claim.Hold].
func (h *Hold) Token() claim.Token { return h.token }

// Context implements [claim.Hold].
func (h *Hold) Context() context.Context { return h.ctx }

// Check implements [claim.Hold].
func (h *Hold) Check() error { return context.Cause(h.ctx) }

// Txn implements [claim.Hold]. After the loss, Commit fails with its cause.
func (h *Hold) Txn(ctx context.Context) clientv3.Txn { return &builder{hold: h, ctx: ctx} }

// Committed returns the transactions whose Commit has returned no error, in that order.
func (h *Hold) Committed() []Txn {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.committed)
}

type builder struct {
	hold *Hold
	ctx  context.Context
	txn  Txn
}

func (b *builder) If(cmps ...clientv3.Cmp) clientv3.Txn {
	b.txn.If = append(b.txn.If, cmps...)
	return b
}

func (b *builder) Then(ops ...clientv3.Op) clientv3.Txn {
	b.txn.Then = append(b.txn.Then, ops...)
	return b
}

func (b *builder) Else(ops ...clientv3.Op) clientv3.Txn {
	b.txn.Else = append(b.txn.Else, ops...)
	return b
}

func (b *builder) Commit() (*clientv3.TxnResponse, error) {
	h, reply := b.hold, b.hold.Reply
	if err := h.Check(); err != nil {
		return nil, fmt.Errorf("write under token %d: %w", h.token, err)
	}
	if err := b.ctx.Err(); err != nil {
		return nil, err
	}
	if reply == nil {
		reply = replyToWrites
	}
	resp, err := reply(b.ctx, b.txn)
	if err != nil {
		if b.ctx.Err() != nil {
			err = errors.Join(err, h.Check())
		}
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.committed = append(h.committed, b.txn)
	return resp, nil
}

func replyToWrites(_ context.Context, txn Txn) (*clientv3.TxnResponse, error) {
	resp := &clientv3.TxnResponse{Header: &pb.ResponseHeader{}, Succeeded: true}
	for _, op := range txn.Then {
		if op.IsPut() {
			resp.Responses = append(resp.Responses, &pb.ResponseOp{Response: &pb.ResponseOp_ResponsePut{ResponsePut: &pb.PutResponse{}}})
		} else if op.IsDelete() {
			resp.Responses = append(resp.Responses, &pb.ResponseOp{Response: &pb.ResponseOp_ResponseDeleteRange{ResponseDeleteRange: &pb.DeleteRangeResponse{}}})
		}
	}
	if len(txn.If) > 0 || len(resp.Responses) < len(txn.Then) {
		return nil, errors.New("holdtest: set Hold.Reply to answer a transaction that compares or reads")
	}
	return resp, nil
}
