package backup

import (
	"cmp"
	"context"
	"os"
	"time"
)

// A skip moves a counter past any value that it can have reached since a backup. It suits a counter that
// is read as a time, and that gains no more than the time that passes, except to catch up with a clock.
type skip struct {
	horizon time.Time     // no clock has reached this
	age     time.Duration // of the backup, at most
	taken   time.Time
	// confirmed means that the user has said when the backup was taken.
	confirmed bool
}

// suspiciousLead is how far past the horizon a counter may go on the strength of a date that nobody has confirmed.
const suspiciousLead = 24 * time.Hour

// past returns the value for a counter that was at saved when the backup was taken.
func (s skip) past(saved time.Time) (time.Time, error) {
	// The second is for a counter that was ahead of every clock. It can gain a little in a burst.
	switch ahead := saved.Add(s.age).Add(time.Second); {
	case ahead.Before(s.horizon):
		return s.horizon, nil
	case ahead.Sub(s.horizon) > suspiciousLead && !s.confirmed:
		return ahead, refuse("if the backup was taken at %s, timestamps or tokens must go on from %s, which cannot be undone: "+
			"confirm or correct that date with --taken", s.taken.UTC().Format(time.RFC3339), ahead.UTC().Format(time.RFC3339))
	default:
		return ahead, nil
	}
}

func (t Target) skipFor(ctx context.Context, from File) (skip, error) {
	now, taken := time.Now(), cmp.Or(t.Taken, from.Taken)
	if taken.IsZero() {
		info, err := os.Stat(from.Path)
		if err != nil {
			return skip{}, err
		}
		taken = info.ModTime().Add(-t.Margin)
		t.Logger.WarnContext(ctx, "the snapshot does not say when it was taken; using the file's time, less --margin", "taken", taken)
	}
	if taken.After(now.Add(t.Margin)) {
		return skip{}, refuse("%s was taken at %s, but this machine's clock says %s: correct the clock, or widen --margin",
			from.Path, taken.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	t.Logger.InfoContext(ctx, "restoring; assuming that no timestamp or clock was more than --margin ahead of this machine's clock",
		"file", from.Path, "age", now.Sub(taken).Round(time.Second), "margin", t.Margin)
	return skip{horizon: now.Add(t.Margin), age: max(now.Sub(taken), 0), taken: taken, confirmed: !t.Taken.IsZero()}, nil
}
