package apiserver

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// A Proxy forwards requests to the API server as one user. It counts them, and can hold some back.
type Proxy struct {
	server *httptest.Server
	hung   atomic.Pointer[string]

	total, statusWrites atomic.Int64

	mu        sync.Mutex
	traps     []*Trap // those that have caught nothing yet
	requests  map[string]int
	forbidden []string
}

// NewProxy listens on a free port of host. It needs no credentials: every caller acts as user.
func NewProxy(host string, user *rest.Config) (*Proxy, error) {
	target, err := url.Parse(user.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(user)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return nil, err
	}
	p := &Proxy{requests: map[string]int{}}
	forward := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport, FlushInterval: -1,
		ModifyResponse: p.record, ErrorLog: log.New(io.Discard, "", 0),
	}
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path := p.hung.Load(); path != nil && strings.HasSuffix(r.URL.Path, *path) {
			_, _ = io.Copy(io.Discard, r.Body) // Until the body is read, net/http cannot notice a disconnect.
			<-r.Context().Done()
			return
		}
		if t := p.takeTrap(r); t != nil {
			t.Header = r.Header.Clone()
			close(t.caught)
			defer close(t.answered)
			select {
			case <-t.released:
			case <-t.ctx.Done():
			}
		}
		forward.ServeHTTP(w, r)
	})
	p.server = &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}}
	p.server.Start()
	return p, nil
}

func (p *Proxy) record(resp *http.Response) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := resp.Request
	if strings.Contains(r.URL.Path, "/namespaces/") && r.URL.Query().Get("watch") != "true" {
		p.requests[r.Method]++
		p.total.Add(1)
		if r.Method != http.MethodGet && strings.HasSuffix(r.URL.Path, "/status") {
			p.statusWrites.Add(1)
		}
	}
	if resp.StatusCode == http.StatusForbidden {
		p.forbidden = append(p.forbidden, r.Method+" "+r.URL.Path)
	}
	return nil
}

// Requests counts the answered requests for namespaced objects, by method. It leaves out watches.
func (p *Proxy) Requests() map[string]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.requests)
}

// Total is the sum of Requests.
func (p *Proxy) Total() int { return int(p.total.Load()) }

// StatusWrites counts those of Requests that wrote a status subresource.
func (p *Proxy) StatusWrites() int { return int(p.statusWrites.Load()) }

// Forbidden returns the requests that the user had no right to make.
func (p *Proxy) Forbidden() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.forbidden
}

// WriteKubeconfig writes a kubeconfig whose server is the proxy, with a default namespace.
func (p *Proxy) WriteKubeconfig(path, namespace string) error {
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"proxy": {Server: p.server.URL}},
		Contexts:       map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy", Namespace: namespace}},
		CurrentContext: "proxy",
	}, path)
}

// Close stops the proxy.
func (p *Proxy) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
}

// Hang makes the proxy never answer a request whose URL ends with path.
func (p *Proxy) Hang(path string) { p.hung.Store(&path) }

// A Trap holds back one request.
type Trap struct {
	// Header is the request's header. It is set once Wait has returned.
	Header http.Header

	ctx                        context.Context
	method, path               string
	caught, released, answered chan struct{}
}

// Hold catches the next request that has the method and whose URL ends with path. It holds that
// request until Deliver is called or ctx ends.
func (p *Proxy) Hold(ctx context.Context, method, path string) *Trap {
	t := &Trap{nil, ctx, method, path, make(chan struct{}), make(chan struct{}), make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.traps = append(p.traps, t)
	return t
}

// takeTrap returns the trap that catches r, or nil.
func (p *Proxy) takeTrap(r *http.Request) *Trap {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, t := range p.traps {
		if r.Method == t.method && strings.HasSuffix(r.URL.Path, t.path) {
			p.traps = slices.Delete(p.traps, i, i+1)
			return t
		}
	}
	return nil
}

// Wait waits until the request has been caught.
func (t *Trap) Wait() error { return t.await(t.caught) }

// Deliver passes the request on, and waits for its answer.
func (t *Trap) Deliver() error {
	close(t.released)
	return t.await(t.answered)
}

func (t *Trap) await(event chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-t.ctx.Done():
		return fmt.Errorf("waiting for %s %s: %w", t.method, t.path, context.Cause(t.ctx))
	}
}
