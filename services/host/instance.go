package host

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/api/hostpb"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/claim/registry"
)

// An Instance is what the host offers its service. It is safe for concurrent use.
type Instance struct {
	spec          Spec
	cfg           Config
	etcd          *clientv3.Client
	registry      *registry.Registry
	log           *slog.Logger
	status        *status
	root          string
	name, address string
	clusterID     uint64
	token         atomic.Int64 // of its own term, or zero

	mu        sync.Mutex
	primary   election.Primary
	instances map[string]registry.Instance // by address
	changed   chan struct{}                // closed and replaced when either changes
}

// Etcd returns the client. Use it to read; write through the term.
func (in *Instance) Etcd() *clientv3.Client { return in.etcd }

// Key returns the etcd key for one of the service's names.
func (in *Instance) Key(name string) string { return in.root + name }

// Logger returns the instance's logger.
func (in *Instance) Logger() *slog.Logger { return in.log }

// ClusterID is the same on all instances, survives their restarts and is never zero.
func (in *Instance) ClusterID() uint64 { return in.clusterID }

// Secure reports whether gRPC is served over TLS.
func (in *Instance) Secure() bool { return in.cfg.CertFile != "" }

// Primary returns the primary as last seen in etcd.
func (in *Instance) Primary() election.Primary {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.primary
}

// Instances returns the instances as last seen in etcd, ordered by address.
func (in *Instance) Instances() []registry.Instance {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.SortedFunc(maps.Values(in.instances), func(a, b registry.Instance) int {
		return cmp.Compare(a.Address, b.Address)
	})
}

// NotLeader returns the gRPC error for a call that only the primary can serve.
func (in *Instance) NotLeader() error {
	message, detail := "not leader: no primary is serving yet", &hostpb.NotLeader{}
	if p := in.Primary(); p.Held() && p.Address != in.address {
		message, detail.Primary = fmt.Sprintf("not leader: the primary is %s at %s", p.Name, p.Address), primaryMessage(p)
	}
	s, err := grpcstatus.New(codes.Unavailable, message).WithDetails(detail)
	return cmp.Or(err, s.Err())
}

// CheckCluster returns the gRPC error for a request that was meant for another
// deployment, which once had this address. Zero matches any.
func (in *Instance) CheckCluster(id uint64) error {
	if id == 0 || id == in.clusterID {
		return nil
	}
	return grpcstatus.Errorf(codes.FailedPrecondition, "not leader of cluster %d: mismatch cluster id, this is %d", id, in.clusterID)
}

func (in *Instance) followPrimary(ctx context.Context) error {
	return election.Observe(ctx, in.etcd, in.Key("primary"), func(p election.Primary) {
		in.update(func() { in.primary = p })
	})
}

func (in *Instance) followInstances(ctx context.Context, updated func()) error {
	return in.registry.Watch(ctx, func(u registry.Update) {
		in.update(func() {
			for _, change := range u.Changes {
				// An entry without a name, removed or foreign, is not an instance.
				if i := change.Instance; i.Name == "" {
					delete(in.instances, i.Address)
				} else {
					in.instances[i.Address] = i
				}
			}
		})
		updated()
	})
}

func (in *Instance) update(change func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	change()
	close(in.changed)
	in.changed = make(chan struct{})
}

// nextChange is closed when the primary or the instances next change.
func (in *Instance) nextChange() <-chan struct{} {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.changed
}
