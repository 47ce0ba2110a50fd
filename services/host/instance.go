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
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/api/hostkeys"
	"github.com/tenure/tenure/libs/api/hostpb"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/claim/registry"
)

// An Instance is one running process of a service. The host passes it to the service, which uses it
// to reach etcd and to learn who the primary is. It is safe for concurrent use.
type Instance struct {
	spec          Spec
	cfg           Config
	etcd          *clientv3.Client
	registry      *registry.Registry
	log           *slog.Logger
	health        *health.Server
	name, address string
	clusterID     uint64

	primaryChanges atomic.Int64 // counts the watch's updates of the primary

	mu        sync.Mutex
	phase     phase
	view      view
	instances map[string]registry.Instance // by address
	term      *election.Term               // this instance's term; nil on a standby
	stall     stall
	changed   chan struct{} // closed and replaced when a field above changes
}

// Etcd returns the etcd client. Use it for reads only: write through the term, which adds the
// guard.
func (in *Instance) Etcd() *clientv3.Client { return in.etcd }

// Key returns the full etcd key, PREFIX/SERVICE/name, of a value that the service stores.
func (in *Instance) Key(name string) string {
	return in.cfg.Etcd.Under(hostkeys.Key(in.spec.Name, name))
}

func (in *Instance) primaryKey() string { return in.cfg.Etcd.Under(hostkeys.Primary(in.spec.Name)) }

func (in *Instance) registryPrefix() string {
	return in.cfg.Etcd.Under(hostkeys.Instances(in.spec.Name))
}

// Logger returns the instance's logger.
func (in *Instance) Logger() *slog.Logger { return in.log }

// ClusterID returns the id of this deployment of the service. It is the same on all instances,
// survives their restarts and is never zero.
func (in *Instance) ClusterID() uint64 { return in.clusterID }

// Secure reports whether gRPC is served over TLS.
func (in *Instance) Secure() bool { return in.cfg.CertFile != "" }

// Primary returns the current primary. It returns the zero value between terms, and while etcd is
// full or unreachable, because the instance then cannot know. It returns this instance only during
// this instance's own term.
func (in *Instance) Primary() election.Primary {
	primary, _ := in.primaryAndProblem()
	return primary
}

// Problem returns nil if the instance is healthy. Otherwise the error says that etcd is full or
// unreachable, or why the instance cannot serve although it is the primary.
func (in *Instance) Problem() error {
	_, problem := in.primaryAndProblem()
	return problem
}

// currentTerm returns the instance's own term, or nil on a standby.
func (in *Instance) currentTerm() *election.Term {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.term
}

// primaryAndProblem returns the results of Primary and Problem as one consistent snapshot.
func (in *Instance) primaryAndProblem() (election.Primary, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	self, now := election.Primary{Name: in.name, Address: in.address}, time.Now()
	if in.term != nil && in.term.Check() == nil {
		self.Token = in.term.Token()
	}
	return in.view.primary(self, now), in.problem(now)
}

// problem returns the problem with etcd if there is one, and otherwise the reason for a stall. The
// etcd problem comes first because it would also be the cause of the stall. The caller holds in.mu.
func (in *Instance) problem(now time.Time) error {
	return cmp.Or(in.view.problem(now), in.stall.reason())
}

// Instances returns the instances as last seen in etcd, ordered by address.
func (in *Instance) Instances() []registry.Instance {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.SortedFunc(maps.Values(in.instances), func(a, b registry.Instance) int {
		return cmp.Compare(a.Address, b.Address)
	})
}

// NotLeader returns the gRPC error for a call that only the primary can serve. It
// names the primary if that is another instance, or else gives the [Instance.Problem].
func (in *Instance) NotLeader() error {
	message, detail := "not leader: no primary is serving yet", &hostpb.NotLeader{}
	switch p, problem := in.primaryAndProblem(); {
	case p.Held() && p.Address != in.address:
		message, detail.Primary = fmt.Sprintf("not leader: the primary is %s at %s", p.Name, p.Address), primaryMessage(p)
	case problem != nil:
		detail.Problem = problemText(problem)
		message = fmt.Sprintf("not leader: %s says: %s", in.name, detail.GetProblem())
	}
	s, err := grpcstatus.New(codes.Unavailable, message).WithDetails(detail)
	return cmp.Or(err, s.Err())
}

// CheckCluster returns a gRPC error if id is not this deployment's cluster id. Such a request was
// meant for another deployment that once had this address. An id of zero is always accepted.
func (in *Instance) CheckCluster(id uint64) error {
	if id == 0 || id == in.clusterID {
		return nil
	}
	return grpcstatus.Errorf(codes.FailedPrecondition, "not leader of cluster %d: mismatch cluster id, this is %d", id, in.clusterID)
}

func (in *Instance) followPrimary(ctx context.Context) error {
	return election.Observe(ctx, in.etcd, in.primaryKey(), func(p election.Primary) {
		in.update(func() {
			in.view.lastPrimary = p
			in.primaryChanges.Add(1)
		})
	})
}

func (in *Instance) followInstances(ctx context.Context, updated func()) error {
	return in.registry.Watch(ctx, func(u registry.Update) {
		in.update(func() {
			for _, change := range u.Changes {
				// An entry has no name if it was deleted, or if something else wrote it.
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
	in.announce()
}

// announce notifies the Watch streams and gRPC health of a change. The caller holds in.mu.
func (in *Instance) announce() {
	close(in.changed)
	in.changed = make(chan struct{})
	in.reportHealth()
}

// nextChange returns a channel that is closed when the primary, the instances or the problem next
// change.
func (in *Instance) nextChange() <-chan struct{} {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.changed
}
