package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"text/tabwriter"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/races"
)

// Races runs each race, prints a table of the outcomes, and fails if one is wrong.
func Races(ctx context.Context, programs lab.Programs, selected []races.Race) error {
	p := newProgress()
	p.heading("Running each race the usual way, and through Tenure")
	// Races mostly wait, so each starts while the two before it still run.
	const ahead = 2
	var (
		results = make([]races.Result, len(selected))
		running = make([]sync.WaitGroup, len(selected))
		started int
		errs    []error
	)
	for i, race := range selected {
		for ; started < min(i+1+ahead, len(selected)) && ctx.Err() == nil; started++ {
			n := started
			running[n].Go(func() { results[n] = selected[n].Run(ctx, programs) })
		}
		if ctx.Err() != nil {
			running[i].Wait()
			continue
		}
		errs = append(errs, p.step(race.Name, func() (string, error) {
			running[i].Wait()
			return race.Story, results[i].Err()
		}))
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nRACE\tRUN\tOUTCOME\tOBSERVED\n")
	row := func(name, side string, o races.Outcome) {
		verdict, observed := "safe", o.Instead
		if o.Err != nil {
			verdict, observed = "ERROR", []string{"the script did not finish"}
		} else if len(o.Damage) > 0 {
			verdict, observed = "DAMAGE", o.Damage
		}
		for _, line := range observed {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", name, side, verdict, line)
			name, side, verdict = "", "", ""
		}
	}
	for _, r := range results {
		row(r.Name, "unguarded", r.Unguarded)
		row("", "guarded", r.Guarded)
	}
	return errors.Join(append(errs, table.Flush())...)
}
