package election

import clientv3 "go.etcd.io/etcd/client/v3"

// A condition is what etcd must find at the election's key for a write to be applied. The pure
// core returns conditions as plain values, so that a model of etcd can evaluate them too.
type condition struct {
	byValue     bool
	value       string
	modRevision int64 // unless byValue; zero means that the key is absent
}

func valueIs(value string) condition { return condition{byValue: true, value: value} }

func modRevisionIs(rev int64) condition { return condition{modRevision: rev} }

// cmps returns the condition as the comparisons of a transaction.
func (c condition) cmps(key string) []clientv3.Cmp {
	if c.byValue {
		return []clientv3.Cmp{clientv3.Compare(clientv3.Value(key), "=", c.value)}
	}
	return []clientv3.Cmp{clientv3.Compare(clientv3.ModRevision(key), "=", c.modRevision)}
}
