package program

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// serverCheck returns a readiness check that asks the API server, because a cache looks synced long
// after the server has gone. It logs each change of its result.
func serverCheck(mgr manager.Manager) (healthz.Checker, error) {
	server, err := discovery.NewDiscoveryClientForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	var failing atomic.Bool
	return func(r *http.Request) error {
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()
		err := server.RESTClient().Get().AbsPath("/version").Do(ctx).Error()
		switch failed := failing.Swap(err != nil); {
		case err != nil && !failed:
			slog.WarnContext(ctx, "not ready: the API server does not answer", "error", err)
		case err == nil && failed:
			slog.InfoContext(ctx, "the API server answers again")
		}
		return err
	}, err
}
