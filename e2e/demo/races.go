package demo

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"text/tabwriter"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/demo/report"
	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/kind"
	"github.com/tenure/tenure/e2e/harness/traces"
	"github.com/tenure/tenure/e2e/races"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

// Output names the files that a run of races writes.
type Output struct {
	// Report is the HTML page. If it is empty, the page goes to a new temporary file.
	Report string
	// Picture, unless empty, is an SVG file for the first race's drawing.
	Picture string
}

// Races runs each race on local processes, prints a table of the outcomes, writes a report,
// and fails if an outcome is wrong.
func Races(s *harness.Scope, programs harness.Local, selected []races.Race, out Output) {
	// The report opens with a plot of a failover.
	var rate report.Rate
	heading("Killing a timestamp primary under load")
	s.Must(harness.RunTestbed(s.Ctx, programs, func(b *harness.Testbed) {
		defer b.Limit(time.Minute)()
		step("failover", func() string {
			b.StartEmbeddedEtcd(claimtest.Config{})
			service := b.StartService("tso", 2)
			callers := plotLoad(b.Scope, service, 4, &rate)
			measure(b.Ctx, callers)
			rate.MarkFault(harness.Kill.Name)
			service.FailOver(harness.Kill, func() { measure(b.Ctx, callers) })
			return checkAnswers(b.Scope, callers)
		})
	}))
	localRaces(s, programs, selected, out, rate)
}

func localRaces(s *harness.Scope, programs harness.Local, selected []races.Race, out Output, rate report.Rate) {
	runner, err := races.NewRunner(s.Ctx, programs)
	s.Must(err)
	defer runner.Close()
	// Races mostly wait, so each starts while the two before it still run.
	err = series{Scope: s, where: "as local processes", ahead: 2, out: out, rate: rate, run: func(r races.Race) (races.Result, error) {
		return runner.Run(s.Ctx, r), nil
	}}.show(selected)
	if os.Getenv(traces.EndpointVariable)+os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT") != "" {
		if err := runner.Forward(s.Ctx); err != nil {
			slog.WarnContext(s.Ctx, "the traces were not exported", "error", err)
		}
	}
	s.Must(err)
}

// RacesOnKind is Races on the demo's cluster.
func RacesOnKind(s *harness.Scope, c *kind.Cluster, selected []races.Race, out Output) {
	err := c.Connect()
	s.Require(err == nil, `%w; run "make demo-kind", or add --local`, err)
	onKind := series{Scope: s, where: "as pods on kind", out: out, run: func(r races.Race) (races.Result, error) {
		return races.RunOnKind(s.Ctx, c, r)
	}}
	if jaeger := jaegerDeployment(); c.Client.Get(s.Ctx, client.ObjectKeyFromObject(jaeger), jaeger) == nil {
		access, err := c.Access(s.Ctx)
		s.Must(err)
		onKind.tracePage = access.Jaeger + "/trace/"
	}
	s.Must(onKind.show(selected))
}

// A series runs several races, and presents their results.
type series struct {
	*harness.Scope
	where     string
	ahead     int // how many later races run while one is awaited
	run       func(races.Race) (races.Result, error)
	tracePage string // the URL that a trace's id is appended to, or ""
	out       Output
	rate      report.Rate
}

// show goes on after a race has failed, and returns the errors of all races.
func (s series) show(selected []races.Race) error {
	heading("Running each race the usual way, and through Tenure, " + s.where)
	var (
		results = make([]races.Result, len(selected))
		running = make([]sync.WaitGroup, len(selected))
		errs    = make([]error, len(selected))
		started int
	)
	for i, race := range selected {
		for ; started < min(i+1+s.ahead, len(selected)) && s.Ctx.Err() == nil; started++ {
			n := started
			running[n].Go(func() { results[n], errs[n] = s.run(selected[n]) })
		}
		if s.Ctx.Err() != nil {
			running[i].Wait()
			continue
		}
		errs[i] = harness.Try(func() {
			step(race.Name, func() string {
				running[i].Wait()
				s.Must(errs[i])
				s.Must(results[i].Err())
				return race.Story
			})
		})
	}
	if s.Ctx.Err() != nil {
		return s.Ctx.Err()
	}
	results = slices.DeleteFunc(results, func(r races.Result) bool { return r.TraceID == "" })
	return errors.Join(append(errs, s.printTable(results), s.writeFiles(results))...)
}

func (s series) writeFiles(results []races.Result) error {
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

func (s series) printTable(results []races.Result) error {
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
