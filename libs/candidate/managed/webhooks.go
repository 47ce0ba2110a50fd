package managed

import (
	"net/http"
	"sync"
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// A sharedWebhookServer lets the managers of successive terms use one server. A server keeps the first
// handler for each path, which would go on reading the first term's cache after that has stopped.
type sharedWebhookServer struct {
	webhook.Server
	paths   sync.Map // those that are registered with Server
	current atomic.Pointer[http.ServeMux]
}

// newTerm returns the server for a term's manager, which has none of the earlier terms' handlers.
func (s *sharedWebhookServer) newTerm() webhook.Server {
	handlers := http.NewServeMux()
	s.current.Store(handlers)
	return termWebhookServer{s, handlers}
}

type termWebhookServer struct {
	*sharedWebhookServer
	handlers *http.ServeMux
}

func (s termWebhookServer) WebhookMux() *http.ServeMux { return s.handlers }

func (s termWebhookServer) Register(path string, hook http.Handler) {
	s.handlers.Handle(path, hook)
	if _, known := s.paths.LoadOrStore(path, true); !known {
		s.Server.Register(path, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.current.Load().ServeHTTP(w, r) }))
	}
}
