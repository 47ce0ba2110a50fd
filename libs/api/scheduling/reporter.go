package scheduling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenure/tenure/libs/api/internal/primary"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// Store is the interface that a storage server implements for its [Reporter]. Obey is called
// concurrently with the other methods. The store must not modify a message after returning it. A
// store should also implement [ReplicaCounter].
type Store interface {
	// Describe returns the store's description. Only its capacity and labels may change.
	Describe() *pb.Store
	// Leading returns the ids of the regions that the store leads.
	Leading() []uint64
	// Region returns a region as it is now, or nil unless the store leads it.
	Region(id uint64) *pb.Region
	// Obey applies a command if the store leads the region and the region's epoch equals the
	// command's. It should refuse a command that would leave no quorum among the peers that it can
	// reach, because its information is newer than the service's. It must not wait for a learner to
	// catch up. An error is only logged; the service sends the command again.
	Obey(ctx context.Context, token int64, command *pb.Command) error
}

// A ReplicaCounter is a [Store] that can confirm that it is empty. A drain removes such a store
// automatically. Any other store stays draining until [Client.RemoveGone] is called.
type ReplicaCounter interface {
	// Replicas returns how many replicas the store holds now: leaders, followers and learners, with
	// or without a quorum. Zero lets a drain remove the store permanently, so return an error if
	// the number is not known, for example while data is loading. The reporter sends nothing until
	// Replicas returns.
	Replicas(ctx context.Context) (int, error)
}

// ReporterConfig describes a [Reporter]. The zero value is ready to use.
type ReporterConfig struct {
	// Token is the newest token that the store had seen before it restarted.
	Token int64
	// Refresh is how often every region is reported, changed or not, which keeps
	// sizes current. The default is a minute.
	Refresh time.Duration
	// Logger gets refused reports, refused commands and lost streams. The default
	// is [slog.Default].
	Logger *slog.Logger
}

// A Reporter reports one store's regions to the primary, and passes the primary's commands to the
// store.
type Reporter struct {
	tracker     *primary.Tracker
	store       Store
	refresh     time.Duration
	log         *slog.Logger
	incarnation uint64
	running     atomic.Bool
	newest      atomic.Int64 // the newest token seen

	// Only the ids of changed regions are queued. Each region is read just before it is sent, so a
	// slow service causes no backlog of stale reports.
	mu      sync.Mutex
	changed map[uint64]struct{}
	wake    chan struct{}
}

// NewReporter returns a reporter for store. It does nothing until it is run.
func (c *Client) NewReporter(store Store, cfg ReporterConfig) *Reporter {
	r := &Reporter{
		tracker: c.tracker, store: store, refresh: cmp.Or(max(cfg.Refresh, 0), time.Minute), log: cmp.Or(cfg.Logger, slog.Default()),
		incarnation: rand.Uint64() | 1, //nolint:gosec // It is not a secret.
		changed:     map[uint64]struct{}{}, wake: make(chan struct{}, 1),
	}
	r.newest.Store(cfg.Token)
	return r
}

// Token returns the newest token that the reporter has seen.
func (r *Reporter) Token() int64 { return r.newest.Load() }

// Changed queues regions to be reported soon. Call it when the store becomes a region's leader,
// when a region's range or peers change, and when a peer starts or stops lagging. It never blocks.
func (r *Reporter) Changed(regionIDs ...uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range regionIDs {
		r.changed[id] = struct{}{}
	}
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *Reporter) takeChanged() []uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	ids := slices.Collect(maps.Keys(r.changed))
	r.changed = map[uint64]struct{}{}
	return ids
}

// Run reports to the primary, across failovers, until ctx ends, and then returns nil. It returns an
// error if the service refuses the store permanently. The error has one of the status codes that
// [pb.SchedulingServiceClient] lists under Heartbeat.
func (r *Reporter) Run(ctx context.Context) error {
	if !r.running.CompareAndSwap(false, true) {
		return errors.New("scheduling: the reporter is running already")
	}
	defer r.running.Store(false)
	id := r.store.Describe().GetId()
	err := r.store.Describe().Validate()
	if err == nil {
		var logged string
		err = r.tracker.Call(ctx, func(ctx context.Context, target primary.Target) error {
			admitted, err := r.runStream(ctx, target)
			if ctx.Err() == nil && primary.Retryable(err) && (admitted || err.Error() != logged) {
				logged = err.Error()
				r.log.InfoContext(ctx, "no stream to the primary; trying again", "store", id, "address", target.Address, "error", err)
			}
			return err
		})
	}
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("scheduling: store %d: %w", id, err)
}
