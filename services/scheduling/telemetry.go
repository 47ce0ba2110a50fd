package scheduling

import (
	"context"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/services/scheduling/placement"
)

const scope = "github.com/tenure/tenure/services/scheduling"

var (
	tracer = otel.Tracer(scope)
	meter  = otel.Meter(scope)

	// The hot path does only atomic adds. The counters are read when metrics are scraped.
	reportsTaken, reportsStale, reportsDisputed, reportsRefused atomic.Int64

	_, _ = meter.Int64ObservableCounter("tenure.scheduling.reports",
		metric.WithDescription("Reports of regions, by outcome."),
		metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
			o.Observe(reportsTaken.Load(), labelled("outcome", "taken"))
			o.Observe(reportsStale.Load(), labelled("outcome", "stale"))
			o.Observe(reportsDisputed.Load(), labelled("outcome", "disputed"))
			o.Observe(reportsRefused.Load(), labelled("outcome", "refused"))
			return nil
		}))
	movesEnded, _   = meter.Int64Counter("tenure.scheduling.moves", metric.WithDescription("Moves that ended, by reason and outcome."))
	commands, _     = meter.Int64Counter("tenure.scheduling.commands", metric.WithDescription("Commands, by outcome."))
	regionGauge, _  = meter.Int64ObservableGauge("tenure.scheduling.regions", metric.WithDescription("Regions known to the primary."))
	disputeGauge, _ = meter.Int64ObservableGauge("tenure.scheduling.disputes", metric.WithDescription("Reports that are held back."))
	storeGauge, _   = meter.Int64ObservableGauge("tenure.scheduling.stores", metric.WithDescription("Stores, by state."))
	replicaGauge, _ = meter.Int64ObservableGauge("tenure.scheduling.replicas", metric.WithDescription("Replicas, by their store's state."))
)

func labelled(name, value string) metric.MeasurementOption {
	return metric.WithAttributes(attribute.String(name, value))
}

func countReports(all, stale, disputed, refused int) {
	reportsTaken.Add(int64(all - stale - disputed - refused))
	reportsStale.Add(int64(stale))
	reportsDisputed.Add(int64(disputed))
	reportsRefused.Add(int64(refused))
}

// A refusalLog sums up the reports of one store that were refused or held back.
type refusalLog struct {
	count  uint64
	last   *pb.Refusal
	logged time.Time
}

// noteRefusal counts a refusal, and logs at most one per second for each store. The caller holds
// p.mu.
func (p *primary) noteRefusal(store uint64, refusal *pb.Refusal, now time.Time) {
	log := p.refusals[store]
	log.count, log.last = log.count+1, refusal
	if now.Sub(log.logged) >= time.Second {
		log.logged = now
		p.in.Logger().WarnContext(p.ctx, "report not taken", "store", store, "region", refusal.GetRegionId(), "reason", refusal.GetReason(), "total", log.count)
	}
	p.refusals[store] = log
}

// registerGauges registers the callback for the gauges, until stop is called.
func (p *primary) registerGauges() (stop func()) {
	registration, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		_ = p.withCluster(func(now time.Time) error { // A former primary reports no values.
			var stores, replicas [pb.StoreState_STORE_STATE_REMOVED + 1]int64
			for s := range p.cluster.Stores(0, now) {
				stores[s.GetState()]++
				replicas[s.GetState()] += int64(s.GetReplicas())
			}
			for state := pb.StoreState_STORE_STATE_UP; int(state) < len(stores); state++ {
				o.ObserveInt64(storeGauge, stores[state], labelled("state", state.Word()))
				o.ObserveInt64(replicaGauge, replicas[state], labelled("state", state.Word()))
			}
			o.ObserveInt64(regionGauge, int64(p.cluster.RegionCount()))
			o.ObserveInt64(disputeGauge, int64(len(p.cluster.Disputes())))
			return nil
		})
		return nil
	}, regionGauge, disputeGauge, storeGauge, replicaGauge)
	if err != nil {
		otel.Handle(err)
		return func() {}
	}
	return func() { _ = registration.Unregister() }
}

// traceStart begins a move's trace. The caller holds p.mu, as for the other trace methods.
func (p *primary) traceStart(m *pb.Move) {
	_, p.spans[m.GetId()] = tracer.Start(p.ctx, "scheduling.move", trace.WithNewRoot(), trace.WithLinks(trace.LinkFromContext(p.ctx)),
		trace.WithAttributes(
			attribute.Int64("region", int64(m.GetRegionId())), attribute.String("reason", m.GetReason().Word()),
			attribute.Int64("from", int64(m.GetFromStoreId())), attribute.Int64("to", int64(m.GetToStoreId())),
			attribute.Int64("token", int64(p.term.Token())),
		))
}

// traceContext returns the propagation headers with which a store can continue a move's trace.
func (p *primary) traceContext(m *pb.Move) map[string]string {
	carrier := propagation.MapCarrier{}
	otel.GetTextMapPropagator().Inject(trace.ContextWithSpan(p.ctx, p.spans[m.GetId()]), carrier)
	return carrier
}

func (p *primary) traceCommand(e placement.Event, queued bool) {
	outcome := "dropped"
	if queued {
		outcome = "queued"
	}
	commands.Add(p.ctx, 1, labelled("outcome", outcome))
	p.spans[e.Move.GetId()].AddEvent("command."+outcome, trace.WithAttributes(attribute.String("step", e.Command.GetStep().Word()),
		attribute.Int64("store", int64(e.Command.GetStoreId())), attribute.Int64("leader", int64(e.Leader))))
}

func (p *primary) traceEnd(m *pb.Move, outcome string) {
	span := p.spans[m.GetId()]
	delete(p.spans, m.GetId())
	span.SetAttributes(attribute.String("outcome", outcome))
	if m.GetOutcome() != pb.Outcome_OUTCOME_DONE {
		span.SetStatus(codes.Error, outcome)
		p.in.Logger().InfoContext(trace.ContextWithSpan(p.ctx, span), "move ended without finishing",
			"region", m.GetRegionId(), "reason", m.GetReason().Word(), "step", m.GetStep().Word(), "outcome", outcome)
	}
	span.End()
	movesEnded.Add(p.ctx, 1, metric.WithAttributes(attribute.String("reason", m.GetReason().Word()), attribute.String("outcome", outcome)))
}

// endMoveSpans ends the spans of the moves that are still in progress when the term ends.
func (p *primary) endMoveSpans() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range p.cluster.Moves(time.Now()) {
		if m.GetOutcome() == pb.Outcome_OUTCOME_UNSPECIFIED {
			p.traceEnd(m, "term_ended")
		}
	}
}
