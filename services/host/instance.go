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

// An Instance is what the host offers its service. It is safe for concurrent use.
type Instance struct {
	spec          Spec
	cfg           Config
	etcd          *clientv3.Client
	registry      *registry.Registry
	log           *slog.Logger
	health        *health.Server
	name, address string
	clusterID     uint64

	primaryChanges atomic.Int64 // how many the watch has reported

	mu        sync.Mutex
	phase     phase
	view      view
	instances map[string]registry.Instance // by address
	term      *election.Term               // its own, while its work runs
	stall     stall
	changed   chan struct{} // closed and replaced when any of these changes
}

// Etcd returns the client. Use it to read; write through the term.
func (in *Instance) Etcd() *clientv3.Client { return in.etcd }

// Key returns the etcd key for one of the service's names.
func (in *Instance) Key(name string) string {
	return in.cfg.Etcd.Under(hostkeys.Key(in.spec.Name, name))
}

func (in *Instance) primaryKey() string { return in.cfg.Etcd.Under(hostkeys.Primary(in.spec.Name)) }

func (in *Instance) registryPrefix() string {
	return in.cfg.Etcd.Under(hostkeys.Instances(in.spec.Name))
}

// Logger returns the instance's logger.
func (in *Instance) Logger() *slog.Logger { return in.log }

// ClusterID is the same on all instances, survives their restarts and is never zero.
func (in *Instance) ClusterID() uint64 { return in.clusterID }

// Secure reports whether gRPC is served over TLS.
func (in *Instance) Secure() bool { return in.cfg.CertFile != "" }

// Primary returns the primary, or the zero value if the instance cannot vouch for
// one: between terms, and while etcd is full or out of reach. It returns the
// instance itself only during its own term.
func (in *Instance) Primary() election.Primary {
	primary, _ := in.assess()
	return primary
}

// Problem returns nil if all is well. Otherwise it says that etcd is full or out
// of reach, or why the instance cannot serve although it is the primary.
func (in *Instance) Problem() error {
	_, problem := in.assess()
	return problem
}

// currentTerm returns the instance's own term, or nil on a standby.
func (in *Instance) currentTerm() *election.Term {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.term
}

// assess returns the primary and the problem of one moment.
func (in *Instance) assess() (election.Primary, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	self, now := election.Primary{Name: in.name, Address: in.address}, time.Now()
	if in.term != nil && in.term.Check() == nil {
		self.Token = in.term.Token()
	}
	return in.view.primary(self, now), in.problem(now)
}

// problem prefers trouble with etcd, which would also explain a stall. in.mu is held.
func (in *Instance) problem(now time.Time) error {
	return cmp.Or(in.view.doubt(now), in.stall.reason())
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
	switch p, problem := in.assess(); {
	case p.Held() && p.Address != in.address:
		message, detail.Primary = fmt.Sprintf("not leader: the primary is %s at %s", p.Name, p.Address), primaryMessage(p)
	case problem != nil:
		detail.Problem = problemText(problem)
		message = fmt.Sprintf("not leader: %s says: %s", in.name, detail.GetProblem())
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
	return election.Observe(ctx, in.etcd, in.primaryKey(), func(p election.Primary) {
		in.update(func() {
			in.view.recorded = p
			in.primaryChanges.Add(1)
		})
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
	in.announce()
}

// announce tells watchers and gRPC health of a change. in.mu is held.
func (in *Instance) announce() {
	close(in.changed)
	in.changed = make(chan struct{})
	in.reportHealth()
}

// nextChange is closed when the primary, the instances or the problem next change.
func (in *Instance) nextChange() <-chan struct{} {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.changed
}
