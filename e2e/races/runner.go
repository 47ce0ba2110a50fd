package races

import (
	"context"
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
	var sides sync.WaitGroup
	sides.Go(func() { result.Unguarded = rn.runSide(ctx, race, "unguarded") })
	sides.Go(func() { result.Guarded = rn.runSide(ctx, race, "guarded") })
	sides.Wait()
	span.End()

	result.Spans = rn.Spans().Trace(result.TraceID)
	result.Guarded.fail(checkTrace(result.Spans, result.Guarded.checks))
	return result
}

func (rn *Runner) runSide(ctx context.Context, race Race, side string) (outcome Outcome) {
	ctx, span := tracer.Start(ctx, side)
	defer span.End()
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()

	outcome.fail(harness.RunTestbed(ctx, rn.env, func(b *harness.Testbed) {
		// Try keeps the logs out of the error. The outcome has them in a field of their own.
		outcome.fail(harness.Try(func() {
			r := run{Testbed: b, guarded: side == "guarded", traces: rn.Collector}
			if race.Kubernetes {
				b.Env.StartKubernetes(b)
			} else {
				r.etcd = b.Env.StartEtcd(b, max(race.etcdMembers, 1))
			}
			b.Trace(rn.URL)
			r.beginTimeline()
			outcome = runScripts(race, r)
			span.AddEvent("end")
			if outcome.Failure == "" {
				b.StopTraced()
			}
		}))
		outcome.Logs = b.Logs()
	}))
	return outcome
}

// runScripts runs the race's one script, or its two at the same time. Each gets a copy of base.
func runScripts(race Race, base run) (both Outcome) {
	execute := func(service string, script func(*run)) Outcome {
		r := base
		r.service = service
		r.outcome.fail(harness.Try(func() { script(&r) }))
		return r.outcome
	}
	if race.schedulingScript == nil {
		return execute("tso", race.script)
	}
	scheduling := make(chan Outcome)
	go func() { scheduling <- execute("scheduling", race.schedulingScript) }()

	merge := func(service string, o Outcome) {
		// Each script must show damage in the unguarded run. Otherwise damage to one service would
		// hide that the other service's race was not exercised.
		if !base.guarded {
			o.Failure = o.unguardedProblem()
		}
		if o.Failure != "" {
			both.fail(fmt.Errorf("%s: %s", service, o.Failure))
		}
		for _, line := range o.Damage {
			both.Damage = append(both.Damage, service+": "+line)
		}
		for _, line := range o.SafeBehaviour {
			both.SafeBehaviour = append(both.SafeBehaviour, service+": "+line)
		}
		both.checks = append(both.checks, o.checks...)
	}
	merge("tso", execute("tso", race.script))
	merge("scheduling", <-scheduling)
	return both
}
