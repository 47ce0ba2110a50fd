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

// requestTimeout limits one request. After a time-out, the caller reads the cluster again.
const requestTimeout = 3 * time.Second

func requestContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(clientv3.WithRequireLeader(ctx), requestTimeout)
}

// A clusterClient reads and writes the shared state of joins, moves and leaves: etcd's member list,
// and the keys under PREFIX/membership/.
type clusterClient struct {
	client  *clientv3.Client
	cluster etcdflags.Config // what the client was dialled with
	root    string
}

func newClusterClient(client *clientv3.Client, cluster etcdflags.Config) clusterClient {
	cluster = cluster.WithDefaults()
	return clusterClient{client, cluster, cluster.Under("membership/")}
}

// turnKey is claimed during each membership change, so that only one is made at a time. Raft drops
// a membership change that is proposed while another is pending, and the caller sees only a
// time-out.
func (c clusterClient) turnKey() string            { return c.root + "turn" }
func (c clusterClient) nameKey(name string) string { return c.root + "names/" + url.PathEscape(name) }
func (c clusterClient) peerKey(addr string) string { return c.root + "peers/" + addr }
func (c clusterClient) intentKey(name string) string {
	return c.root + "intents/" + url.PathEscape(name)
}

// droppedKey marks a member that a join removed as a learner. If that member's joiner crashed after
// it had asked for a promotion, this key tells its next run that the promotion never happened.
func (c clusterClient) droppedKey(id ID) string { return c.root + "dropped/" + id.String() }

// observe reads the members and then the intents. An intent is written before its learner is added,
// so in this order no listed learner's intent is missed.
func (c clusterClient) observe(ctx context.Context, d data) (w world, err error) {
	w.data = d
	if w.cluster, w.members, err = c.listMembers(ctx); err != nil {
		return w, err
	}
	return c.readIntents(ctx, w)
}

// readIntents returns w with its intents and dropped fields filled in.
func (c clusterClient) readIntents(ctx context.Context, w world) (world, error) {
	resp, err := read(ctx, c, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return c.client.Txn(ctx).Then(
			clientv3.OpGet(c.intentKey(""), clientv3.WithPrefix()),
			clientv3.OpGet(c.nameKey(""), clientv3.WithPrefix(), clientv3.WithKeysOnly()),
			clientv3.OpGet(c.droppedKey(w.data.member))).Commit()
	})
	if err != nil {
		return w, err
	}
	kvs := func(i int) []*mvccpb.KeyValue { return resp.Responses[i].GetResponseRange().GetKvs() }
	w.intents, w.dropped = parseIntents(kvs(0)), len(kvs(2)) > 0
	for i, in := range w.intents {
		w.intents[i].live = slices.ContainsFunc(kvs(1), func(name *mvccpb.KeyValue) bool { return string(name.Key) == c.nameKey(in.Name) })
	}
	return w, nil
}

func parseIntents(kvs []*mvccpb.KeyValue) (intents []intent) {
	for _, kv := range kvs {
		// Skip an intent that cannot be decoded, so that no learner is removed because of it.
		if in := (intent{}); json.Unmarshal(kv.Value, &in) == nil && in.Version == intentVersion {
			intents = append(intents, in)
		}
	}
	return intents
}

func commit(ctx context.Context, under *claim.Claim, ops ...clientv3.Op) error {
	ctx, cancel := requestContext(ctx)
	defer cancel()
	_, err := under.Txn(ctx).Then(ops...).Commit()
	return err
}

func (c clusterClient) writeIntent(ctx context.Context, name *claim.Claim, in intent) error {
	in.Version = intentVersion
	value, err := json.Marshal(in)
	if err != nil {
		return err
	}
	return commit(ctx, name, clientv3.OpPut(c.intentKey(in.Name), string(value)))
}
