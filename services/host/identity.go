package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/api/hostkeys"
	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/services/internal/confirm"
)

// An identity is the stored form of the cluster id. That id is random, and distinguishes one
// deployment of a service from every other. If the service's keys are deleted, the next instance to
// start creates a new id, and so a new deployment.
type identity struct {
	Version   int    `json:"v"`
	ClusterID uint64 `json:"cluster_id,string"`
}

const identityVersion = 1

var errIdentity = errors.New("the service's keys were deleted or replaced; restore them before starting it again")

func (in *Instance) identityKey() string { return in.cfg.Etcd.Under(hostkeys.ClusterID(in.spec.Name)) }

// loadIdentity returns the cluster id. The first instance ever creates it.
func (in *Instance) loadIdentity(ctx context.Context) (uint64, error) {
	key := in.identityKey()
	// The id is below 2^63, for clients that keep it in a signed integer.
	fresh, err := json.Marshal(identity{identityVersion, rand.Uint64N(1<<63-1) + 1}) //nolint:gosec // It is not a secret.
	if err != nil {
		return 0, err
	}
	// Hedging is safe: whichever copy of the request runs second finds the key, and only reads it.
	resp, err := claim.Hedge(ctx, in.etcd, func(ctx context.Context) (*clientv3.TxnResponse, error) {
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

// checkIdentity fails with errIdentity if the cluster id is gone or has changed. It also returns
// the mod revision of the election's pulse, or zero if there is no pulse.
func (in *Instance) checkIdentity(ctx context.Context) (pulseRevision int64, err error) {
	key := in.identityKey()
	resp, err := claim.Hedge(ctx, in.etcd, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return in.etcd.Txn(ctx).Then(clientv3.OpGet(key), clientv3.OpGet(in.primaryKey())).Commit()
	})
	if err != nil {
		return 0, fmt.Errorf("read %s: %w", key, err)
	}
	if !in.hasIdentity(resp) {
		in.log.WarnContext(ctx, "the cluster id seems to be gone; reading it again", "key", key)
		if err := in.confirmIdentity(ctx); err != nil {
			return 0, err
		}
		in.log.WarnContext(ctx, "the cluster id is intact; the first read was out of date", "key", key)
	}
	if kvs := resp.Responses[1].GetResponseRange().Kvs; len(kvs) > 0 {
		pulseRevision = kvs[0].ModRevision
	}
	return pulseRevision, nil
}

// confirmIdentity checks the cluster id with a read that cannot be stale. That read also fails if
// etcd does not accept writes.
func (in *Instance) confirmIdentity(ctx context.Context) error {
	key := in.identityKey()
	resp, err := claim.Hedge(ctx, in.etcd, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return confirm.Read(in.etcd.Txn(ctx), key, clientv3.OpGet(key))
	})
	if err != nil {
		return fmt.Errorf("read %s: %w", key, err)
	}
	if !in.hasIdentity(resp) {
		return fmt.Errorf("%s no longer holds cluster id %d: %w", key, in.clusterID, errIdentity)
	}
	return nil
}

// hasIdentity reports whether the first read in resp found this instance's cluster id.
func (in *Instance) hasIdentity(resp *clientv3.TxnResponse) bool {
	kvs := resp.Responses[0].GetResponseRange().Kvs
	return len(kvs) > 0 && decodeIdentity(kvs[0].Value) == in.clusterID
}
