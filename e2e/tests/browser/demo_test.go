//go:build browser

package browser_test

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tenure/tenure/e2e/harness"
)

// act clicks a control of the demo, and waits until that has begun.
func (p tab) act(id string) {
	p.click(`button[value="` + id + `"]`)
	p.await(`#demo[data-busy="true"] #sentence`, "…")
}

// observed waits until the action is over, and requires its sentence to match.
func (p tab) observed(pattern string) {
	p.await(`#demo[data-busy="false"] #sentence`, ".")
	sentence := p.text("#sentence")
	p.Require(regexp.MustCompile(pattern).MatchString(sentence), "the sentence is %q, want %s", sentence, pattern)
}

// Not in parallel: the whole platform runs, with terms of two seconds.
func TestEachControlOfTheDemoSaysWhatItObserved(t *testing.T) {
	f := fixture{t, harness.NewTestbed(t, programs, 4*testTimeout)}
	address := f.ReservePort()
	up := f.Start("up", "tenure-demo", "up", "--listen-addr="+address)
	t.Cleanup(func() { // Let it stop its own processes, and remove their data.
		_ = up.Signal(syscall.SIGTERM)
		// After a failure the testbed's own context has ended.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(f.Ctx), time.Minute)
		defer cancel()
		f.Must(harness.Poll(ctx, harness.Often, "the demo exits", up.Exited))
	})
	url := "http://" + address + "/"
	f.Until("the demo prints its URL", func() bool { return strings.Contains(up.Output(), url) || up.Exited() })
	page := f.open(url)
	page.await("#sets", "3 of 3 ready", "It owns 4")
	page.await("#leases", "was chosen")
	page.screenshot("demo-start")

	for _, headers := range [][]string{{"Origin", "http://other.example.com"}, {"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}} {
		f.Require(status(f.Scope, http.MethodPost, url+"demo/act", headers...) == http.StatusForbidden, "a request with %q was not refused", headers)
	}
	f.Require(status(f.Scope, http.MethodGet, url+"demo/act?do=kill") == http.StatusMethodNotAllowed, "a GET can act")

	page.act("recreate")
	page.await("#sets", "NameHeld", "Others hold 4 of its names", "owned by llm")
	page.prefer("dark")
	page.screenshot("demo-name-held")
	page.prefer("light")
	page.observed(`^The new set llm left 4 of the old one’s 4 children`)
	page.act("resize")
	page.await("#members", "is joining")
	page.screenshot("demo-joining")
	page.observed(`^Two members joined at once, and etcd had 5 voters .* none repeated\.$`)
	page.act("resize")
	page.observed(`^etcd-3 and etcd-4 left, and etcd had 3 voters .* none repeated\.$`)
	page.act("quorum")
	page.await("#banners", "s old")
	page.observed(`^2 of etcd’s 3 members were frozen for .* none repeated\.$`)
	page.awaitNone("#banners p")

	page.act("race")
	page.observed(`^Written the usual way, a stale write lowered the bound.*; with Tenure, the stale write was refused`)
	page.await(".race h3", "The usual way: ▲ damage", "With Tenure: ✓ safe")
	page.run(chromedp.EmulateViewport(1366, 768))
	page.screenshot("demo-race-laptop")
	page.run(chromedp.EmulateViewport(1600, 900))

	page.act("duplicate")
	page.observed(`^A duplicate was refused the address of (tso-\d), and exited with status 1 .* kept its registration\.$`)
	page.act("upgrade")
	page.observed(`^The workload went from 1.1.0 to 1.2.0 .* only once no replica of 1.1.0 was left\.$`)
	page.await("#leases", "workload-a", "workload-b", "workload-c")
	page.act("roll")
	f.Require(status(f.Scope, http.MethodPost, url+"demo/act") == http.StatusConflict, "two actions ran at once")
	page.observed(`^3 instances of tso were replaced .* none repeated\.$`)
	page.act("kill")
	page.observed(`^tso-\d was killed and tso-\d took over .* none repeated\.$`)
	page.act("cut-off")
	page.observed(`^tso-\d was cut off from etcd and tso-\d took over .* none repeated\.$`)
	page.act("freeze")
	page.observed(`^tso-\d was frozen, tso-\d took over .* etcd refused the late write .* none repeated\.$`)
	page.click(`.marks a[aria-label^="etcd refused a write"]`)
	page.await("#details", "etcd refused a write")
	page.screenshot("demo") // "make picture" puts this one in the README.
	f.Require(status(f.Scope, http.MethodGet, eval[string](page, `document.querySelector("#trace a").href`)) == http.StatusOK, "the trace has no page")
	f.Require(page.text("#repeated") == "0", "timestamps repeated")
}
