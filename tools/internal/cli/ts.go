package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/libs/api/tso"
)

type timestampRow struct {
	// The timestamp is encoded as a string, because most JSON readers would round so large a
	// number.
	Timestamp tso.Timestamp `json:"timestamp,string"`
	Time      time.Time     `json:"time"`
	Physical  int64         `json:"physical"`
	Logical   int64         `json:"logical"`
}

func (a *app) showTimestamps(all ...tso.Timestamp) error {
	rows, g := make([]timestampRow, len(all)), grid{{"TIMESTAMP", "TIME", "COUNTER"}}
	for i, ts := range all {
		rows[i] = timestampRow{ts, ts.Time(), ts.Physical(), ts.Logical()}
		g = append(g, []string{fmt.Sprint(ts), ts.Time().Format("2006-01-02T15:04:05.000Z"), fmt.Sprint(ts.Logical())})
	}
	return show(a.output, rows, g)
}

func (a *app) ts() *cobra.Command {
	var (
		o     serviceOptions
		count int
		force bool
	)
	get := func(cmd *cobra.Command, _ []string) error {
		if count < 1 || count > tso.MaxCount {
			return usage("--count must be from 1 to %d", tso.MaxCount)
		}
		return a.withTSO(cmd.Context(), o, func(ctx context.Context, client *tso.Client) error {
			first, err := client.GetRange(ctx, count)
			if err != nil {
				return err
			}
			all := make([]tso.Timestamp, count)
			for i := range all {
				all[i] = first + tso.Timestamp(i)
			}
			return a.showTimestamps(all...)
		})
	}
	cmd := &cobra.Command{
		Use: "ts", Short: "Get, decode and advance timestamps", Args: cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() }, // Without RunE, an unknown subcommand would exit with 0.
		Example: "  tenure ts get\n  tenure ts decode 471390653251584002\n  tenure ts advance +1h",
	}
	o.addFlags(cmd.PersistentFlags(), "tso")

	getCmd := &cobra.Command{Use: "get", Short: "Get new timestamps", Example: "  tenure ts get --count 3", Args: cobra.NoArgs, RunE: get}
	getCmd.Flags().IntVar(&count, "count", 1, "number of timestamps to get")
	advance := &cobra.Command{
		Use: "advance TIMESTAMP|TIME|+DURATION", Short: "Make every later timestamp larger than a target; this cannot be undone",
		Example: "  tenure ts advance +10m\n  tenure ts advance 2031-01-01T00:00:00Z --force", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.advance(cmd.Context(), o, args[0], force) },
	}
	advance.Flags().BoolVar(&force, "force", false, "allow a target more than 24 hours ahead of the primary's clock")
	cmd.AddCommand(getCmd, advance, &cobra.Command{
		Use: "decode TIMESTAMP...", Short: "Show the time and counter of timestamps", Example: "  tenure ts decode 471390653251584002",
		Args: cobra.MinimumNArgs(1), RunE: func(_ *cobra.Command, args []string) error { return a.decode(args) },
	})
	return cmd
}

func (a *app) decode(args []string) error {
	all := make([]tso.Timestamp, len(args))
	for i, arg := range args {
		n, err := strconv.ParseUint(arg, 10, 64)
		if all[i] = tso.Timestamp(n); err != nil {
			return usage("%q is not a timestamp: it must be a whole number below 2^64", arg)
		}
	}
	return a.showTimestamps(all...)
}

func (a *app) advance(ctx context.Context, o serviceOptions, arg string, force bool) error {
	// target computes where to advance to, given the current timestamp.
	var target func(tso.Timestamp) tso.Timestamp
	if d, err := time.ParseDuration(arg); err == nil && strings.HasPrefix(arg, "+") {
		target = func(now tso.Timestamp) tso.Timestamp { return tso.At(now.Time().Add(d)) }
	} else if n, err := strconv.ParseUint(arg, 10, 64); err == nil {
		target = func(tso.Timestamp) tso.Timestamp { return tso.Timestamp(n) }
	} else if t, err := time.Parse(time.RFC3339, arg); err == nil && t.Year() <= 3000 {
		target = func(tso.Timestamp) tso.Timestamp { return tso.At(t) }
	} else {
		return usage("%q is not a timestamp, a time up to the year 3000 such as 2031-01-01T00:00:00Z, or a duration such as +10m", arg)
	}
	return a.withTSO(ctx, o, func(ctx context.Context, client *tso.Client) error {
		ts, err := client.Get(ctx)
		if err == nil {
			err = client.Advance(ctx, target(ts), force)
		}
		if err == nil {
			ts, err = client.Get(ctx)
		}
		if err != nil {
			return err
		}
		return a.showTimestamps(ts)
	})
}

func (a *app) withTSO(ctx context.Context, o serviceOptions, use func(context.Context, *tso.Client) error) error {
	return withClient(ctx, a, o, tso.New, use)
}
