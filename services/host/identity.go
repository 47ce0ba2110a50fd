package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
)

// An identity tells one deployment of a service from every other, and from what
// would grow in its place if its keys were deleted.
type identity struct {
	Version   int    `json:"v"`
	ClusterID uint64 `json:"cluster_id,string"`
}

const identityVersion = 1

var errIdentity = errors.New("the service's keys were deleted or replaced; restore them before starting it again")

// loadIdentity returns the cluster id. The first instance ever creates it.
func (in *Instance) loadIdentity(ctx context.Context) (uint64, error) {
	key := in.Key("id")
	// Below 2^63, for clients that keep it in a signed integer.
	fresh, err := json.Marshal(identity{identityVersion, rand.Uint64N(1<<63-1) + 1}) //nolint:gosec // It is not a secret.
	if err != nil {
		return 0, err
	}
	resp, err := claim.Retry(ctx, in.etcd, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return in.etcd.Txn(ctx).If(clientv3.Compare(clientv3.CreateRevision(key), "=", 0)).
			Then(clientv3.OpPut(key, string(fresh)), clientv3.OpGet(key)).Else(clientv3.OpGet(key)).Commit()
	})
	if err != nil {
		return 0, fmt.Errorf("load %s: %w", key, err)
	}
	value := resp.Responses[len(resp.Responses)-1].GetResponseRange().Kvs[0].Value
	if id := decodeIdentity(value); id != 0 {
		return id, nil
	}
	return 0, fmt.Errorf("%s is damaged or from a newer release: %.100q", key, value)
}

func decodeIdentity(value []byte) uint64 {
	var id identity
	if json.Unmarshal(value, &id) != nil || id.Version != identityVersion {
		return 0
	}
	return id.ClusterID
}

// checkIdentity makes a linearizable read, so it also shows that etcd serves.
func (in *Instance) checkIdentity(ctx context.Context) error {
	key := in.Key("id")
	resp, err := claim.Retry(ctx, in.etcd, func(ctx context.Context) (*clientv3.GetResponse, error) {
		return in.etcd.Get(ctx, key)
	})
	if err != nil {
		return fmt.Errorf("read %s: %w", key, err)
	}
	if len(resp.Kvs) == 0 || decodeIdentity(resp.Kvs[0].Value) != in.clusterID {
		return fmt.Errorf("%s no longer holds cluster id %d: %w", key, in.clusterID, errIdentity)
	}
	return nil
}
