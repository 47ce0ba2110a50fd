package membership

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/etcdflags"
)

// requestTime limits one request. After a time-out, the caller reads the cluster again.
const requestTime = 3 * time.Second

func request(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(clientv3.WithRequireLeader(ctx), requestTime)
}

// A ledger reads and writes what joins, moves and leaves coordinate through: etcd's member list,
// and the keys under PREFIX/membership/.
type ledger struct {
	client  *clientv3.Client
	cluster etcdflags.Config // what the client was dialled with
	root    string
}

func newLedger(client *clientv3.Client, cluster etcdflags.Config) ledger {
	cluster = cluster.WithDefaults()
	return ledger{client, cluster, cluster.Under("membership/")}
}

// turnKey is claimed around membership changes. Raft drops a membership change that is proposed
// while another is pending, and the caller sees only a time-out.
func (l ledger) turnKey() string              { return l.root + "turn" }
func (l ledger) nameKey(name string) string   { return l.root + "names/" + url.PathEscape(name) }
func (l ledger) peerKey(addr string) string   { return l.root + "peers/" + addr }
func (l ledger) intentKey(name string) string { return l.root + "intents/" + url.PathEscape(name) }

// droppedKey marks a member that a join removed as a learner. From it, a joiner that died after
// asking for its promotion learns that it was never promoted.
func (l ledger) droppedKey(id ID) string { return l.root + "dropped/" + id.String() }

// observe reads the members and then the intents. An intent is written before its learner is added,
// so in this order no listed learner's intent is missed.
func (l ledger) observe(ctx context.Context, d data) (w world, err error) {
	w.data = d
	if w.cluster, w.members, err = l.listMembers(ctx); err != nil {
		return w, err
	}
	return l.readIntents(ctx, w)
}

// readIntents fills in w's intents, and whether the member in its data was dropped.
func (l ledger) readIntents(ctx context.Context, w world) (world, error) {
	resp, err := read(ctx, l, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return l.client.Txn(ctx).Then(
			clientv3.OpGet(l.intentKey(""), clientv3.WithPrefix()),
			clientv3.OpGet(l.nameKey(""), clientv3.WithPrefix(), clientv3.WithKeysOnly()),
			clientv3.OpGet(l.droppedKey(w.data.member))).Commit()
	})
	if err != nil {
		return w, err
	}
	kvs := func(i int) []*mvccpb.KeyValue { return resp.Responses[i].GetResponseRange().GetKvs() }
	w.intents, w.dropped = parseIntents(kvs(0)), len(kvs(2)) > 0
	for i, in := range w.intents {
		w.intents[i].live = slices.ContainsFunc(kvs(1), func(name *mvccpb.KeyValue) bool { return string(name.Key) == l.nameKey(in.Name) })
	}
	return w, nil
}

func parseIntents(kvs []*mvccpb.KeyValue) (intents []intent) {
	for _, kv := range kvs {
		// An intent that cannot be read gives no right to remove anything.
		if in := (intent{}); json.Unmarshal(kv.Value, &in) == nil && in.Version == intentVersion {
			intents = append(intents, in)
		}
	}
	return intents
}

func commit(ctx context.Context, under *claim.Claim, ops ...clientv3.Op) error {
	ctx, cancel := request(ctx)
	defer cancel()
	_, err := under.Txn(ctx).Then(ops...).Commit()
	return err
}

func (l ledger) record(ctx context.Context, name *claim.Claim, in intent) error {
	in.Version = intentVersion
	value, err := json.Marshal(in)
	if err != nil {
		return err
	}
	return commit(ctx, name, clientv3.OpPut(l.intentKey(in.Name), string(value)))
}
