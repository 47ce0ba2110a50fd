package host

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
)

type phase int

const (
	starting phase = iota
	serving
	stopping
)

// status is the readiness that both /readyz and gRPC health report. A standby is
// ready: it redirects clients, and can take over.
type status struct {
	health *health.Server

	mu    sync.Mutex
	phase phase
	etcd  error // of the last read
}

func newStatus() *status {
	s := &status{health: health.NewServer()}
	s.enter(starting)
	return s
}

func (s *status) enter(p phase) { s.update(func() { s.phase = max(s.phase, p) }) }

func (s *status) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	state := healthpb.HealthCheckResponse_SERVING
	if s.phase != serving || s.etcd != nil {
		state = healthpb.HealthCheckResponse_NOT_SERVING
	}
	s.health.SetServingStatus("", state)
}

func (s *status) serveReady(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	phase, etcd := s.phase, s.etcd
	s.mu.Unlock()
	switch {
	case phase == starting:
		http.Error(w, "not registered yet", http.StatusServiceUnavailable)
	case phase == stopping:
		http.Error(w, "shutting down", http.StatusServiceUnavailable)
	case etcd != nil:
		http.Error(w, "cannot reach etcd: "+etcd.Error(), http.StatusServiceUnavailable)
	default:
		serveOK(w, r)
	}
}

func serveOK(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") }

// monitor reads from etcd until ctx ends or the cluster id is gone.
func (in *Instance) monitor(ctx context.Context) error {
	// The limit leaves time for a second try, on another member.
	const interval, limit = 500 * time.Millisecond, 1500 * time.Millisecond
	for {
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return nil
		}
		readCtx, cancel := context.WithTimeout(ctx, limit)
		err := in.checkIdentity(readCtx)
		cancel()
		if errors.Is(err, errIdentity) {
			return err
		}
		in.status.update(func() { in.status.etcd = err })
	}
}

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
	mux.HandleFunc("GET /readyz", in.status.serveReady)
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
	in.log.InfoContext(ctx, "metrics and probes", "http_addr", listener.Addr().String())
	return func() {
		_ = server.Close()
		served.Wait()
	}, nil
}
