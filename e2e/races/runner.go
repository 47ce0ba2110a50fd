package races

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/traces"
)

var tracer = otel.Tracer("github.com/tenure/tenure/e2e/races")

// A Runner runs races in one environment and collects their traces. It sets the global tracer
// provider, so a process can have only one.
type Runner struct {
	*traces.Collector
	env harness.Env
}

// NewRunner returns a runner, which the caller closes.
func NewRunner(ctx context.Context, env harness.Env) (*Runner, error) {
	ip, _ := env.IPs()
	collector, err := traces.Listen(ctx, ip+":0")
	if err != nil {
		return nil, err
	}
	if err := collector.CollectOwn(ctx, "tenure-demo"); err != nil {
		collector.Close()
		return nil, err
	}
	return &Runner{collector, env}, nil
}

// Run runs a race unguarded and guarded at the same time, in two testbeds, as one trace.
func (rn *Runner) Run(ctx context.Context, race Race) Result {
	ctx, span := tracer.Start(ctx, "race", trace.WithAttributes(attribute.String("race", race.Name)))
	result := Result{Name: race.Name, TraceID: span.SpanContext().TraceID().String(), Repeat: "make races RACE=" + race.Name}
	var (
		sides  sync.WaitGroup
		checks []traceCheck
	)
	sides.Go(func() { result.Unguarded, _ = rn.runSide(ctx, race, "unguarded") })
	sides.Go(func() { result.Guarded, checks = rn.runSide(ctx, race, "guarded") })
	sides.Wait()
	span.End()

	result.Spans = rn.Spans().Trace(result.TraceID)
	var errs []error
	if len(checks) == 0 {
		errs = append(errs, errors.New("the script expects nothing of its trace"))
	}
	for _, check := range checks {
		errs = append(errs, check(result.Spans))
	}
	result.Guarded.fail(errors.Join(errs...))
	return result
}

func (rn *Runner) runSide(ctx context.Context, race Race, side string) (outcome Outcome, checks []traceCheck) {
	ctx, span := tracer.Start(ctx, side)
	defer span.End()
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()

	outcome.fail(harness.RunTestbed(ctx, rn.env, func(b *harness.Testbed) {
		// Try keeps the logs out of the error. The outcome has them in a field of their own.
		outcome.fail(harness.Try(func() {
			r := run{Testbed: b, guarded: side == "guarded", traces: rn.Collector, service: "tso"}
			if race.Kubernetes {
				b.Env.StartKubernetes(b)
			} else {
				r.etcd = b.Env.StartEtcd(b, max(race.members, 1))
			}
			b.Trace(rn.URL)
			r.startDrawing()
			outcome, checks = runScripts(race, r)
			span.AddEvent("end")
			if outcome.Failure == "" {
				b.StopTraced()
			}
		}))
		outcome.Logs = b.Logs()
	}))
	return outcome, checks
}

// runScripts runs the race's one script, or its two at the same time.
func runScripts(race Race, r run) (all Outcome, checks []traceCheck) {
	if race.scheduling == nil {
		r.execute(race.script)
		return r.outcome, r.checks
	}
	onScheduling := r
	onScheduling.service = "scheduling"
	var running sync.WaitGroup
	running.Go(func() { r.execute(race.script) })
	running.Go(func() { onScheduling.execute(race.scheduling) })
	running.Wait()

	for _, r := range []run{r, onScheduling} {
		// Each script must show damage in the unguarded run. Otherwise damage to one service would
		// hide that the other service's race was not exercised.
		if !r.guarded && len(r.outcome.Damage) == 0 {
			r.outcome.fail(errNotExercised)
		}
		if r.outcome.Failure != "" {
			all.fail(fmt.Errorf("%s: %s", r.service, r.outcome.Failure))
		}
		for _, line := range r.outcome.Damage {
			all.Damage = append(all.Damage, r.service+": "+line)
		}
		for _, line := range r.outcome.Instead {
			all.Instead = append(all.Instead, r.service+": "+line)
		}
		checks = append(checks, r.checks...)
	}
	return all, checks
}
