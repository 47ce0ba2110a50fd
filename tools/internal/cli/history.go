package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/holders"
)

type periodRow struct {
	From   time.Time     `json:"from,omitzero"`
	To     time.Time     `json:"to"`
	State  holders.State `json:"state"`
	Holder string        `json:"holder,omitempty"`
	Token  claim.Token   `json:"token,omitempty"`
	Ended  string        `json:"ended,omitempty"`
	Note   string        `json:"note,omitempty"`
}

func (a *app) history() *cobra.Command {
	var atText string
	cmd := &cobra.Command{
		Use: "history NAME", Short: "Show who held a name when, and why that changed",
		Long: "Show who held a name when, and why that changed.\n\n" + nameHelp + `

The times are from the holders' clocks, shown in this machine's time zone. Where
nothing is recorded, the state is "unknown".`,
		Example: "  tenure history nightly-backup\n  tenure history tso --at 03:12", Args: cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&atText, "at", "", `show only this minute or second: 03:12[:45] (the last one), "2026-12-31 03:12[:45]", RFC 3339, or how long ago, as in 90m`)
	return a.withEtcd(cmd, func(ctx context.Context, client *clientv3.Client, args []string) error {
		at, precision, err := parseTime(atText, time.Now())
		if err != nil {
			return usage("--at %q: %w", atText, err)
		}
		key, err := a.resolve(ctx, client, args[0])
		if err != nil {
			return err
		}
		periods, err := holders.History(ctx, client, key, renewalTime(ctx))
		if err != nil {
			return err
		}
		if !at.IsZero() {
			periods = slices.DeleteFunc(periods, func(p holders.Period) bool { return !p.Overlaps(at, at.Add(precision)) })
		}
		return a.showPeriods(periods)
	})
}

func (a *app) showPeriods(periods []holders.Period) error {
	local := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return t.Local().Format("2006-01-02 15:04:05.000")
	}
	rows, table := []periodRow{}, grid{{"FROM", "TO", "STATE", "HOLDER", "TOKEN", "ENDED", "NOTE"}}
	for _, p := range periods {
		token := ""
		if p.Token != 0 {
			token = fmt.Sprint(p.Token)
		}
		rows, table = append(rows, periodRow(p)), append(table, []string{local(p.From), local(p.To), string(p.State), p.Holder, token, p.Ended, p.Note})
	}
	return show(a.output, rows, table)
}

// parseTime returns the zero time for empty text. A time without a zone is in that of now. It stands for
// the whole minute or second that it names, because a job for 03:12 starts a little after 03:12:00.
func parseTime(text string, now time.Time) (t time.Time, precision time.Duration, err error) {
	if text == "" {
		return t, 0, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.TimeOnly, "15:04"} {
		if t, err = time.ParseInLocation(layout, text, now.Location()); err == nil {
			if precision = time.Second; strings.HasSuffix(layout, "15:04") {
				precision = time.Minute
			} else if t.Nanosecond() != 0 {
				precision = 0
			}
			break
		}
	}
	switch ago, notAgo := time.ParseDuration(text); {
	case notAgo == nil:
		t = now.Add(-ago)
	case err != nil:
		return t, 0, errors.New(`write it as 03:12, "2026-12-31 03:12", 2026-12-31T03:12:00Z or 90m`)
	case t.Year() == 0:
		if t = time.Date(now.Year(), now.Month(), now.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), now.Location()); t.After(now) {
			t = t.AddDate(0, 0, -1)
		}
	}
	if t.After(now) {
		return t, 0, errors.New("that is in the future")
	}
	return t, precision, nil
}
