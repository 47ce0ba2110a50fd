package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"text/tabwriter"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/kind"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/races"
	"github.com/tenure/tenure/e2e/traces"
)

// Races runs each race on local processes, prints a table of the outcomes, and fails if
// one is wrong.
func Races(ctx context.Context, programs lab.Programs, selected []races.Race) error {
	venue, err := races.Local(ctx, programs)
	if err != nil {
		return err
	}
	defer venue.Close()
	// Races mostly wait, so each starts while the two before it still run.
	err = series{where: "as local processes", ahead: 2, run: func(ctx context.Context, r races.Race) (races.Result, error) {
		return venue.Run(ctx, r), nil
	}}.show(ctx, selected)
	if os.Getenv(traces.EndpointVariable)+os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT") != "" {
		if err := venue.Forward(ctx); err != nil {
			slog.WarnContext(ctx, "the traces were not exported", "error", err)
		}
	}
	return err
}

// RacesOnKind is Races on the demo's cluster.
func RacesOnKind(ctx context.Context, c *kind.Cluster, selected []races.Race) error {
	if err := c.Connect(); err != nil {
		return fmt.Errorf(`%w; run "make demo-kind", or add --local`, err)
	}
	s := series{where: "as pods on kind", run: c.Race}
	if jaeger := jaegerDeployment(); c.Client.Get(ctx, client.ObjectKeyFromObject(jaeger), jaeger) == nil {
		access, err := c.Access(ctx)
		if err != nil {
			return err
		}
		s.tracePage = access.Jaeger + "/trace/"
	}
	return s.show(ctx, selected)
}

type series struct {
	where     string
	ahead     int
	run       func(context.Context, races.Race) (races.Result, error)
	tracePage string // goes before a trace's id
}

func (s series) show(ctx context.Context, selected []races.Race) error {
	p := newProgress()
	p.heading("Running each race the usual way, and through Tenure, " + s.where)
	var (
		results = make([]races.Result, len(selected))
		running = make([]sync.WaitGroup, len(selected))
		errs    = make([]error, len(selected))
		started int
	)
	for i, race := range selected {
		for ; started < min(i+1+s.ahead, len(selected)) && ctx.Err() == nil; started++ {
			n := started
			running[n].Go(func() { results[n], errs[n] = s.run(ctx, selected[n]) })
		}
		if ctx.Err() != nil {
			running[i].Wait()
			continue
		}
		errs[i] = p.step(race.Name, func() (string, error) {
			if running[i].Wait(); errs[i] != nil {
				return "", errs[i]
			}
			return race.Story, results[i].Err()
		})
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(append(errs, s.print(results))...)
}

func (s series) print(results []races.Result) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nRACE\tRUN\tOUTCOME\tOBSERVED\n")
	row := func(name, side string, o races.Outcome) {
		verdict, observed := "safe", o.Instead
		if o.Failure != "" {
			verdict, observed = "ERROR", []string{"no verdict"}
		} else if len(o.Damage) > 0 {
			verdict, observed = "DAMAGE", o.Damage
		}
		for _, line := range observed {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", name, side, verdict, line)
			name, side, verdict = "", "", ""
		}
	}
	for _, r := range results {
		if r.TraceID != "" {
			row(r.Name, "unguarded", r.Unguarded)
			row("", "guarded", r.Guarded)
			fmt.Fprintf(table, "\ttrace\t\t%s%s\n", s.tracePage, r.TraceID)
		}
	}
	return table.Flush()
}
