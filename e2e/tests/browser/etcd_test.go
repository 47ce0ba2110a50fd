//go:build browser

package browser_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
)

const testTimeout = 2 * time.Minute

type fixture struct {
	*testing.T
	*harness.Testbed
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	return fixture{t, harness.NewTestbed(t, programs, testTimeout)}
}

// startConsole returns the process and its URL. Unless the flags say otherwise, it shows only the testbed's etcd.
func (f fixture) startConsole(flags ...string) (*harness.Process, string) {
	if len(flags) == 0 || strings.HasPrefix(flags[0], "--trace-url") || strings.HasPrefix(flags[0], "--listen-addr") {
		flags = append(flags, "--only=etcd", "--endpoints="+strings.Join(f.Endpoints, ","))
	}
	p := f.Start("console", "tenure", append([]string{"console", "--listen-addr=127.0.0.1:0"}, flags...)...)
	f.Until("the console prints its URL", func() bool { return strings.HasSuffix(p.Output(), "\n") || p.Exited() })
	f.Require(!p.Exited(), "the console exited: %s", p.Logged(""))
	return p, strings.TrimSpace(p.Output())
}

func (f fixture) open(url string) tab { return openTab(f.T, f.Scope, url) }

func (f fixture) holder(name string) *claim.Holder {
	holder, err := claim.NewHolder(f.Client, claim.Config{Name: name, TTL: time.Minute, History: true, Logger: slog.New(slog.DiscardHandler)})
	f.Must(err)
	f.Defer(func() { _ = holder.Close() })
	return holder
}

func (f fixture) acquire(ctx context.Context, holder, key, data string) *claim.Claim {
	held, err := f.holder(holder).Acquire(ctx, key, []byte(data))
	f.Must(err)
	return held
}

// status returns the status of a request with the given headers, which are names and values in turn.
func status(s *harness.Scope, method, url string, headers ...string) int {
	req, err := http.NewRequestWithContext(s.Ctx, method, url, strings.NewReader("do=kill"))
	s.Must(err)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	s.Must(err)
	s.Must(resp.Body.Close())
	s.Require(strings.HasPrefix(resp.Header.Get("Content-Security-Policy"), "default-src 'none';"), "%s %s has no content security policy", method, url)
	return resp.StatusCode
}

// bar selects the solid bar of a tenure.
func bar(holder string, token claim.Token) string {
	return fmt.Sprintf(`.bars a[aria-label^="%s on "][aria-label$=", token %d"]`, holder, token)
}

func TestTimelineBeginsWithHistoryFollowsChangesAndCanBeShared(t *testing.T) {
	f := newFixture(t)
	f.StartEmbeddedEtcd(claimtest.Config{})
	tso := f.StartService("tso", 2)
	primary := func() election.Primary {
		tso.Primary()
		p, err := election.Current(f.Ctx, f.Client, harness.Key("tso", "primary"))
		f.Must(err)
		return p
	}
	first := primary()
	time.Sleep(time.Second) // A shorter bar would be hard to click on.
	tso.FailOver(harness.Handover, func() {})
	second := primary()

	_, url := f.startConsole("--trace-url=https://traces.example.com/{id}")
	page := f.open(url)
	page.await("#instances", "tso-1", "tso-2", "primary")
	page.await("#members", "leader", "ok")
	page.press("p")
	page.await("#period", "Paused")
	page.clickWithMouse(bar(first.Name, first.Token))
	page.await("#details", first.Name, fmt.Sprint(first.Token), "handed it over")
	page.press("p")

	tso.FailOver(harness.Kill, func() {})
	third := primary()
	page.await(bar(third.Name, third.Token), third.Name)
	page.await(".bars a:has(.doubtful)", second.Name+" on tso")
	page.await("#period", "last")
	page.click(`#details nav a:nth-child(2)`)
	page.await("#details", fmt.Sprint(second.Token), "It expired")
	f.open(page.url()).await("#details", fmt.Sprint(second.Token), "It expired")

	id := trace.TraceID{0: 0xab, 15: 1}
	traced := trace.ContextWithSpanContext(f.Ctx, trace.NewSpanContext(trace.SpanContextConfig{TraceID: id, SpanID: trace.SpanID{1}, TraceFlags: trace.FlagsSampled}))
	held, waiter := f.acquire(traced, "alice", "/billing/lock", "some data"), f.holder("bob")
	page.await(bar("alice", held.Token()), "alice")
	f.Go(func() { _, _ = waiter.Acquire(f.Ctx, "/billing/lock", nil) })
	page.await(".marks a", "bob asked for it while alice held it")
	page.click(`.label a[aria-label="/billing/lock"]`)
	page.await("#details", "alice", "still held", "some data", "bob asked")
	f.Require(page.count(`#trace a[href="https://traces.example.com/`+id.String()+`"]`) == 1, "the trace is %q", page.text("#trace"))
	page.screenshot("etcd-light")
	page.prefer("dark")
	page.screenshot("etcd-dark")
	page.run(chromedp.EmulateViewport(800, 1000))
	page.screenshot("etcd-narrow")
}

func TestEverythingCanBeReachedByKeyboard(t *testing.T) {
	f := newFixture(t)
	f.StartEmbeddedEtcd(claimtest.Config{})
	f.acquire(f.Ctx, "alice", "/a", "")
	held := f.acquire(f.Ctx, "bob", "/b", "")
	_, url := f.startConsole()
	page := f.open(url)
	page.await(".bars", "alice", "bob")

	page.press(kb.ArrowRight, kb.ArrowRight, kb.ArrowDown)
	// The page is redrawn several times meanwhile, and must keep the focus.
	f.acquire(f.Ctx, "carol", "/0", "")
	page.await(".bars", "carol")
	page.press(kb.Enter)
	page.await("#details", "bob", fmt.Sprint(held.Token()))
	page.screenshot("keyboard")
	page.press(kb.Escape)
	page.awaitNone("#holder")
	page.press("p")
	page.await("#period", "Paused")
	page.press("-")
	page.await("#period", "5 min")
	page.press("p")
	page.await("#period", "last 5 min")
	page.press("t")
	f.Until("the page is dark", func() bool {
		return eval[string](page, `getComputedStyle(document.documentElement).colorScheme`) == "dark"
	})
	page.search("ALI")
	page.await("#count", "1 of 3")
	page.await(".bars", "alice")
	page.press("x")
	page.await("#timeline", "No name matches")
	page.screenshot("no-match")
}

func TestUsersTextStaysTextAndOtherHostsAreRefused(t *testing.T) {
	const markup = `"><img src=x onerror=document.title='owned'></title></svg><script>document.title='owned'</script>&amp;`
	f := newFixture(t)
	f.StartEmbeddedEtcd(claimtest.Config{})
	f.acquire(f.Ctx, markup, "/"+markup+"\xff#&=", markup+"\x00\xff")
	f.acquire(f.Ctx, strings.Repeat("長", 150)+"\u202egnol", "/"+strings.Repeat("long", 900), strings.Repeat("x", 5000))
	_, url := f.startConsole()
	page := f.open(url)
	page.click(`.label a`)
	page.await("#holder", markup)
	page.await("#data", markup)
	page.click(`.lane:nth-of-type(3) .label a`)
	page.await("#holder", "長")
	page.screenshot("odd-text")
	page.search(markup)
	page.await("#count", "1 of 2")
	f.Require(page.count("main img, body script") == 0 && eval[string](page, `document.title`) == "Tenure console", "a name was taken for markup")

	for want, request := range map[int][]string{
		http.StatusOK:                 {http.MethodGet, "", "Host", "localhost:1"},
		http.StatusMisdirectedRequest: {http.MethodGet, "", "Host", "rebound.example.com"},
		http.StatusBadRequest:         {http.MethodGet, "?span=never"},
		http.StatusMethodNotAllowed:   {http.MethodPost, ""},
		http.StatusNotFound:           {http.MethodPost, "demo/act"},
	} {
		got := status(f.Scope, request[0], url+request[1], request[2:]...)
		f.Require(got == want, "%q got the status %d, want %d", request, got, want)
	}
}

func TestPageSaysHowOldItIsAndRecoversByItself(t *testing.T) {
	f := newFixture(t)
	f.StartEmbeddedEtcd(claimtest.Config{Members: 3, Private: true})
	f.Etcd.Stop()
	address := "--listen-addr=" + f.ReservePort()
	console, url := f.startConsole(address)
	page := f.open(url)
	page.await("#banners", "etcd cannot be read")
	page.screenshot("never-connected")
	f.Must(f.Etcd.Restart(f.Ctx))
	page.await("#timeline", "Nothing is held yet")
	page.awaitNone("#banners p")
	page.screenshot("empty")

	// Whichever member has the watch, the page goes on with the other two.
	for member := range 3 {
		heal := f.Etcd.Silence(member)
		f.acquire(f.Ctx, fmt.Sprint("holder-", member), fmt.Sprint("/name/", member), "")
		page.await(".bars", fmt.Sprint("holder-", member))
		heal()
	}

	f.Etcd.Stop(1, 2)
	page.await("#banners", "This picture of it is", "s old", "no quorum: 1 of its 3")
	page.await(".bars", "holder-0")
	f.Require(page.count("rect.unknown") == 3, "the time since then is not shaded")
	page.screenshot("no-quorum")
	f.Must(f.Etcd.Restart(f.Ctx))
	page.awaitNone("#banners p")

	// What happened while the console itself stood still must keep its own time.
	f.Must(console.Freeze())
	brief, began := f.acquire(f.Ctx, "brief", "/name/brief", ""), time.Now()
	time.Sleep(2500 * time.Millisecond) // A stall of under two seconds does not count as one.
	f.Must(brief.Release(f.Ctx))
	page.await("#lost", "s old")
	f.Must(console.Resume())
	page.click(`.label a[aria-label="/name/brief"]`)
	page.await("#details", "Its holder released it")
	shown, err := time.ParseInLocation("2006 Jan 2, 15:04:05.000", began.Format("2006 ")+page.text("#began"), time.Local)
	f.Require(err == nil && !shown.After(began) && !strings.HasSuffix(page.text("#length"), "ms"), "the page says: %s", page.text("#details"))

	console.Kill()
	page.await("#lost", "The connection to the console is lost", "s old")
	page.screenshot("console-gone")
	f.acquire(f.Ctx, "meanwhile", "/name/3", "")
	f.startConsole(address)
	page.await(".bars", "meanwhile")
	page.awaitNone("#lost")
}

func TestTenThousandNamesAreGroupedAndTabsCostEtcdNothing(t *testing.T) {
	f := newFixture(t)
	f.StartEmbeddedEtcd(claimtest.Config{Private: true})
	lease, err := f.Client.Grant(f.Ctx, 600)
	f.Must(err)
	var puts []clientv3.Op
	for i := range 10_000 {
		key := fmt.Sprintf("/locks/%s/order-%d", []string{"eu", "us", "asia"}[i%3], i)
		puts = append(puts, clientv3.OpPut(key, fmt.Sprintf(`{"v":1,"holder":"worker-%d","incarnation":"x"}`+"\n", i%20), clientv3.WithLease(lease.ID)))
	}
	for batch := range slices.Chunk(puts, 100) {
		_, err := f.Client.Txn(f.Ctx).Then(batch...).Commit()
		f.Must(err)
	}
	link := f.Link()
	var requests atomic.Int64
	link.Hold(func(claimtest.Request) bool { requests.Add(1); return false }) // It counts requests, and holds none.
	_, url := f.startConsole("--only=etcd", "--endpoints="+link.Endpoint())
	page := f.open(url)
	page.await(".bars", "3,334 names · 20 holders")
	page.screenshot("many-folders")
	page.click(`.label a[aria-label^="Open /locks/eu/"]`)
	page.await("#paging", "1 / 209")
	page.press(".")
	page.await(".label", "/locks/eu/order-48")
	f.Require(page.count(".lane") == 17, "the page has %d lanes", page.count(".lane"))
	page.screenshot("many-page")
	page.search("order-9999")
	page.await("#count", "1 of 10,000")

	// The console's own polls make under ten requests a second.
	const views = 200
	before, began := requests.Load(), time.Now()
	for i := range views {
		status(f.Scope, http.MethodGet, fmt.Sprintf("%s?key=/locks/eu/order-%d&q=%[2]d", url, 3*i))
	}
	made, took := requests.Load()-before, time.Since(began)
	t.Logf("a view took %v, and etcd got %d requests", took/views, made)
	f.Require(float64(made) < 10*(took.Seconds()+1), "etcd got %d requests in %v", made, took)
}
