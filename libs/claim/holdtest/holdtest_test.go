package holdtest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/claim/holdtest"
)

// checkpoint is code that runs under a claim, a term or a shard.
func checkpoint(h claim.Hold, offset string) error {
	_, err := h.Txn(h.Context()).Then(clientv3.OpPut("/offset", offset)).Commit()
	return err
}

func Example() {
	h := holdtest.New(7)
	fmt.Println(checkpoint(h, "1"))
	h.Lose(claim.ErrExpired)
	fmt.Println(errors.Is(checkpoint(h, "2"), claim.ErrLost), len(h.Committed()))
	// Output:
	// <nil>
	// true 1
}

func TestTransactionThatNeedsDataIsNotMadeUp(t *testing.T) {
	h := holdtest.New(1)
	if _, err := h.Txn(t.Context()).Then(clientv3.OpGet("/offset")).Commit(); err == nil {
		t.Error("a read succeeded")
	}
	h.Reply = func(context.Context, holdtest.Txn) (*clientv3.TxnResponse, error) {
		return &clientv3.TxnResponse{}, nil
	}
	if resp, err := h.Txn(t.Context()).If(clientv3.Compare(clientv3.Value("/offset"), "=", "1")).Commit(); err != nil || resp.Succeeded {
		t.Errorf("got %v, %v", resp, err)
	}
}

func TestZeroTermIsOver(t *testing.T) {
	if err := checkpoint(new(election.Term), "1"); !errors.Is(err, claim.ErrLost) {
		t.Error(err)
	}
}
