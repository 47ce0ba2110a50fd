package claimtest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/protoadapt"
)

// A Request is a call on its way through a [Link].
type Request struct {
	// Method is the full gRPC name, such as /etcdserverpb.KV/Txn.
	Method  string
	message *frame
}

func (r Request) decode(into protoadapt.MessageV1) bool {
	wire, err := proto.Marshal(r.message)
	return err == nil && proto.Unmarshal(wire, protoadapt.MessageV2Of(into)) == nil
}

// Writes matches a request that may put or delete key, in any branch.
func Writes(key string) func(Request) bool {
	return func(r Request) bool {
		var (
			put pb.PutRequest
			del pb.DeleteRangeRequest
			txn pb.TxnRequest
		)
		switch r.Method {
		case "/etcdserverpb.KV/Put":
			return r.decode(&put) && string(put.Key) == key
		case "/etcdserverpb.KV/DeleteRange":
			return r.decode(&del) && string(del.Key) == key
		case "/etcdserverpb.KV/Txn":
			return r.decode(&txn) && txnWrites(&txn, key)
		default:
			return false
		}
	}
}

func txnWrites(txn *pb.TxnRequest, key string) bool {
	return slices.ContainsFunc(slices.Concat(txn.GetSuccess(), txn.GetFailure()), func(op *pb.RequestOp) bool {
		return string(op.GetRequestPut().GetKey()) == key ||
			string(op.GetRequestDeleteRange().GetKey()) == key ||
			txnWrites(op.GetRequestTxn(), key)
	})
}

// A Trap catches the next request that matches, which must be a unary call.
// Later requests pass.
type Trap struct {
	match  func(Request) bool
	lose   bool // pass the request on, and lose its reply
	caught chan struct{}
	send   func(context.Context) error // set before caught is closed
}

// Hold keeps the next matching request from etcd until [Trap.Deliver]. Its caller
// gets no answer, ever.
func (l *Link) Hold(match func(Request) bool) *Trap { return l.set(match, false) }

// LoseReply lets etcd run the next matching request, and tells its caller that
// the request timed out.
func (l *Link) LoseReply(match func(Request) bool) *Trap { return l.set(match, true) }

func (l *Link) set(match func(Request) bool, lose bool) *Trap {
	t := &Trap{match: match, lose: lose, caught: make(chan struct{})}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.traps = append(l.traps, t)
	return t
}

// catch traps a request, and returns the error that the request's caller gets.
func (t *Trap) catch(ctx context.Context, send func(context.Context) error) error {
	t.send = send
	if t.lose {
		defer close(t.caught)
		return cmp.Or(send(ctx), rpctypes.ErrGRPCTimeout)
	}
	close(t.caught)
	<-ctx.Done()
	return ctx.Err()
}

// Wait returns once the trap has caught its request.
func (t *Trap) Wait(ctx context.Context) error {
	select {
	case <-t.caught:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("no request matched the trap: %w", context.Cause(ctx))
	}
}

// Deliver sends the caught request to etcd, even if its caller has given up or died, and returns
// once etcd has answered. If the trap has caught nothing yet, Deliver waits until it has.
func (t *Trap) Deliver(ctx context.Context) error {
	if err := t.Wait(ctx); err != nil {
		return err
	}
	return rpctypes.Error(t.send(ctx))
}
