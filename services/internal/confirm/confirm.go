// Package confirm makes an etcd read that cannot be stale.
//
// Some etcd releases can answer a linearizable read with old data after a member was paused. So a
// process should not exit because of what one ordinary read returned.
package confirm

import clientv3 "go.etcd.io/etcd/client/v3"

// Read runs gets inside a write transaction, which goes through the Raft log and so sees every
// earlier write. It changes nothing, so it may be sent twice. It needs permission to write key, and
// fails with rpctypes.ErrNoSpace while etcd is full.
func Read(txn clientv3.Txn, key string, gets ...clientv3.Op) (*clientv3.TxnResponse, error) {
	// No version is negative, so the put never runs. It only makes this a write.
	never := clientv3.Compare(clientv3.Version(key), "<", 0)
	return txn.If(never).Then(clientv3.OpPut(key, "")).Else(gets...).Commit()
}
