package backup

import (
	"errors"
	"path/filepath"

	"go.etcd.io/etcd/server/v3/etcdserver/api/snap"
	"go.etcd.io/etcd/server/v3/etcdserver/cindex"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.uber.org/zap"
)

// raiseRaftIndex makes a new member's log go on from index, as a follower's does when it is sent a snapshot.
//
// etcd's default auth token ends in the Raft index at which it was issued, and etcd waits until it has applied that
// index before it looks at the token. With the index back at one, each request of a client that had logged in would
// hang. This way the token is refused at once, and the client logs in again.
func (db database) raiseRaftIndex(memberDir string, index uint64) error {
	snapshots := snap.New(zap.NewNop(), filepath.Join(memberDir, "snap"))
	snapshot, err := snapshots.Load()
	if err != nil {
		return err
	}
	at := snapshot.GetMetadata()
	log, err := wal.Open(zap.NewNop(), filepath.Join(memberDir, "wal"), &walpb.Snapshot{Index: at.Index, Term: at.Term})
	if err != nil {
		return err
	}
	_, state, _, err := log.ReadAll()
	if err != nil {
		return errors.Join(err, log.Close())
	}
	at.Index, state.Commit = &index, &index
	cindex.UpdateConsistentIndexForce(db.backend.BatchTx(), index, at.GetTerm())
	return errors.Join(snapshots.SaveSnap(snapshot), log.SaveSnapshot(&walpb.Snapshot{Index: at.Index, Term: at.Term, ConfState: at.ConfState}), log.Save(state, nil), log.Close())
}
