package claim

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// A Hold is one tenure of a name: a [*Claim], a term of package election, or a shard of package shard.
// Write your code for a Hold, and it runs under any of them. Package holdtest has one for unit tests.
type Hold interface {
	// Token returns the tenure's token, for a receiver outside etcd to check.
	Token() Token
	// Context is cancelled when the work must stop. Its cause wraps [ErrLost] if the name is lost. A term or
	// a shard that is handed over cancels it too, and stays held until the work has returned.
	Context() context.Context
	// Check returns nil while the name is held, and the cause afterwards. See [Claim.Check].
	Check() error
	// Txn starts a transaction that etcd runs only during the tenure. See [Claim.Txn].
	Txn(ctx context.Context) clientv3.Txn
}

var _ Hold = (*Claim)(nil)
