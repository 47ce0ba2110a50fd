package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"text/tabwriter"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/kind"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/races"
	"github.com/tenure/tenure/e2e/report"
	"github.com/tenure/tenure/e2e/traces"
)

// Output names the files that a run of races writes.
type Output struct {
	// Report is the HTML page. Without a name it is a new temporary file.
	Report string
	// Picture, unless empty, gets the first race's drawing.
	Picture string
}

// Races runs each race on local processes, prints a table of the outcomes, writes a report,
// and fails if an outcome is wrong.
func Races(ctx context.Context, programs lab.Programs, selected []races.Race, out Output) error {
	p := newProgress()
	p.heading("Killing a timestamp primary under load")
	var rate report.Rate
	if err := p.step("failover", func() (string, error) { return measureFailover(ctx, programs, &rate) }); err != nil {
		return err
	}
	return localRaces(ctx, programs, selected, out, rate)
}

func localRaces(ctx context.Context, programs lab.Programs, selected []races.Race, out Output, rate report.Rate) error {
	venue, err := races.Local(ctx, programs)
	if err != nil {
		return err
	}
	defer venue.Close()
	// Races mostly wait, so each starts while the two before it still run.
	err = series{where: "as local processes", ahead: 2, out: out, rate: rate, run: func(ctx context.Context, r races.Race) (races.Result, error) {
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
func RacesOnKind(ctx context.Context, c *kind.Cluster, selected []races.Race, out Output) error {
	if err := c.Connect(); err != nil {
		return fmt.Errorf(`%w; run "make demo-kind", or add --local`, err)
	}
	s := series{where: "as pods on kind", out: out, run: c.Race}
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
	out       Output
	rate      report.Rate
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
	results = slices.DeleteFunc(results, func(r races.Result) bool { return r.TraceID == "" })
	return errors.Join(append(errs, s.print(results), s.write(results))...)
}

func (s series) write(results []races.Result) error {
	create := func() (*os.File, error) { return os.CreateTemp("", "tenure-report-*.html") }
	if s.out.Report != "" {
		create = func() (*os.File, error) { return os.Create(s.out.Report) }
	}
	page, err := create()
	if err == nil {
		err = errors.Join(report.Write(page, results, s.rate), page.Close())
	}
	if err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	fmt.Printf("\nTo see who held what and when, open %s\n", page.Name())
	if s.out.Picture == "" || len(results) == 0 {
		return nil
	}
	picture, err := os.Create(s.out.Picture)
	if err != nil {
		return fmt.Errorf("--picture: %w", err)
	}
	return errors.Join(report.WritePicture(picture, results[0]), picture.Close())
}

func (s series) print(results []races.Result) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nRACE\tRUN\tOUTCOME\tOBSERVED\n")
	row := func(name, side string, o races.Outcome) {
		verdict := o.Verdict()
		observed := map[string][]string{"safe": o.Instead, "DAMAGE": o.Damage, "ERROR": {"no verdict"}}[verdict]
		for _, line := range observed {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", name, side, verdict, line)
			name, side, verdict = "", "", ""
		}
	}
	for _, r := range results {
		row(r.Name, "unguarded", r.Unguarded)
		row("", "guarded", r.Guarded)
		fmt.Fprintf(table, "\ttrace\t\t%s%s\n", s.tracePage, r.TraceID)
	}
	return table.Flush()
}
