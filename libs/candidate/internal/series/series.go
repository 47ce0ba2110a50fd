// Package series has a candidate's metrics. Each goes to OpenTelemetry, and is also totalled here, so
// that package managed can serve it in a program that does not use OpenTelemetry.
package series

import (
	"context"
	"maps"
	"sync"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// Scope is the instrumentation scope of the candidate's spans and metrics.
const Scope = "github.com/tenure/tenure/libs/candidate"

// The metrics.
var (
	Leading       = newGauge("tenure.candidate.leading", "Terms whose work is running.")
	Unelected     = newGauge("tenure.candidate.unelected", "Elections whose Lease has needed a holder for longer than the election controller should take.")
	TermsEnded    = newCounter("tenure.candidate.terms.ended", "Terms that ended, by cause.")
	RefusedWrites = newCounter("tenure.candidate.writes.refused", "Writes of the work that a fence refused.")

	All = []*Series{Leading, Unelected, TermsEnded, RefusedWrites}
)

// A Series is a counter or a gauge, with at most the one attribute "cause".
type Series struct {
	Name, Help string
	IsCounter  bool

	add    func(context.Context, int64, ...metric.AddOption)
	mu     sync.Mutex
	totals map[string]int64
}

func newGauge(name, help string) *Series {
	instrument, _ := otel.Meter(Scope).Int64UpDownCounter(name, metric.WithDescription(help))
	return &Series{Name: name, Help: help, add: instrument.Add, totals: map[string]int64{}}
}

func newCounter(name, help string) *Series {
	instrument, _ := otel.Meter(Scope).Int64Counter(name, metric.WithDescription(help))
	return &Series{Name: name, Help: help, IsCounter: true, add: instrument.Add, totals: map[string]int64{}}
}

// Add adds n, with no attribute.
func (s *Series) Add(ctx context.Context, n int64) {
	s.add(ctx, n)
	s.total("", n)
}

// Count adds one for a cause.
func (s *Series) Count(ctx context.Context, cause string) {
	s.add(ctx, 1, metric.WithAttributes(attribute.String("cause", cause)))
	s.total(cause, 1)
}

func (s *Series) total(cause string, n int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.totals[cause] += n
}

// Totals returns the values by cause. The cause is empty for what Add has added.
func (s *Series) Totals() map[string]int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.totals)
}
