// Package confirm makes a read that cannot be out of date.
//
// etcd has answered linearizable reads from an old state, after a member was
// paused. So no process should stop on the strength of one ordinary read.
package confirm

import clientv3 "go.etcd.io/etcd/client/v3"

// Read runs gets as a write: through etcd's log, after every earlier write. It
// changes nothing, so it may be sent twice. It needs permission to write key,
// and fails with rpctypes.ErrNoSpace while etcd is full.
func Read(txn clientv3.Txn, key string, gets ...clientv3.Op) (*clientv3.TxnResponse, error) {
	// No version is negative, so the put never runs. It only makes this a write.
	never := clientv3.Compare(clientv3.Version(key), "<", 0)
	return txn.If(never).Then(clientv3.OpPut(key, "")).Else(gets...).Commit()
}
