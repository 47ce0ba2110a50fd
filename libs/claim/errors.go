package claim

import (
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/hold"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// Why a claim or a term ended. Test for them with errors.Is.
var (
	// ErrLost is wrapped by each of the errors below. It means: stop the work.
	ErrLost = hold.ErrLost
	// ErrExpired means that no renewal was acknowledged before the local
	// deadline. It also wraps the error of the last renewal, if there was one.
	ErrExpired = hold.ErrExpired
	// ErrRevoked means that the key or its lease is gone from etcd, or that
	// the key was overwritten.
	ErrRevoked = hold.ErrRevoked
	// ErrReleased means that the holder gave it up.
	ErrReleased = hold.ErrReleased
	// ErrRewound means that etcd answered with a revision older than one it
	// had already reported, and that further reads confirmed it. Tokens may
	// repeat: do not acquire again.
	ErrRewound = hold.ErrRewound
)

// ErrOwnKey is wrapped by the error of a guarded transaction that would put or delete the
// key of its own claim or term. Nothing was sent, and the claim or term goes on.
var ErrOwnKey = store.ErrOwnKey

// A HeldError reports that another claim has the key. Entry.Held is false if [Holder.Acquire]
// gave up while the key was free, but earlier waiters were ahead of it.
type HeldError struct {
	Entry Entry
	// Live is set if the entry's lease was seen to be renewed.
	Live bool
	// RenewedAgo is the time since that lease's last renewal, to the second.
	// It is set only with Live.
	RenewedAgo time.Duration
}

func (e *HeldError) Error() string {
	holder := e.Entry.Holder
	if e.Entry.election {
		if holder == "" {
			return "the key belongs to an election: use package election, or another key"
		}
		return fmt.Sprintf("held by %s (token %d) as the primary of an election: use package election, or another key", holder, e.Entry.Token)
	}
	if e.Entry.Key != "" && !e.Entry.Held() {
		return "free, but others were waiting for it first"
	}
	if holder == "" {
		holder = "an entry that is not a claim"
	}
	msg := fmt.Sprintf("held by %s (token %d)", holder, e.Entry.Token)
	switch {
	case e.Entry.Lease == clientv3.NoLease:
		return fmt.Sprintf("%s, which has no lease and will not expire: delete the key %q if nothing uses it", msg, e.Entry.Key)
	case e.Live:
		return fmt.Sprintf("%s, renewed %v ago", msg, e.RenewedAgo)
	default:
		return msg
	}
}
