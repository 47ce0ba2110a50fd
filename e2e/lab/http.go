package lab

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// Get fetches a path from the process's --http-addr.
func (p *Process) Get(ctx context.Context, path string) (status int, body string, err error) {
	address, err := p.AwaitValue(ctx, "http_addr")
	if err != nil {
		return 0, "", err
	}
	return get(ctx, address, path)
}

func get(ctx context.Context, address, path string) (status int, body string, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return 0, "", err
	}
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, "", err
	}
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(page), err
}

// Metric returns the value of a series, given as on the /metrics page.
func (p *Process) Metric(ctx context.Context, series string) (float64, error) {
	address, err := p.AwaitValue(ctx, "http_addr")
	if err != nil {
		return 0, err
	}
	return Metric(ctx, address, series)
}

// Metric is the same for a process that does not log its address.
func Metric(ctx context.Context, address, series string) (float64, error) {
	_, page, err := get(ctx, address, "/metrics")
	if err != nil {
		return 0, err
	}
	for line := range strings.SplitSeq(page, "\n") {
		if value, ok := strings.CutPrefix(line, series+" "); ok {
			return strconv.ParseFloat(value, 64)
		}
	}
	return 0, fmt.Errorf("%s has no series %s", address, series)
}
