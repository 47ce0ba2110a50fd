package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/races"
)

// Races runs each race, prints a table of the outcomes, and fails if one is wrong.
func Races(ctx context.Context, programs lab.Programs, selected []races.Race) error {
	p := newProgress()
	p.heading("Running each race the usual way, and through Tenure")
	var (
		results []races.Result
		errs    []error
	)
	for _, race := range selected {
		errs = append(errs, p.step(race.Name, func() (string, error) {
			result := race.Run(ctx, programs)
			results = append(results, result)
			return race.Story, result.Err()
		}))
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nRACE\tRUN\tOUTCOME\tOBSERVED\n")
	row := func(name, side string, o races.Outcome) {
		verdict, observed := "safe", []string{o.Instead}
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
