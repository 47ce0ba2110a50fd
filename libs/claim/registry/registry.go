package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// A Registry is the set of instances of one service.
type Registry struct {
	client *clientv3.Client
	prefix string
}

// New returns the registry whose entries are at prefix/host:port.
func New(client *clientv3.Client, prefix string) *Registry {
	return &Registry{client: client, prefix: strings.TrimSuffix(prefix, "/") + "/"}
}

// An Instance is a registered process. If something else wrote the key, only
// Address and Token are set.
type Instance struct {
	Name      string
	Address   string
	Version   string
	StartTime time.Time
	// Token grows each time that the address is claimed.
	Token claim.Token
}

// details is the data of an instance's claim.
type details struct {
	Version   string    `json:"version,omitempty"`
	StartTime time.Time `json:"start_time"`
}

// address returns the address in key. Deeper keys belong to other registries.
func (r *Registry) address(key string) (string, bool) {
	address := key[len(r.prefix):]
	return address, address != "" && !strings.Contains(address, "/")
}

func decode(address string, kv *mvccpb.KeyValue) Instance {
	in := Instance{Address: address, Token: claim.Token(kv.ModRevision)}
	header, data := entry.Decode(kv.Value)
	var d details
	if header.Holder != "" && json.Unmarshal(data, &d) == nil {
		in.Name, in.Version, in.StartTime = header.Holder, d.Version, d.StartTime
	}
	return in
}

// List returns the instances, ordered by address.
func (r *Registry) List(ctx context.Context) ([]Instance, error) {
	resp, err := store.New(r.client).Read(ctx, r.prefix, clientv3.WithPrefix())
	if err != nil {
		return nil, fmt.Errorf("list %.200s: %w", r.prefix, err)
	}
	instances := make([]Instance, 0, len(resp.Kvs))
	for _, kv := range resp.Kvs {
		if address, ok := r.address(string(kv.Key)); ok {
			instances = append(instances, decode(address, kv))
		}
	}
	return instances, nil
}

// A Change replaces what was known about one address.
type Change struct {
	Instance Instance
	// Removed means that the address is free. Only Instance.Address is set.
	Removed bool
}

// An Update brings a view of the registry to Revision.
type Update struct {
	Revision int64
	// Changes are to be applied in order.
	Changes []Change
}

// Watch calls fn once with all the instances, even if there are none, and then with the changes,
// until ctx ends or etcd returns a permanent error. Revisions only grow. After compaction or a
// partition, one update has the net effect of the changes that were missed. The cost of a change
// does not depend on the number of instances. Watch always returns an error.
func (r *Registry) Watch(ctx context.Context, fn func(Update)) error {
	first := true
	err := store.New(r.client).FollowPrefix(ctx, r.prefix, 2*time.Second, func(events []store.Event, rev int64) error {
		changes := make([]Change, 0, len(events))
		for _, ev := range events {
			switch address, ok := r.address(ev.Key); {
			case !ok:
			case ev.KV == nil:
				changes = append(changes, Change{Instance: Instance{Address: address}, Removed: true})
			default:
				changes = append(changes, Change{Instance: decode(address, ev.KV)})
			}
		}
		if first || len(changes) > 0 {
			fn(Update{Revision: rev, Changes: changes})
		}
		first = false
		return nil
	})
	return fmt.Errorf("watch %.200s: %w", r.prefix, err)
}
