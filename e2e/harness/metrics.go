package harness

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics returns the samples on the /metrics page at an address.
func Metrics(ctx context.Context, address string) (model.Vector, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return parseMetrics(resp.Body)
}

func parseMetrics(text io.Reader) (model.Vector, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(text)
	if err != nil {
		return nil, err
	}
	return expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
}

// Metric returns the value of one series, such as `requests_total{code="200"}`, at an address.
// A series that is absent is an error.
func Metric(ctx context.Context, address, series string) (float64, error) {
	wanted, err := parseMetrics(strings.NewReader(series + " 0\n"))
	if err != nil {
		return 0, err
	}
	samples, err := Metrics(ctx, address)
	if err != nil {
		return 0, err
	}
	for _, sample := range samples {
		if sample.Metric.Equal(wanted[0].Metric) {
			return float64(sample.Value), nil
		}
	}
	return 0, fmt.Errorf("%s has no series %s", address, series)
}

// HTTPAddress waits until the process has logged the address of its --http-addr.
func (p *Process) HTTPAddress() string { return p.awaitValue("http_addr") }
