package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"
)

const (
	defaultSpan      = time.Minute
	minSpan, maxSpan = 100 * time.Millisecond, 366 * 24 * time.Hour
	// timeLayout is how a URL gives a time.
	timeLayout = "2006-01-02T15:04:05.999Z07:00"
)

// A view is what a URL asks to see. The zero value of each field is left out of the URL.
type view struct {
	Search string
	// section and under narrow the lanes to one kind of name, and to the paths with a prefix.
	section     sectionID
	under       string
	page        int
	recentFirst bool

	span time.Duration
	to   time.Time // zero to follow the present

	selected nameID
	tenure   int64 // see tenureID; zero for the newest

	Theme string
}

func parseView(query url.Values) (v view, err error) {
	parse := func(parameter string, read func(string) error) {
		if text := query.Get(parameter); text != "" && read(text) != nil {
			err = errors.Join(err, fmt.Errorf("%.100q is not a valid value of %q in the URL", text, parameter))
		}
	}
	require := func(ok bool) error { return map[bool]error{false: strconv.ErrRange}[ok] }
	v = view{Search: query.Get("q"), section: sectionID(query.Get("in")), under: query.Get("under"), recentFirst: query.Has("recent"), Theme: query.Get("theme")}
	v.selected = nameID{key: cmp.Or(query.Get("lease"), query.Get("key")), lease: query.Get("lease") != ""}
	parse("in", func(string) error {
		return require(slices.ContainsFunc(sections, func(s section) bool { return s.id == v.section }))
	})
	parse("theme", func(text string) error { return require(text == "light" || text == "dark") })
	parse("page", func(text string) (err error) {
		v.page, err = strconv.Atoi(text)
		return cmp.Or(err, require(v.page >= 0))
	})
	parse("span", func(text string) (err error) {
		v.span, err = time.ParseDuration(text)
		return cmp.Or(err, require(v.span >= minSpan && v.span <= maxSpan))
	})
	parse("to", func(text string) (err error) {
		v.to, err = time.Parse(time.RFC3339Nano, text)
		return cmp.Or(err, require(v.to.Year() >= 1970 && v.to.Year() < 2200))
	})
	parse("tenure", func(text string) (err error) {
		v.tenure, err = strconv.ParseInt(text, 10, 64)
		return err
	})
	return v, err
}

func (v view) query() url.Values {
	query := url.Values{}
	set := func(parameter, value string, needed bool) {
		if needed && value != "" {
			query.Set(parameter, value)
		}
	}
	set("q", v.Search, true)
	set("in", string(v.section), true)
	set("under", v.under, true)
	set("page", strconv.Itoa(v.page), v.page != 0)
	set("recent", "1", v.recentFirst)
	set("span", v.span.String(), v.span != 0 && v.span != defaultSpan)
	set("to", v.to.UTC().Format(timeLayout), !v.to.IsZero())
	set("key", v.selected.key, !v.selected.lease)
	set("lease", v.selected.key, v.selected.lease)
	set("tenure", strconv.FormatInt(v.tenure, 10), v.tenure != 0)
	set("theme", v.Theme, true)
	return query
}

// link returns the URL of this view after a change.
func (v view) link(change func(*view)) string {
	change(&v)
	return "?" + v.query().Encode()
}

func (v view) selecting(id nameID, tenure int64) string {
	return v.link(func(v *view) { v.selected, v.tenure = id, tenure })
}

// showing returns the link to a period, with some room around it.
func (v view) showing(from, to time.Time) string {
	return v.link(func(v *view) {
		v.span = min(max(to.Sub(from)*3/2, minSpan), maxSpan).Round(time.Millisecond)
		v.to = to.Add(v.span / 6)
	})
}

// window returns the times at the two edges of the timeline.
func (v view) window(now time.Time) (from, to time.Time) {
	to = cmp.Or(v.to, now).Local()
	return to.Add(-cmp.Or(v.span, defaultSpan)), to
}
