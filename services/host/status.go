package host

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	healthpb "google.golang.org/grpc/health/grpc_health_v1"
)

type phase int

const (
	starting phase = iota
	serving
	stopping
)

func (in *Instance) enterPhase(p phase) { in.update(func() { in.phase = max(in.phase, p) }) }

// whyNotReady returns why /readyz and gRPC health fail, or nil. A standby is ready: it redirects
// clients, and can take over. The caller holds in.mu.
func (in *Instance) whyNotReady() error {
	switch in.phase {
	case starting:
		return errors.New("not registered yet")
	case stopping:
		return errors.New("shutting down")
	case serving:
	}
	return in.problem(time.Now())
}

// reportHealth brings gRPC health up to date. The caller holds in.mu.
func (in *Instance) reportHealth() {
	state := healthpb.HealthCheckResponse_SERVING
	if in.whyNotReady() != nil {
		state = healthpb.HealthCheckResponse_NOT_SERVING
	}
	in.health.SetServingStatus("", state)
}

func (in *Instance) serveReady(w http.ResponseWriter, r *http.Request) {
	in.mu.Lock()
	err := in.whyNotReady()
	in.mu.Unlock()
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	serveOK(w, r)
}

func serveOK(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") }

func (in *Instance) serveHTTP(ctx context.Context) (stop func(), err error) {
	if in.cfg.HTTPAddr == "" {
		return func() {}, nil
	}
	listener, err := listen(ctx, "--http-addr", in.cfg.HTTPAddr)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", serveOK)
	mux.HandleFunc("GET /readyz", in.serveReady)
	if in.cfg.Metrics != nil {
		mux.Handle("GET /metrics", in.cfg.Metrics)
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	var served sync.WaitGroup
	served.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			in.log.ErrorContext(ctx, "metrics and probes stopped", "error", err)
		}
	})
	in.log.InfoContext(ctx, "listening for metrics and probes", "http_addr", listener.Addr().String())
	return func() {
		_ = server.Close()
		served.Wait()
	}, nil
}
