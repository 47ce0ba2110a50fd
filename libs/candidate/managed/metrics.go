package managed

import (
	"context"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/tenure/tenure/libs/candidate/internal/series"
)

// registering keeps two calls of Start from both adding the series, which would break /metrics.
var registering sync.Mutex

// serveMetrics adds the candidate's series to the manager's /metrics. It leaves them out if they are
// there already, as when the program exports OpenTelemetry's metrics to that registry.
func serveMetrics(ctx context.Context) error {
	series.Leading.Add(ctx, 0) // Create the series, so that an alert can fire before anyone has led.
	registering.Lock()
	defer registering.Unlock()
	families, _ := metrics.Registry.Gather()
	for _, family := range families {
		if family.GetName() == prometheusName(series.Leading) {
			return nil
		}
	}
	return metrics.Registry.Register(collector{})
}

func prometheusName(s *series.Series) string {
	if s.IsCounter {
		return strings.ReplaceAll(s.Name, ".", "_") + "_total"
	}
	return strings.ReplaceAll(s.Name, ".", "_")
}

type collector struct{}

// Describe describes nothing, because a series' labels are known only once it has a value.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (collector) Collect(values chan<- prometheus.Metric) {
	for _, s := range series.All {
		kind := prometheus.GaugeValue
		if s.IsCounter {
			kind = prometheus.CounterValue
		}
		for cause, total := range s.Totals() {
			labels := prometheus.Labels{}
			if cause != "" {
				labels["cause"] = cause
			}
			values <- prometheus.MustNewConstMetric(prometheus.NewDesc(prometheusName(s), s.Help, nil, labels), kind, float64(total))
		}
	}
}
