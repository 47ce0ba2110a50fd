// Package load calls a timestamp service without pause, and checks the answers.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/api/tso"
)

// callTimeout is how long one call may take before it counts as failed.
const callTimeout = 30 * time.Second

// slowCall is how long a call may take without being recorded for [Load.Slow].
const slowCall = 100 * time.Millisecond

// A Source gets one timestamp. It is usually a client's Get method.
type Source func(context.Context) (tso.Timestamp, error)

// A Load is a set of callers, each of which calls again as soon as it is answered.
type Load struct {
	scope   *harness.Scope
	stop    context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	answers [][]tso.Timestamp // by caller
	newest  tso.Timestamp     // the largest timestamp that any call has returned
	longest time.Duration     // the slowest call since the last Gap
	slow    []Interval
	report  Report
}

// A Report is what the callers saw.
type Report struct {
	Calls, Failed int
	// Repeated counts timestamps that were handed out before.
	Repeated int
	// OutOfOrder counts calls that got a timestamp no greater than one returned before they began.
	OutOfOrder int
	FirstError error
}

func (r Report) String() string {
	return fmt.Sprintf("%d timestamps: %d repeated, %d out of order, %d calls failed", r.Calls, r.Repeated, r.OutOfOrder, r.Failed)
}

// Violation returns an error if a timestamp was repeated or out of order.
func (r Report) Violation() error {
	if r.Repeated+r.OutOfOrder > 0 {
		return errors.New(r.String())
	}
	return nil
}

// Err is like Violation, but also counts a failed call as an error.
func (r Report) Err() error {
	if r.Failed > 0 {
		return errors.Join(r.Violation(), fmt.Errorf("%d calls failed, the first with: %w", r.Failed, r.FirstError))
	}
	return r.Violation()
}

// Start runs n callers on each source, until Stop is called or the scope closes.
func Start(s *harness.Scope, n int, sources ...Source) *Load {
	ctx, stop := context.WithCancel(s.Ctx)
	l := &Load{scope: s, stop: stop, answers: make([][]tso.Timestamp, n*len(sources))}
	s.Defer(l.running.Wait)
	for caller, source := range slices.Repeat(sources, n) {
		l.running.Go(func() {
			for ctx.Err() == nil {
				l.call(ctx, caller, source)
			}
		})
	}
	return l
}

// NewClient returns a timestamp client that is closed with the scope.
func NewClient(s *harness.Scope, cfg tso.Config) *tso.Client {
	client, err := tso.New(cfg)
	s.Must(err)
	s.Defer(client.Close)
	return client
}

// Against runs n callers on each of two clients of a service, so that order is checked across
// connections too. Each caller sleeps for pause after a call.
func Against(s *harness.Scope, endpoints []string, n int, pause time.Duration) *Load {
	cfg := tso.Config{Endpoints: endpoints}
	return Start(s, n, Paced(NewClient(s, cfg).Get, pause), Paced(NewClient(s, cfg).Get, pause))
}

// Paced sleeps after each call, to leave CPU time for the servers.
func Paced(source Source, pause time.Duration) Source {
	return func(ctx context.Context) (tso.Timestamp, error) {
		defer time.Sleep(pause)
		return source(ctx)
	}
}

func (l *Load) call(ctx context.Context, caller int, source Source) {
	callCtx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	l.mu.Lock()
	newestBefore := l.newest
	l.mu.Unlock()
	start := time.Now()
	ts, err := source(callCtx)
	call := Interval{start, time.Now()}

	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case err == nil:
		l.answers[caller] = append(l.answers[caller], ts)
		l.newest, l.longest = max(l.newest, ts), max(l.longest, call.Length())
		if call.Length() > slowCall {
			l.slow = append(l.slow, call)
		}
		if l.report.Calls++; ts <= newestBefore {
			l.report.OutOfOrder++
		}
	case errors.Is(err, tso.ErrWentBack): // The client itself noticed that a timestamp went back.
		l.report.OutOfOrder++
	case ctx.Err() == nil:
		l.report.Failed++
		l.report.FirstError = cmp.Or(l.report.FirstError, err)
	}
}

// Gap waits until every caller has been answered in a call that began after now.
// It returns the longest that any call has taken since the last Gap.
func (l *Load) Gap() (longest time.Duration) {
	answered := func(caller int) int {
		l.mu.Lock()
		defer l.mu.Unlock()
		return len(l.answers[caller])
	}
	for caller := range l.answers {
		want := answered(caller) + 2 // The first of the two calls may have begun already.
		l.scope.Until("every caller is served", func() bool { return answered(caller) >= want })
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	longest, l.longest = l.longest, 0
	return longest
}

// Calls returns how many calls have been answered.
func (l *Load) Calls() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.report.Calls
}

// Slow returns the calls that were answered after more than 100 ms. Call it after Stop.
func (l *Load) Slow() []Interval { return l.slow }

// Stop ends the callers, and returns what they saw. It may be called again.
func (l *Load) Stop() Report {
	l.stop()
	l.running.Wait()
	all := slices.Concat(l.answers...)
	slices.Sort(all)
	l.report.Repeated = len(all) - len(slices.Compact(all))
	return l.report
}
