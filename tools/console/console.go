// Package console is the page that "tenure console" serves: a live timeline of who holds each name, on etcd and
// on Kubernetes. It is a package of its own so that a demo can serve the same page with an [Addition].
//
// One set of watches keeps a picture in memory, and each request is drawn from that. So open tabs cost etcd
// and the API server nothing. The page is rendered on the server, and its URL is all of its state. Its script
// only fetches that URL again and again, and handles the keyboard.
//
// The console never writes to etcd or Kubernetes. It has no login.
package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html/template"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/claim/membership"
)

// Config says what a [Console] shows. It needs Etcd, Kubernetes or both.
type Config struct {
	Etcd *etcdflags.Config
	// Prefix limits the keys that are followed. Services and jobs are recognised by Etcd.Prefix.
	Prefix string
	// DialPeer is as for [membership.Inspect].
	DialPeer membership.DialFunc

	Kubernetes *rest.Config
	// Namespace is empty for all of them.
	Namespace string

	// An optional source may not exist. Until it has answered, the page does not treat its silence as a fault.
	EtcdIsOptional, KubernetesIsOptional bool

	// Hosts are the names by which the page may be reached, besides localhost and IP addresses.
	Hosts []string
	// TraceURL has "{id}" where a trace's id goes. If it is empty, the page shows the id without a link.
	TraceURL string
	Addition Addition
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// An Addition puts more on the page.
type Addition interface {
	// Panel returns what to show above the timeline.
	Panel() template.HTML
	// The handler gets the requests under /demo/, except for changes that another origin asks for.
	http.Handler
}

// A Console serves the page.
type Console struct {
	cfg        Config
	etcd       *etcdSource       // nil if it is not shown
	kubernetes *kubernetesSource // nil if it is not shown

	mu       sync.Mutex
	latest   *picture
	reported map[string][]refusal // by key
}

// New checks the settings. It makes no request.
func New(cfg Config) (*Console, error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	c := &Console{cfg: cfg, reported: map[string][]refusal{}}
	if link, err := url.Parse(strings.ReplaceAll(cfg.TraceURL, "{id}", "0")); cfg.TraceURL != "" &&
		(err != nil || !strings.Contains(cfg.TraceURL, "{id}") || (link.Scheme != "http" && link.Scheme != "https" && link.Scheme != "")) {
		return nil, fmt.Errorf("--trace-url: %q must be an http or https URL that has {id} in it", cfg.TraceURL)
	}
	if cfg.Etcd != nil {
		c.etcd = &etcdSource{cfg: cfg, health: newHealth("etcd", cfg.EtcdIsOptional, cfg.Logger)}
	}
	if cfg.Kubernetes != nil {
		var err error
		if c.kubernetes, err = newKubernetesSource(cfg); err != nil {
			return nil, fmt.Errorf("--kubeconfig: %w", err)
		}
	}
	if c.etcd == nil && c.kubernetes == nil {
		return nil, errors.New("there is neither an etcd nor a Kubernetes cluster to show")
	}
	return c, nil
}

// Serve follows the sources and serves the page until ctx ends, and then returns nil. It closes the listener.
func (c *Console) Serve(ctx context.Context, listener net.Listener) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if c.etcd != nil {
		tasks.Go(func() { c.etcd.health.keepTrying(ctx, c.etcd.follow) })
	}
	if c.kubernetes != nil {
		tasks.Go(func() { c.kubernetes.health.keepTrying(ctx, c.kubernetes.follow) })
	}
	server := &http.Server{Handler: c.handler(), ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// MarkRefusal marks, in the lane of an etcd key, a refusal that has just happened and has left no trace in etcd.
func (c *Console) MarkRefusal(key, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reported[key] = appendRefusal(c.reported[key], refusal{time.Now(), text})
}
