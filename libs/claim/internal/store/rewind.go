package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/hold"
)

// A RewoundError is [hold.ErrRewound] with the revisions.
type RewoundError struct{ From, To int64 }

func (e *RewoundError) Error() string {
	return fmt.Sprintf("%v (from %d to %d)", hold.ErrRewound, e.From, e.To)
}

func (e *RewoundError) Unwrap() error { return hold.ErrRewound }

// errStale means that one reply was outdated, but that etcd's revision has not gone back. It is
// transient.
var errStale = errors.New("etcd answered from an outdated revision")

// confirmations is how many further reads must agree that the revision went back.
// They go to the members in turn.
const confirmations = 3

// checkRevision checks rev, the revision of a reply, against floor, the newest revision seen. The
// caller must have read floor before it sent the request, because replies to concurrent requests
// arrive in any order.
//
// A member that was paused can answer one linearizable read from its old state (etcd issue 20418).
// So before it reports a rewind, checkRevision reads the request's key again to confirm that the
// revision is below the floor.
func (s *Store) checkRevision(ctx context.Context, floor, rev int64, key string) error {
	if rev >= floor {
		s.RecordRevision(rev)
		return nil
	}
	for range confirmations {
		resp, err := Hedge(ctx, s, func(ctx context.Context) (*clientv3.GetResponse, error) {
			return s.Client.Get(ctx, cmp.Or(key, "\x00"), clientv3.WithCountOnly())
		})
		if err != nil {
			return fmt.Errorf("confirm that the revision went back from %d to %d: %w", floor, rev, err)
		}
		if resp.Header.Revision >= floor {
			return errStale
		}
	}
	return &RewoundError{From: floor, To: rev}
}

// RecordRevision tells the store of a revision that etcd has reached.
func (s *Store) RecordRevision(rev int64) { raise(&s.newest, rev) }
