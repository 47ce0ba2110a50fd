//go:build browser

package browser_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/tenure/tenure/e2e/harness"
)

var (
	programs    harness.Local
	browser     context.Context
	screenshots string
)

func TestMain(m *testing.M) {
	harness.RunTests(m, func(s *harness.Scope) {
		names := []string{"chromium", "chromium-browser", "google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"}
		i := slices.IndexFunc(names, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
		s.Require(i >= 0, `these tests need Chromium or Chrome on PATH; on Debian, run "apt-get install chromium"`)
		programs = harness.Build(s, "./services/cmd/...", "./operators/cmd/...", "./tools/cmd/tenure", "./e2e/cmd/tenure-demo")
		screenshots = filepath.Join(harness.Checkout(s), "bin", "screenshots")
		s.Must(os.MkdirAll(screenshots, 0o750))

		// chromedp turns the sandbox off by itself, and only for root.
		allocator, stop := chromedp.NewExecAllocator(context.WithoutCancel(s.Ctx), slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
			chromedp.ExecPath(names[i]), chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(2 * time.Minute),
		})...)
		s.Defer(stop)
		browser, stop = chromedp.NewContext(allocator)
		s.Defer(stop)
		s.Must(chromedp.Do(browser))
	})
}

// A tab is one page of the browser. The test fails if the page throws, breaks its content security policy, or
// fetches anything from another origin.
type tab struct {
	*harness.Scope
	ctx context.Context
}

func openTab(t *testing.T, s *harness.Scope, url string) tab {
	// A window of its own keeps the page visible, and the console refreshes only a visible page.
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithNewBrowserContext())
	var (
		mu       sync.Mutex
		problems []string
	)
	t.Cleanup(func() {
		closeTab()
		mu.Lock()
		defer mu.Unlock()
		if len(problems) > 0 {
			t.Errorf("the page had problems:\n%s", strings.Join(problems, "\n"))
		}
	})
	origin := strings.Join(strings.SplitN(url, "/", 4)[:3], "/")
	s.Must(chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			problems = append(problems, e.ExceptionDetails.Text+" "+e.ExceptionDetails.Exception.Description)
		case *log.EventEntryAdded:
			if e.Entry.Source == "security" {
				problems = append(problems, e.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(e.Request.URL, origin+"/") {
				problems = append(problems, "it fetched "+e.Request.URL)
			}
		}
	}))
	page := tab{s, ctx}
	page.run(chromedp.EmulateViewport(1600, 900), chromedp.Navigate(url))
	return page
}

func (p tab) run(actions ...chromedp.Action[chromedp.Void]) { p.Must(chromedp.Do(p.ctx, actions...)) }

// eval returns the value of a JavaScript expression, in which each %s is an argument as JSON.
func eval[T any](p tab, expression string, args ...string) T {
	quoted := make([]any, len(args))
	for i, arg := range args {
		text, err := json.Marshal(arg)
		p.Must(err)
		quoted[i] = text
	}
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(expression, quoted...)))
	p.Must(err)
	return value
}

// text returns the text of all the elements that match and that are not hidden, one on each line.
func (p tab) text(selector string) string {
	return eval[string](p, `[...document.querySelectorAll(%s)].filter(e => !e.closest("[hidden]")).map(e => e.textContent.replace(/\s+/g, " ")).join("\n")`, selector)
}

func (p tab) count(selector string) int {
	return eval[int](p, `document.querySelectorAll(%s).length`, selector)
}

func (p tab) url() string { return eval[string](p, `location.href`) }

func (p tab) until(selector, what string, cond func(text string) bool) {
	var text string
	err := harness.Poll(p.Ctx, 50*time.Millisecond, selector+" "+what, func() bool { text = p.text(selector); return cond(text) })
	p.Require(err == nil, "%v; it has %q", err, text)
}

// await waits until the elements that match have every one of the texts.
func (p tab) await(selector string, texts ...string) {
	p.until(selector, fmt.Sprintf("has %q", texts), func(text string) bool {
		return !slices.ContainsFunc(texts, func(want string) bool { return !strings.Contains(text, want) })
	})
}

func (p tab) awaitNone(selector string) {
	p.until(selector, "is gone", func(text string) bool { return text == "" })
}

// click clicks on the first element that matches. It does not aim the mouse, because a live page moves.
func (p tab) click(selector string) {
	p.Until(selector+" exists", func() bool {
		return eval[bool](p, `(e => !!e && (e.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true})), true))(document.querySelector(%s))`, selector)
	})
}

// clickWithMouse is for a page that has been paused.
func (p tab) clickWithMouse(selector string) {
	at := eval[[2]float64](p, `(b => [b.left + b.width / 2, b.top + b.height / 2])(document.querySelector(%s).getBoundingClientRect())`, selector)
	p.run(chromedp.MouseClickXY(at[0], at[1]))
}

func (p tab) press(keys ...string) {
	for _, key := range keys {
		p.run(chromedp.KeyEvent(key))
	}
}

// search presses the slash, and types. KeyEvent would also type the slash, which a keyboard does not if the page has taken the key.
func (p tab) search(text string) {
	_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"})
	p.Must(err)
	p.press(text)
}

func (p tab) prefer(colours string) {
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: colours}}})
	p.Must(err)
}

// screenshot saves the whole page. It fails if the page is wider than the window.
func (p tab) screenshot(name string) {
	image, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
	p.Must(err)
	p.Must(os.WriteFile(filepath.Join(screenshots, name+".png"), image, 0o600))
	p.Require(eval[bool](p, `document.documentElement.scrollWidth <= innerWidth`), "in the state %s, the page scrolls sideways", name)
}
