package console

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tenure/tenure/libs/claim/holders"
	"github.com/tenure/tenure/tools/console/timeline"
)

// lanesPerPage is the most lanes that a section has when it is shown alone.
const lanesPerPage = 16

// A sketch builds the timeline of one request.
type sketch struct {
	view
	now     time.Time
	tenures func(nameID) []holders.Tenure
	chart   timeline.Chart
	// matched counts the names that the view selects, and pages the pages that their lanes need.
	matched, pages int
}

// matches reports whether any of the texts has what the view searches for, in any case.
func (v view) matches(texts ...string) bool {
	search := strings.ToLower(strings.TrimSpace(v.Search))
	return search == "" || slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), search) })
}

func (s *sketch) addSections(all []name) {
	bySection := map[sectionID][]*name{}
	for i := range all {
		n := &all[i]
		if n.section == joins && !n.last.Current() && n.changedAt().Before(s.chart.From) {
			continue // A join's claims are of no interest once it is over.
		}
		if (s.section == "" || s.section == n.section) && strings.HasPrefix(n.path, s.under) && s.matches(n.path, n.id.key, n.last.Holder) {
			bySection[n.section] = append(bySection[n.section], n)
			s.matched++
		}
	}
	for _, sec := range sections {
		if names := bySection[sec.id]; len(names) > 0 {
			if len(bySection) == 1 {
				sec.lanes = lanesPerPage
			} else if s.Search != "" {
				sec.lanes = max(sec.lanes, 6)
			}
			lanes := s.lanesOf(sec, names, len(bySection) == 1)
			lanes[0].Heading = sec.heading
			s.chart.Lanes = append(s.chart.Lanes, lanes...)
		}
	}
}

// lanesOf gives each name a lane if there is room, and otherwise each folder. If the folders are too many as
// well, it gives all the names one lane together, and follows that with a page of them if the section is alone.
func (s *sketch) lanesOf(sec section, names []*name, alone bool) (lanes []timeline.Lane) {
	if len(names) > sec.lanes {
		parent := commonFolder(names)
		if folders, ok := foldersUnder(parent, names, sec.lanes); ok && !s.recentFirst {
			slices.SortFunc(folders, func(a, b folder) int { return byNumber(a.prefix, b.prefix) })
			for _, f := range folders {
				lanes = append(lanes, s.folderLane(sec, f))
			}
			return lanes
		}
		if lanes = append(lanes, s.folderLane(sec, folder{parent, names})); !alone {
			return lanes
		}
	}
	slices.SortFunc(names, func(a, b *name) int {
		if s.recentFirst && !a.changedAt().Equal(b.changedAt()) {
			return b.changedAt().Compare(a.changedAt())
		}
		return cmp.Or(byNumber(a.path, b.path), strings.Compare(a.id.key, b.id.key))
	})
	if alone {
		s.pages = (len(names)-1)/lanesPerPage + 1
		s.page = min(s.page, s.pages-1)
		names = names[s.page*lanesPerPage : min((s.page+1)*lanesPerPage, len(names))]
	}
	for _, n := range names {
		lanes = append(lanes, s.nameLane(n))
	}
	return lanes
}

// A folder is the names whose paths have a prefix.
type folder struct {
	prefix string
	names  []*name
}

// commonFolder returns the longest prefix of all the paths that ends in a slash, or "".
func commonFolder(names []*name) string {
	prefix := names[0].path
	for _, n := range names {
		for !strings.HasPrefix(n.path, prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return prefix[:strings.LastIndexByte(prefix, '/')+1]
}

// foldersUnder splits the names at the next slash after parent. It returns false if that gives more than limit parts.
func foldersUnder(parent string, names []*name, limit int) (folders []folder, ok bool) {
	for _, n := range names {
		prefix := n.path
		if slash := strings.IndexByte(n.path[len(parent):], '/'); slash >= 0 {
			prefix = n.path[:len(parent)+slash+1]
		}
		i := slices.IndexFunc(folders, func(f folder) bool { return f.prefix == prefix })
		if i < 0 {
			if i, folders = len(folders), append(folders, folder{prefix: prefix}); len(folders) > limit {
				return nil, false
			}
		}
		folders[i].names = append(folders[i].names, n)
	}
	return folders, len(folders) > 1
}

// folderLane counts a folder's holders. It has a notch for each name's latest change, and all their refusals.
func (s *sketch) folderLane(sec section, f folder) timeline.Lane {
	if len(f.names) == 1 {
		return s.nameLane(f.names[0])
	}
	lane := timeline.Lane{Label: "▸ " + cmp.Or(strings.TrimSuffix(f.prefix, "/"), "all")}
	holding, free, silent := map[string]bool{}, 0, 0
	for _, n := range f.names {
		switch {
		case !n.last.Current():
			free++
		case n.silent():
			silent++
		default:
			holding[n.last.Holder] = true
		}
		if at := n.changedAt(); at.After(s.chart.From) {
			lane.Marks = append(lane.Marks, timeline.Mark{Kind: timeline.Change, At: at})
		}
		lane.Marks = append(lane.Marks, s.refusalMarks(n, nil)...)
	}
	summary := fmt.Sprintf("%s %s · %s %s", humanize.Comma(int64(len(f.names))), sec.noun,
		humanize.Comma(int64(len(holding))), map[bool]string{true: "holder", false: "holders"}[len(holding) == 1])
	// Of the marks that would cover each other, the same one must be drawn each time.
	slices.SortFunc(lane.Marks, func(a, b timeline.Mark) int { return a.At.Compare(b.At) })
	if silent > 0 {
		summary += fmt.Sprintf(" · %s not renewed", humanize.Comma(int64(silent)))
	}
	if free > 0 {
		summary += fmt.Sprintf(" · %s not held", humanize.Comma(int64(free)))
	}
	if !s.to.IsZero() {
		summary = "now: " + summary
	}
	lane.Title = fmt.Sprintf("Open %s: %s", cmp.Or(f.prefix, sec.heading), summary)
	lane.Link = s.link(func(v *view) { v.section, v.under, v.page = sec.id, f.prefix, 0 })
	lane.Bars = []timeline.Bar{{Kind: timeline.Summary, From: s.chart.From, To: s.now, Text: summary, Target: lane.Target}}
	return s.shadeIfStale(lane, f.names[0].source)
}

func (s *sketch) nameLane(n *name) timeline.Lane {
	lane := timeline.Lane{Label: n.path, Target: timeline.Target{Title: n.id.key, Link: s.selecting(n.id, 0), Selected: s.selected == n.id}}
	tenures := s.tenures(n.id)
	if !n.forgotten.IsZero() {
		lane.Bars = append(lane.Bars, timeline.Bar{Kind: timeline.Summary, To: n.forgotten, Text: "earlier tenures were not kept"})
	}
	var brief []holders.Tenure // consecutive ones that are too short to tell apart
	flush := func() {
		if len(brief) == 1 {
			lane.Bars = append(lane.Bars, s.barsOf(n, brief[0], false)...)
		} else if len(brief) > 1 {
			from, to, text := brief[0].Start, brief[len(brief)-1].End, fmt.Sprintf("%d short tenures", len(brief))
			lane.Bars = append(lane.Bars, timeline.Bar{Kind: timeline.Summary, From: from, To: to, Text: text, Target: timeline.Target{Title: text + ": zoom in", Link: s.showing(from, to)}})
		}
		brief = nil
	}
	for i, t := range tenures {
		selected := s.selected == n.id && (s.tenure == tenureID(t) || (s.tenure == 0 && i == len(tenures)-1))
		switch resolution := s.chart.Resolution(); {
		case t.Start.After(s.chart.To), !t.Current() && t.End.Before(s.chart.From):
		case !t.Current() && !selected && t.End.Sub(t.Start) < resolution:
			if len(brief) > 0 && t.Start.Sub(brief[len(brief)-1].End) > resolution {
				flush()
			}
			brief = append(brief, t)
		default:
			flush()
			lane.Bars = append(lane.Bars, s.barsOf(n, t, selected)...)
		}
	}
	flush()
	lane.Marks = s.refusalMarks(n, tenures)
	return s.shadeIfStale(lane, n.source)
}

// barsOf draws the time in which a tenure is known to have been held, and then the time in which it may have been.
func (s *sketch) barsOf(n *name, t holders.Tenure, selected bool) []timeline.Bar {
	target := timeline.Target{Title: t.Holder + " on " + n.path, Link: s.selecting(n.id, tenureID(t)), Selected: selected}
	if t.Token != 0 {
		target.Title += fmt.Sprint(", token ", t.Token)
	}
	held := timeline.Bar{Kind: timeline.Held, From: t.Start, To: t.HeldUntil, Text: shortHolder(t), Target: target}
	doubt := timeline.Bar{Kind: timeline.Doubtful, From: t.HeldUntil, To: t.End, Text: "no sign of life", Target: target}
	if doubt.Title += ": no sign of life"; t.Current() {
		if doubt.To = n.source.AsOf; n.source.State == live {
			doubt.To = s.now
		}
		if !isSilent(t, n.source) {
			held.To, doubt.From = doubt.To, doubt.To
		}
	}
	if !doubt.To.After(doubt.From) {
		return []timeline.Bar{held}
	}
	if held.To.Sub(cmp.Or(held.From, s.chart.From)) < s.chart.Resolution() || held.To.Before(s.chart.From) {
		doubt.Text = shortHolder(t) + "?" // The other bar is too short to name the holder.
	}
	return []timeline.Bar{held, doubt}
}

// processSuffix is the random id that client-go's users put after the pod's name.
var processSuffix = regexp.MustCompile(`_[0-9a-f-]{36}$`)

func shortHolder(t holders.Tenure) string { return processSuffix.ReplaceAllString(t.Holder, "") }

// refusalMarks links each refusal to the tenure in which it happened, or else to the name's newest.
func (s *sketch) refusalMarks(n *name, tenures []holders.Tenure) (marks []timeline.Mark) {
	for _, r := range n.refusals {
		if r.At.Before(s.chart.From) {
			continue
		}
		var during int64
		for _, t := range tenures {
			if !t.Start.After(r.At) {
				during = tenureID(t)
			}
		}
		marks = append(marks, timeline.Mark{Kind: timeline.Refusal, At: r.At, Target: timeline.Target{Title: r.Text, Link: s.selecting(n.id, during)}})
	}
	return marks
}

func (s *sketch) shadeIfStale(lane timeline.Lane, source *status) timeline.Lane {
	if source.State != live {
		lane.Bars = append(lane.Bars, timeline.Bar{Kind: timeline.Unknown, From: source.AsOf, To: s.now, Text: "not known"})
	}
	return lane
}

// tenureID identifies a tenure of a name in a URL. Not every Lease has a token.
func tenureID(t holders.Tenure) int64 { return cmp.Or(int64(t.Token), max(t.Start.UnixMicro(), 1)) }
