package console

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tenure/tenure/libs/claim/holders"
)

// details describe the selected tenure.
type details struct {
	Name, Key string
	// Missing says why there is no tenure to describe.
	Missing string

	holders.Tenure
	Began, Length, Outcome string
	TraceURL               string
	Refusals               []refusal
	// These are links, and are empty where they would lead nowhere.
	Earlier, Later, Show, Close string
}

// endings explain the words with which holders record why a tenure ended.
var endings = map[string]string{
	"finished":    "Its work finished.",
	"failed":      "Its work failed.",
	"shutdown":    "Its holder shut down, and released it.",
	"handover":    "Its holder handed it over on request.",
	"moved":       "It was moved to another worker.",
	"preferred":   "Its holder stepped down for a better candidate.",
	"unready":     "Its holder was not ready, and stepped down.",
	"released":    "Its holder released it.",
	"expired":     "It expired: its holder stopped renewing.",
	"revoked":     "It was revoked from outside.",
	"deleted":     "Its key or Lease was deleted or replaced.",
	"overwritten": "Another holder was written over it before it had expired.",
	"":            "It is over, and nothing recorded why.",
}

// length gives a duration with about two significant figures.
func length(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprint(max(d, 0).Milliseconds(), " ms")
	case d < time.Minute:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", d.Seconds()), ".0") + " s"
	case d < time.Hour:
		return strings.TrimSuffix(fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second), " 0 s")
	case d < 48*time.Hour:
		return strings.TrimSuffix(fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute), " 0 min")
	default:
		return fmt.Sprintf("%d days", d/(24*time.Hour))
	}
}

// details returns nil if the view selects nothing.
func (c *Console) details(v view, p *picture) *details {
	if v.selected.key == "" {
		return nil
	}
	d := &details{Name: v.selected.key, Close: v.selecting(nameID{}, 0)}
	found := slices.IndexFunc(p.names, func(n name) bool { return n.id == v.selected })
	if found < 0 {
		d.Missing = "The console knows of no such name."
		return d
	}
	n, tenures := &p.names[found], c.tenures(v.selected)
	if d.Name = n.path; n.path != n.id.key {
		d.Key = n.id.key
	}
	i := len(tenures) - 1
	if v.tenure != 0 {
		i = slices.IndexFunc(tenures, func(t holders.Tenure) bool { return tenureID(t) == v.tenure })
	}
	if i < 0 {
		d.Missing = "The console knows of no such tenure of this name."
		return d
	}

	d.Tenure, d.Began = tenures[i], "before the console started"
	d.describeTimes(n.source)
	if !d.Start.IsZero() {
		d.Began = d.Start.Local().Format("Jan 2, 15:04:05.000")
		d.Show = v.showing(d.Start, cmp.Or(d.End, p.at))
	}
	if d.TraceID != "" && c.cfg.TraceURL != "" {
		d.TraceURL = strings.ReplaceAll(c.cfg.TraceURL, "{id}", url.QueryEscape(d.TraceID))
	}
	nextStart := p.at
	if i > 0 {
		d.Earlier = v.selecting(n.id, tenureID(tenures[i-1]))
	}
	if i+1 < len(tenures) {
		d.Later, nextStart = v.selecting(n.id, tenureID(tenures[i+1])), tenures[i+1].Start
	}
	for _, r := range slices.Backward(n.refusals) {
		if !r.At.Before(d.Start) && r.At.Before(nextStart) && len(d.Refusals) < 3 {
			d.Refusals = append(d.Refusals, r)
		}
	}
	return d
}

func (d *details) describeTimes(source *status) {
	known, most := length(d.HeldUntil.Sub(d.Start)), length(d.End.Sub(d.Start))
	switch {
	case isSilent(d.Tenure, source) && d.HeldUntil.Equal(d.Start) && source.AsOf.Sub(d.Start) > source.watched:
		d.Length, d.Outcome = "not known", "It is on record, but has shown no sign of life in the "+length(source.watched)+" that the console has run."
	case isSilent(d.Tenure, source):
		d.Length, d.Outcome = "at least "+known, "It is still on record, but has shown no sign of life for "+length(source.AsOf.Sub(d.HeldUntil))+"."
	case d.Current() && source.State != live:
		d.Length, d.Outcome = "at least "+known, "It was still held "+source.Age+" ago."
	case d.Current():
		d.Length, d.Outcome = known+" so far", "It is still held."
	default:
		if d.Length, d.Outcome = known, cmp.Or(endings[d.Ended], "It ended: "+d.Ended); known != most {
			d.Length = known + " to " + most
		}
	}
	if d.Start.IsZero() {
		d.Length = "not known"
	}
}
