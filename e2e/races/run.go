package races

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

var tracer = otel.Tracer("github.com/tenure/tenure/e2e/races")

// Run runs both sides at once, each in a lab of its own, as one trace.
func (v *Venue) Run(ctx context.Context, r Race) Result {
	ctx, span := tracer.Start(ctx, "race", trace.WithAttributes(attribute.String("race", r.Name)))
	result := Result{Name: r.Name, TraceID: span.SpanContext().TraceID().String(), Repeat: "make races RACE=" + r.Name}
	var (
		sides    sync.WaitGroup
		expected []expectation
	)
	sides.Go(func() { result.Unguarded, _ = v.runSide(ctx, r, "unguarded") })
	sides.Go(func() { result.Guarded, expected = v.runSide(ctx, r, "guarded") })
	sides.Wait()
	span.End()

	result.Spans = v.Spans().Trace(result.TraceID)
	if len(expected) == 0 {
		result.Guarded.fail(errors.New("the script expects nothing of its trace"))
	}
	result.Guarded.fail(check(expected, result.Spans))
	return result
}

func (v *Venue) runSide(ctx context.Context, r Race, side string) (outcome Outcome, expected []expectation) {
	ctx, span := tracer.Start(ctx, side)
	defer span.End()
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()

	first := &stage{ctx: ctx, guarded: side == "guarded", pods: v.pods, traces: v.Collector, service: "tso"}
	perform(func() {
		if r.Kubernetes {
			v.onKube(first)
		} else {
			v.onEtcd(first, r.members)
		}
	})
	if first.lab == nil {
		return first.outcome, nil
	}
	l, second := first.lab, *first
	second.service = "scheduling"
	l.Trace(ctx, v.URL)
	first.begin()
	switch {
	case first.outcome.Failure != "":
		outcome = first.outcome
	case r.scheduling == nil:
		perform(func() { r.script(first) })
		outcome = first.outcome
	default:
		perform(func() { r.script(first) }, func() { r.scheduling(&second) })
		outcome = combine(first, &second)
	}
	span.AddEvent("end")
	if outcome.Failure == "" {
		outcome.fail(l.StopTraced(ctx))
	}
	outcome.Logs = l.Logs()
	outcome.fail(l.Close())
	return outcome, slices.Concat(first.expected, second.expected)
}

// perform gives each script a goroutine, which a failed step ends.
func perform(scripts ...func()) {
	var running sync.WaitGroup
	for _, script := range scripts {
		running.Go(script)
	}
	running.Wait()
}

// combine names the service in each line. Damage to one must not hide that the other
// was not exercised.
func combine(stages ...*stage) (all Outcome) {
	for _, s := range stages {
		o := s.outcome
		if !s.guarded && len(o.Damage) == 0 {
			o.fail(errNotExercised)
		}
		if o.Failure != "" {
			all.fail(fmt.Errorf("%s: %s", s.service, o.Failure))
		}
		for _, line := range o.Damage {
			all.Damage = append(all.Damage, s.service+": "+line)
		}
		for _, line := range o.Instead {
			all.Instead = append(all.Instead, s.service+": "+line)
		}
	}
	return all
}
