// Package load calls a timestamp service without pause, and checks the answers.
package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/api/tso"
)

// callTimeout is how long one call may take before it counts as failed.
const callTimeout = 30 * time.Second

// slowCall is how long a call may take without being recorded for [Load.Slow].
const slowCall = 100 * time.Millisecond

// A Source is one client's way to get a timestamp.
type Source func(context.Context) (tso.Timestamp, error)

// A Load is a set of callers, each of which calls again as soon as it is answered.
type Load struct {
	scope   *harness.Scope
	stop    context.CancelFunc
	running sync.WaitGroup
	callers []*caller

	newest  atomic.Uint64 // the largest timestamp that any call has returned
	longest atomic.Int64  // the slowest call since the last Gap
}

type caller struct {
	answered atomic.Int64
	got      []tso.Timestamp
	slow     []Interval
	report   Report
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
	l := &Load{scope: s, stop: stop}
	s.Defer(l.running.Wait)
	for _, source := range slices.Repeat(sources, n) {
		c := new(caller)
		l.callers = append(l.callers, c)
		l.running.Go(func() {
			for ctx.Err() == nil {
				l.call(ctx, c, source)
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

func (l *Load) call(ctx context.Context, c *caller, source Source) {
	callCtx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	floor, start := tso.Timestamp(l.newest.Load()), time.Now()
	ts, err := source(callCtx)
	if err != nil {
		// The client itself detects a timestamp that goes back. Count that as out of order.
		if errors.Is(err, tso.ErrWentBack) {
			c.report.OutOfOrder++
		} else if ctx.Err() == nil {
			if c.report.Failed++; c.report.FirstError == nil {
				c.report.FirstError = err
			}
		}
		return
	}
	end := time.Now()
	if end.Sub(start) > slowCall {
		c.slow = append(c.slow, Interval{start, end})
	}
	storeMax(&l.longest, int64(end.Sub(start)))
	storeMax(&l.newest, uint64(ts))
	if ts <= floor {
		c.report.OutOfOrder++
	}
	c.got = append(c.got, ts)
	c.answered.Add(1)
}

// storeMax raises an atomic value to at least to.
func storeMax[T int64 | uint64](cell interface {
	Load() T
	CompareAndSwap(T, T) bool
}, to T,
) {
	for old := cell.Load(); old < to && !cell.CompareAndSwap(old, to); {
		old = cell.Load()
	}
}

// Gap waits until every caller has been answered in a call that began after now.
// It returns the longest that any call has taken since the last Gap.
func (l *Load) Gap() time.Duration {
	for _, c := range l.callers {
		want := c.answered.Load() + 2 // The first may have begun already.
		l.scope.Until("every caller is served", func() bool { return c.answered.Load() >= want })
	}
	return time.Duration(l.longest.Swap(0))
}

// Calls returns how many calls have been answered.
func (l *Load) Calls() (n int64) {
	for _, c := range l.callers {
		n += c.answered.Load()
	}
	return n
}

// Slow returns the calls that were answered after more than 100 ms. Call it after Stop.
func (l *Load) Slow() (calls []Interval) {
	for _, c := range l.callers {
		calls = append(calls, c.slow...)
	}
	return calls
}

// Stop ends the callers, and returns what they saw. It may be called again.
func (l *Load) Stop() Report {
	l.stop()
	l.running.Wait()
	var (
		total Report
		all   []tso.Timestamp
	)
	for _, c := range l.callers {
		all = append(all, c.got...)
		total.Failed += c.report.Failed
		total.OutOfOrder += c.report.OutOfOrder
		if total.FirstError == nil {
			total.FirstError = c.report.FirstError
		}
	}
	slices.Sort(all)
	total.Calls = len(all)
	total.Repeated = total.Calls - len(slices.Compact(all))
	return total
}
