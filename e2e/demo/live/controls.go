package live

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tenure/tenure/e2e/demo/report"
	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/races"
)

var (
	//go:embed controls.html
	source string
	//go:embed controls.css
	style string

	panel = template.Must(template.New("panel").Parse(source))
)

// controls is what the panel shows. One action runs at a time, so that its sentence is about it alone.
type controls struct {
	mu        sync.Mutex
	busy      bool
	sentence  string
	failed    bool
	race      template.HTML // the drawing of the last race
	instances []string      // as last read, for the list of targets
	readAt    time.Time
}

// An action is a button. Its run returns one sentence on what it observed.
type action struct {
	ID, Label  string
	kubernetes bool
	run        func(d *demo, s *harness.Scope, form form) string
}

// A form has the choices in the panel's two lists.
type form struct{ target, race string }

// actionGroups are the buttons, in the rows of the panel.
var actionGroups = map[string][]action{
	"instance": {
		{ID: "kill", Label: "Kill", run: (*demo).killInstance},
		{ID: "freeze", Label: "Freeze", run: (*demo).freezeInstance},
		{ID: "cut-off", Label: "Cut off", run: (*demo).cutOffInstance},
		{ID: "duplicate", Label: "Duplicate", run: (*demo).duplicateInstance},
	},
	"etcd": {
		{ID: "resize", Label: "Add or remove 2", run: (*demo).addOrRemoveMembers},
		{ID: "quorum", Label: "Lose quorum", run: (*demo).loseQuorum},
	},
	"platform": {
		{ID: "roll", Label: "Roll tso", run: (*demo).rollTSO},
		{ID: "upgrade", Label: "Upgrade workload", kubernetes: true, run: (*demo).upgrade},
		{ID: "recreate", Label: "Recreate owner", kubernetes: true, run: (*demo).recreateOwner},
	},
	"race": {{ID: "race", Label: "Run both ways", run: (*demo).runRace}},
}

// offered returns the actions that this platform allows.
func (d *demo) offered() map[string][]action {
	groups := map[string][]action{}
	for name, actions := range actionGroups {
		groups[name] = slices.DeleteFunc(slices.Clone(actions), func(a action) bool { return a.kubernetes && d.kube == nil })
	}
	return groups
}

// ServeHTTP implements console.Addition. The console has already refused a POST from another origin.
func (d *demo) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	routes := http.NewServeMux()
	routes.HandleFunc("POST /demo/act", d.serveAction)
	routes.HandleFunc("GET /demo/trace/{id}", d.serveTrace)
	routes.HandleFunc("GET /demo/style.css", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/css; charset=utf-8")
		_, _ = io.WriteString(w, style+report.Style())
	})
	routes.ServeHTTP(w, r)
}

func (d *demo) serveAction(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 4<<10)
	for _, actions := range d.offered() {
		i := slices.IndexFunc(actions, func(a action) bool { return a.ID == r.PostFormValue("do") })
		if i < 0 {
			continue
		}
		if d.start(actions[i], form{cmp.Or(r.PostFormValue("target"), "tso"), r.PostFormValue("race")}) {
			http.Redirect(w, r, "/", http.StatusSeeOther)
		} else {
			http.Error(w, "Another action is still running.", http.StatusConflict)
		}
		return
	}
	http.Error(w, "There is no such action.", http.StatusBadRequest)
}

// start runs an action in the background, unless another is running.
func (d *demo) start(a action, f form) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.busy {
		return false
	}
	d.busy, d.failed, d.sentence, d.race = true, false, a.Label+"…", ""
	d.meter.resetGap()
	d.scope.Go(func() {
		var sentence string
		err := harness.Run(d.scope.Ctx, func(s *harness.Scope) {
			s.PollInterval = 20 * time.Millisecond
			defer s.Limit(4 * time.Minute)()
			sentence = a.run(d, s, f)
		})
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.busy, d.failed, d.sentence = false, err != nil, sentence; err != nil {
			d.sentence = fmt.Sprintf("That did not work: %.400s.", err)
		}
	})
	return true
}

// say reports how far the running action has come.
func (d *demo) say(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sentence = fmt.Sprintf(format, args...) + "…"
}

// refreshTargets reads the instances' names in the background, every few seconds. The caller holds d.mu.
func (d *demo) refreshTargets() {
	if time.Since(d.readAt) < 5*time.Second {
		return
	}
	d.readAt = time.Now()
	d.scope.Go(func() {
		ctx, cancel := context.WithTimeout(d.scope.Ctx, 4*time.Second)
		defer cancel()
		_ = harness.Run(ctx, func(s *harness.Scope) { // If etcd is down, the list stays as it is.
			all := d.registered(s)
			d.mu.Lock()
			defer d.mu.Unlock()
			for _, in := range all {
				d.instances = append(d.instances, in.Name)
			}
			d.instances = slices.Compact(slices.Sorted(slices.Values(d.instances)))
		})
	})
}

// Panel implements console.Addition.
func (d *demo) Panel() template.HTML {
	r := d.meter.read()
	rate, highest, plot := 0, slices.Max(append([]int{1}, r.Rates...)), ""
	for i, rate := range r.Rates {
		plot += fmt.Sprintf("%d,%d ", samplesKept-len(r.Rates)+i, 29-28*rate/highest)
	}
	if len(r.Rates) > 0 {
		rate = r.Rates[len(r.Rates)-1]
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.refreshTargets()
	var text strings.Builder
	err := panel.Execute(&text, struct {
		Rate, Plot, Gap, Checked, Sentence string
		Repeated                           int
		Busy, Failed                       bool
		Instances                          []string
		Races                              []races.Race
		Actions                            map[string][]action
	}{
		humanize.Comma(int64(rate)), plot, seconds(r.LongestGap), humanize.Comma(int64(r.Checked)), d.sentence,
		r.Repeated, d.busy, d.failed, d.instances, races.All(), d.offered(),
	})
	if err != nil {
		return template.HTML(template.HTMLEscapeString(err.Error())) //nolint:gosec // It is escaped.
	}
	return template.HTML(text.String()) + d.race //nolint:gosec // The template has escaped it.
}

// seconds gives a duration as a sentence would.
func seconds(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprint(d.Milliseconds(), " ms")
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}
