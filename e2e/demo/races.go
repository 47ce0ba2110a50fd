package demo

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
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

// Races runs each race on local processes, prints a table of the outcomes, writes a report,
// and fails if an outcome is wrong.
func Races(s *harness.Scope, programs harness.Local, selected []races.Race, reportFile string) {
	// The report opens with a plot of a failover.
	var rate report.Rate
	s.Must(harness.RunTestbed(s.Ctx, programs, func(b *harness.Testbed) {
		defer b.Limit(time.Minute)()
		b.StartEmbeddedEtcd(claimtest.Config{})
		platform{Testbed: b, tso: b.StartService("tso", 2)}.breakTimestamps(&rate, harness.Kill)
	}))
	localRaces(s, programs, selected, reportFile, rate)
}

func localRaces(s *harness.Scope, programs harness.Local, selected []races.Race, reportFile string, rate report.Rate) {
	runner, err := races.NewRunner(s.Ctx, programs)
	s.Must(err)
	s.Defer(runner.Close)
	// Races mostly wait, so each starts while the two before it still run.
	results, err := runEach(s, "as local processes", selected, 2, func(r races.Race) (races.Result, error) {
		return runner.Run(s.Ctx, r), nil
	})
	if os.Getenv(traces.EndpointVariable)+os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT") != "" {
		if err := runner.Forward(s.Ctx); err != nil {
			slog.WarnContext(s.Ctx, "the traces were not exported", "error", err)
		}
	}
	s.Must(errors.Join(err, printTable(results, ""), writeReport(reportFile, results, rate)))
}

// RacesOnKind is Races on the demo's cluster.
func RacesOnKind(s *harness.Scope, c *kind.Cluster, selected []races.Race, reportFile string) {
	err := c.Connect()
	s.Require(err == nil, `%w; run "make demo-kind", or add --local`, err)
	var tracePage string
	if jaeger := jaegerDeployment(); c.Client.Get(s.Ctx, client.ObjectKeyFromObject(jaeger), jaeger) == nil {
		access, err := c.Access(s.Ctx)
		s.Must(err)
		tracePage = access.Jaeger + "/trace/"
	}
	results, err := runEach(s, "as pods on kind", selected, 0, func(r races.Race) (races.Result, error) {
		return races.RunOnKind(s.Ctx, c, r)
	})
	s.Must(errors.Join(err, printTable(results, tracePage), writeReport(reportFile, results, report.Rate{})))
}

// runEach runs the races in order and prints a line for each. startEarly is how many of the following
// races it starts early, while it waits for the current one. It goes on after a race has failed,
// and returns the errors of all.
func runEach(s *harness.Scope, where string, selected []races.Race, startEarly int,
	run func(races.Race) (races.Result, error),
) (results []races.Result, err error) {
	heading("Running each race the usual way, and through Tenure, " + where)
	var runOnce []func() (races.Result, error)
	for _, race := range selected {
		runOnce = append(runOnce, sync.OnceValues(func() (races.Result, error) { return run(race) }))
	}
	for i, race := range selected {
		for _, later := range runOnce[i+1 : min(i+1+startEarly, len(runOnce))] {
			s.Go(func() { _, _ = later() })
		}
		err = errors.Join(err, harness.Try(func() {
			step(race.Name, func() string {
				result, err := runOnce[i]()
				if result.TraceID != "" {
					results = append(results, result)
				}
				s.Must(cmp.Or(err, result.Err()))
				return race.Story
			})
		}))
		s.Must(s.Ctx.Err())
	}
	return results, err
}

// writeReport writes to a new temporary file if path is empty.
func writeReport(path string, results []races.Result, rate report.Rate) error {
	create := func() (*os.File, error) { return os.CreateTemp("", "tenure-report-*.html") }
	if path != "" {
		create = func() (*os.File, error) { return os.Create(filepath.Clean(path)) }
	}
	page, err := create()
	if err == nil {
		err = errors.Join(report.Write(page, results, rate), page.Close())
	}
	if err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	fmt.Printf("\nTo see who held what and when, open %s\n", page.Name())
	return nil
}

// printTable prints each race's outcomes and trace id. tracePage, unless empty, is a URL that is
// put in front of each id to make a link.
func printTable(results []races.Result, tracePage string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nRACE\tRUN\tOUTCOME\tOBSERVED\n")
	row := func(name, side string, o races.Outcome) {
		verdict := o.Verdict()
		observed := map[string][]string{"safe": o.SafeBehaviour, "DAMAGE": o.Damage, "ERROR": {"no verdict"}}[verdict]
		for _, line := range observed {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", name, side, verdict, line)
			name, side, verdict = "", "", ""
		}
	}
	for _, r := range results {
		row(r.Name, "unguarded", r.Unguarded)
		row("", "guarded", r.Guarded)
		fmt.Fprintf(table, "\ttrace\t\t%s%s\n", tracePage, r.TraceID)
	}
	return table.Flush()
}
