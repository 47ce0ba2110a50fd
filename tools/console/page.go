package console

import (
	"cmp"
	"html/template"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tenure/tenure/tools/console/timeline"
	"github.com/tenure/tenure/tools/internal/elections"
)

// A page is what page.html shows.
type page struct {
	*picture
	View view
	// Kept has the parts of the view that a new search keeps.
	Kept url.Values

	// Timeline is empty if no name matches.
	Timeline     template.HTML
	Count        string
	Narrowed     bool
	Crumbs       []link
	Period       string
	Paused       bool
	Time, Paging []link
	Theme        link

	Details   *details
	Instances excerpt[instanceRow]
	Elections excerpt[*elections.Election]
	Sets      excerpt[setRow]

	Addition template.HTML
}

// A link is a control. Key presses it, and one without a URL is disabled.
type link struct{ Text, Title, URL, Key string }

// An excerpt is the first rows of a panel that match the search.
type excerpt[Row any] struct {
	Rows []Row
	More int
}

func excerptOf[Row any](rows []Row, limit int, matches func(Row) bool) (e excerpt[Row]) {
	for _, row := range rows {
		if !matches(row) {
			continue
		}
		if len(e.Rows) < limit {
			e.Rows = append(e.Rows, row)
		} else {
			e.More++
		}
	}
	return e
}

func (c *Console) page(v view) page {
	now, pic := time.Now(), c.picture()
	s := sketch{view: v, now: now, tenures: c.tenures, chart: timeline.Chart{
		Description: "Who held each name, over time. The arrow keys move between names and tenures.", Width: 1040, LabelWidth: 210,
	}}
	s.chart.From, s.chart.To = v.window(now)
	s.addSections(pic.names)

	p := page{picture: pic, View: v, Details: c.details(v, pic), Paused: !v.to.IsZero(), Time: v.timeLinks(now), Paging: s.pagingLinks(), Crumbs: v.crumbs()}
	if s.matched > 0 {
		p.Timeline = s.chart.SVG()
	}
	p.Narrowed, p.Count = v.Search != "" || len(p.Crumbs) > 0, humanize.Comma(int64(len(pic.names)))
	if p.Narrowed {
		p.Count = humanize.Comma(int64(s.matched)) + " of " + p.Count
	}
	if p.Period = "last " + length(s.chart.To.Sub(s.chart.From)); p.Paused {
		p.Period = length(s.chart.To.Sub(s.chart.From)) + " until " + s.chart.To.Format("Jan 2, 15:04:05")
	}
	p.Period += s.chart.To.Format(" · MST")
	p.Kept = v.query()
	p.Kept.Del("q")
	p.Kept.Del("page")
	next := map[string]string{"": "dark", "dark": "light"}[v.Theme]
	p.Theme = link{"◐ " + cmp.Or(v.Theme, "auto"), "Change between light and dark", v.link(func(v *view) { v.Theme = next }), "t"}

	p.Instances = excerptOf(pic.Etcd.instances, 12, func(in instanceRow) bool { return v.matches(in.Service, in.Name, in.Address) })
	p.Sets = excerptOf(pic.Kubernetes.sets, 6, func(s setRow) bool { return v.matches(s.Name) })
	// Those with candidates or a fence have more to tell than their lanes do, so they go first.
	isPlain := func(e *elections.Election) int { return map[bool]int{true: 1}[len(e.Candidates) == 0 && !e.Fenced()] }
	ranked := slices.SortedStableFunc(slices.Values(pic.Kubernetes.elections), func(a, b *elections.Election) int { return isPlain(a) - isPlain(b) })
	p.Elections = excerptOf(ranked, 6, func(e *elections.Election) bool { return v.matches(e.Namespace+"/"+e.Name, e.Holder) })
	if c.cfg.Addition != nil {
		p.Addition = c.cfg.Addition.Panel()
	}
	return p
}

var spans = []time.Duration{
	minSpan, time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute,
	time.Hour, 6 * time.Hour, 24 * time.Hour, 7 * 24 * time.Hour, 30 * 24 * time.Hour, maxSpan,
}

func (v view) timeLinks(now time.Time) []link {
	from, to := v.window(now)
	span := to.Sub(from)
	zoom := func(i int) string {
		if i < 0 || i >= len(spans) {
			return ""
		}
		return v.link(func(v *view) { v.span = spans[i] })
	}
	moveTo := func(to time.Time) string { return v.link(func(v *view) { v.to = to }) }
	at, exact := slices.BinarySearch(spans, span)
	links := []link{
		{"‹", "Earlier", moveTo(to.Add(-span / 2)), "["},
		{"›", "Later", "", "]"},
		{"−", "Zoom out", zoom(at + map[bool]int{true: 1}[exact]), "-"},
		{"+", "Zoom in", zoom(at - 1), "+"},
		{"Pause", "Stay at this time", moveTo(now), "p"},
	}
	if !v.to.IsZero() {
		links[4] = link{"Go live", "Follow the present", moveTo(time.Time{}), "p"}
		if links[1].URL = links[4].URL; to.Add(span / 2).Before(now) {
			links[1].URL = moveTo(to.Add(span / 2))
		}
	}
	return links
}

func (s *sketch) pagingLinks() []link {
	if s.pages < 2 && !s.recentFirst {
		return nil
	}
	turnTo := func(page int) string {
		if page < 0 || page >= s.pages {
			return ""
		}
		return s.link(func(v *view) { v.page = page })
	}
	order := map[bool]string{false: "Sort by latest change", true: "Sort by name"}[s.recentFirst]
	return []link{
		{order, order, s.link(func(v *view) { v.recentFirst, v.page = !v.recentFirst, 0 }), "s"},
		{"Previous", "The previous page", turnTo(s.page - 1), ","},
		{Text: humanize.Comma(int64(s.page+1)) + " / " + humanize.Comma(int64(max(s.pages, 1)))},
		{"Next", "The next page", turnTo(s.page + 1), "."},
	}
}

// crumbs lead from all names to the folder that the view shows.
func (v view) crumbs() (crumbs []link) {
	i := slices.IndexFunc(sections, func(s section) bool { return s.id == v.section })
	if i < 0 {
		return nil
	}
	add := func(text string, in sectionID, under string) {
		crumbs = append(crumbs, link{Text: text, URL: v.link(func(v *view) { v.section, v.under, v.page, v.recentFirst = in, under, 0, false })})
	}
	add("All names", "", "")
	add(sections[i].heading, v.section, "")
	under := ""
	for _, segment := range strings.SplitAfterN(v.under, "/", 8) {
		if under += segment; strings.Trim(segment, "/") != "" {
			add(strings.Trim(segment, "/"), v.section, under)
		}
	}
	return crumbs
}
