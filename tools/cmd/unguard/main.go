// Command unguard is a mutation test: it removes each listed safety check in turn, and fails unless
// the test for that check then fails. "make unguard" runs it.
package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/tools/internal/unguard"
)

func main() {
	cmd := &cobra.Command{
		Use: "unguard [WORD]", Short: "Check that a test fails without each guard in tools/guards.yaml, or each whose name contains WORD", Args: cobra.MaximumNArgs(1), SilenceUsage: true,
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), strings.Join(args, "")) },
	}
	if cmd.Execute() != nil {
		os.Exit(1)
	}
}

func run(ctx context.Context, word string) error {
	checkout, err := os.Getwd()
	if err != nil {
		return err
	}
	guards, err := unguard.Read("tools/guards.yaml")
	if err != nil {
		return err
	}
	if guards = slices.DeleteFunc(guards, func(g unguard.Guard) bool { return !strings.Contains(g.Name, word) }); len(guards) == 0 {
		return fmt.Errorf("no guard's name contains %q", word)
	}
	unnoticed := 0
	for _, g := range guards {
		if err := g.Try(ctx, checkout); err != nil {
			unnoticed++
			fmt.Printf("FAIL %s: %v\n", g.Name, err)
		} else {
			fmt.Printf("ok   %s: %s fails without it\n", g.Name, g.Test)
		}
	}
	if unnoticed > 0 {
		return fmt.Errorf("for %d of %d guards, the test did not fail as expected when the guard was removed", unnoticed, len(guards))
	}
	fmt.Printf("Removing each of the %d guards made its test fail.\n", len(guards))
	return nil
}
