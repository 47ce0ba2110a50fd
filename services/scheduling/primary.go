package scheduling

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/services/host"
	"github.com/tenure/tenure/services/scheduling/placement"
)

// roundInterval is how often a scheduling round runs.
const roundInterval = 100 * time.Millisecond

// A primary holds all of the service's in-memory state for one term.
type primary struct {
	in   *host.Instance
	term *election.Term
	// ctx ends with the term, or when a write has failed.
	ctx  context.Context
	stop context.CancelCauseFunc

	// writing is a lock that is held while a change is proposed, stored and applied. It is taken
	// before mu. mu is never held while waiting for etcd.
	writing chan struct{}
	storage *storage

	mu       sync.Mutex
	cluster  *placement.Cluster
	sessions map[uint64]*session   // by store
	spans    map[uint64]trace.Span // by move
	refusals map[uint64]refusalLog // by store
	// admitting is the id of the store whose admission is being written to etcd, or zero.
	admitting uint64
}

func newPrimary(ctx context.Context, in *host.Instance, term *election.Term) (*primary, error) {
	p := &primary{
		in: in, term: term, writing: make(chan struct{}, 1), storage: newStorage(in, term.Txn),
		sessions: map[uint64]*session{}, spans: map[uint64]trace.Span{}, refusals: map[uint64]refusalLog{},
	}
	if err := in.Essential(ctx, "load the state", func() error {
		settings, records, err := p.storage.load(ctx)
		if err == nil {
			p.cluster = placement.New(settings, records, time.Now())
		}
		return err
	}); err != nil {
		return nil, err
	}
	p.ctx, p.stop = context.WithCancelCause(ctx)
	return p, nil
}

// run runs scheduling rounds until the term ends.
func (p *primary) run() error {
	defer p.endMoveSpans()
	defer p.registerGauges()()
	// Wait for a write in progress before the term is released.
	defer func() {
		p.writing <- struct{}{}
		p.stop(nil)
		<-p.writing
	}()

	var saver sync.WaitGroup
	defer saver.Wait()
	saver.Go(func() { p.every(roundInterval, p.saveDue) })

	heldBack := "the term has just begun"
	p.every(roundInterval, func() {
		_ = p.withCluster(func(now time.Time) error { // It fails only when the term is over.
			p.cluster.Decide(now)
			if reason := p.cluster.HeldBack(now); (reason == "") != (heldBack == "") {
				heldBack = reason
				p.in.Logger().InfoContext(p.ctx, "scheduling", "active", reason == "", "regions", p.cluster.RegionCount())
			}
			return nil
		})
	})
	if failed := (writeError{}); errors.As(context.Cause(p.ctx), &failed) {
		return failed.error
	}
	return nil
}

func (p *primary) every(interval time.Duration, f func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			f()
		case <-p.ctx.Done():
			return
		}
	}
}

// withCluster is the only way to access p.cluster. It runs f under the lock, dispatches the events
// that f caused, and returns f's error as a gRPC status.
func (p *primary) withCluster(f func(now time.Time) error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return p.in.NotLeader()
	}
	err := f(time.Now())
	for _, event := range p.cluster.Events() {
		p.dispatch(event)
	}
	// Check the term after f, not before. If the term is still valid now, no successor had begun
	// when f read the cluster, so its result was not stale.
	if p.term.Check() != nil {
		return p.in.NotLeader()
	}
	return asStatus(err)
}

func (p *primary) dispatch(e placement.Event) {
	switch outcome := e.Move.GetOutcome(); {
	case e.Request != nil:
		p.requestInventory(e.Request)
	case e.Verdict != nil:
		p.in.Logger().WarnContext(p.ctx, "disputed reports checked", "taken", e.Verdict.Taken, "withdrawn", e.Verdict.Withdrawn, "still_held", e.Verdict.Held)
	case e.Command != nil:
		resp := p.response()
		resp.Command, e.Command.TraceContext = e.Command, p.traceContext(e.Move)
		leader := p.sessions[e.Leader]
		p.traceCommand(e, leader != nil && leader.tryEnqueue(resp))
	case outcome == pb.Outcome_OUTCOME_UNSPECIFIED:
		p.traceStart(e.Move)
	default:
		p.traceEnd(e.Move, outcome.Word())
	}
}

func asStatus(err error) error {
	if _, ok := status.FromError(err); ok {
		return err
	}
	code := codes.InvalidArgument
	switch {
	case errors.Is(err, placement.ErrHeld):
		code = codes.AlreadyExists
	case errors.Is(err, placement.ErrRemoved):
		code = codes.PermissionDenied
	case errors.Is(err, placement.ErrUnknown):
		code = codes.NotFound
	case errors.Is(err, placement.ErrFull):
		code = codes.ResourceExhausted
	}
	return status.Error(code, err.Error())
}

type writeError struct{ error }

// change stores the value that propose returns in etcd, and then applies it in memory. It ignores
// the caller's context: if a write were abandoned, memory and etcd could differ for the rest of the
// term.
func change[T placement.Settings | placement.Record](
	p *primary, propose func(time.Time) (T, error), save func(context.Context, T) error, apply func(T, time.Time),
) error {
	select {
	case p.writing <- struct{}{}:
		defer func() { <-p.writing }()
	case <-p.in.Stalled():
		return p.in.NotLeader() // The error says why the write in progress is stuck.
	}
	var value T
	if err := p.withCluster(func(now time.Time) (err error) {
		value, err = propose(now)
		return err
	}); err != nil {
		return err
	}
	err := save(p.ctx, value)
	if err != nil {
		p.stop(writeError{err})
	} else if err = p.withCluster(func(now time.Time) error { apply(value, now); return nil }); err == nil {
		return nil
	}
	return errOutcomeUnknown
}

// errOutcomeUnknown is returned instead of NotLeader, which promises that the call had no effect.
var errOutcomeUnknown = status.Error(codes.Unavailable, "the term ended during the write, which may have been stored")

var errNothingDue = status.Error(codes.NotFound, "no store record needs to be saved")

// saveDue stores the records that time or reports have changed: stores that went down or came back,
// and drained stores, which it removes.
func (p *primary) saveDue() {
	due := func(now time.Time) (placement.Record, error) {
		if record, ok := p.cluster.NextRecordToSave(now); ok {
			return record, nil
		}
		return placement.Record{}, errNothingDue
	}
	for err := error(nil); err == nil; {
		err = change(p, due, p.storage.saveRecord, func(record placement.Record, now time.Time) {
			p.applyRecord(record, now)
			if record.Phase == placement.Removed {
				p.in.Logger().InfoContext(p.ctx, "store removed", "store", record.ID, "reason", "it confirmed that it is empty")
			} else {
				p.in.Logger().InfoContext(p.ctx, "store changed", "store", record.ID, "state", p.cluster.Store(record.ID, now).GetState().Word())
			}
		})
	}
}

// applyRecord applies a stored record. If the record removes a store, it ends that store's stream.
// The caller holds p.mu.
func (p *primary) applyRecord(record placement.Record, now time.Time) {
	p.cluster.Apply(record, now)
	if s := p.sessions[record.ID]; s != nil && record.Phase == placement.Removed {
		_, refusal := p.cluster.Admit(s.store, now)
		s.end(asStatus(refusal))
	}
}
