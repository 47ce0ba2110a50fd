package live

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/api/tso"
)

const (
	// Each caller rests between its calls, to leave the processors to the platform.
	callers, callerRest = 8, 4 * time.Millisecond
	// The meter keeps a minute of rates.
	sampleInterval, samplesKept = 500 * time.Millisecond, 120
	// remembered is how many of the last timestamps are kept, at least. An older one that came again would be out of order.
	remembered = 100_000
)

// A meter calls the timestamp service for as long as the demo runs, and checks every answer. Unlike
// package load, it needs no more memory as time passes.
type meter struct {
	mu            sync.Mutex
	reading       reading
	newest        tso.Timestamp
	recent, older map[tso.Timestamp]bool
	answeredAt    time.Time
}

// A reading is what the callers have seen.
type reading struct {
	Checked int
	// Repeated counts the timestamps that came twice, or that were no larger than one returned before their call began.
	Repeated int
	// LongestGap is the longest time in which no call was answered, since the last reset. That includes the present one.
	LongestGap time.Duration
	// Rates are per second, the oldest first.
	Rates []int
}

func startMeter(s *harness.Scope, client *tso.Client) *meter {
	m := &meter{recent: map[tso.Timestamp]bool{}}
	for range callers {
		s.Go(func() {
			for harness.Sleep(s.Ctx, callerRest) {
				m.call(s.Ctx, client.Get)
			}
		})
	}
	s.Go(func() {
		for before, since := 0, time.Now(); harness.Sleep(s.Ctx, sampleInterval); {
			m.mu.Lock()
			r := &m.reading
			r.Rates = append(r.Rates[max(len(r.Rates)+1-samplesKept, 0):], int(float64(r.Checked-before)/time.Since(since).Seconds()))
			before, since = r.Checked, time.Now()
			m.mu.Unlock()
		}
	})
	return m
}

func (m *meter) call(ctx context.Context, get func(context.Context) (tso.Timestamp, error)) {
	m.mu.Lock()
	newestBefore := m.newest
	m.mu.Unlock()
	ts, err := get(ctx)

	m.mu.Lock()
	defer m.mu.Unlock()
	if errors.Is(err, tso.ErrWentBack) || (err == nil && (ts <= newestBefore || m.recent[ts] || m.older[ts])) {
		m.reading.Repeated++
	}
	if err != nil {
		return
	}
	if len(m.recent) == remembered {
		m.recent, m.older = map[tso.Timestamp]bool{}, m.recent
	}
	m.reading.Checked, m.reading.LongestGap = m.reading.Checked+1, m.longestGap()
	m.recent[ts], m.newest, m.answeredAt = true, max(m.newest, ts), time.Now()
}

func (m *meter) longestGap() time.Duration {
	if m.answeredAt.IsZero() {
		return 0
	}
	return max(m.reading.LongestGap, time.Since(m.answeredAt))
}

func (m *meter) read() reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.reading
	r.LongestGap = m.longestGap()
	return r
}

func (m *meter) resetGap() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reading.LongestGap = 0
}
