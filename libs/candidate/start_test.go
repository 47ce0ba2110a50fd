package candidate_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/tenure/tenure/libs/candidate/managed"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

func (f fixture) freePort() int {
	free, err := new(net.ListenConfig).Listen(f.ctx, "tcp", "127.0.0.1:0")
	f.ok(err)
	f.ok(free.Close())
	return free.Addr().(*net.TCPAddr).Port
}

func (f fixture) managerOptions() manager.Options {
	return manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}, Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{f.namespace: {}}}}
}

// newWebhookServer returns a server, and the URL of the handler that addWebhook adds.
func (f fixture) newWebhookServer() (webhook.Server, string) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
	f.ok(err)
	dir, port := f.TempDir(), f.freePort()
	f.ok(errors.Join(os.WriteFile(filepath.Join(dir, "tls.crt"), certificate, 0o600), os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600)))
	return webhook.NewServer(webhook.Options{Host: "127.0.0.1", Port: port, CertDir: dir}), fmt.Sprintf("https://127.0.0.1:%d/secrets", port)
}

// addWebhook adds a handler that counts the Secrets in the manager's cache. Like controller-runtime's
// builder, it leaves a path alone that has a handler.
func addWebhook(mgr manager.Manager) {
	if mux := mgr.GetWebhookServer().WebhookMux(); mux != nil {
		if _, path := mux.Handler(&http.Request{URL: &url.URL{Path: "/secrets"}}); path != "" {
			return
		}
	}
	mgr.GetWebhookServer().Register("/secrets", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var secrets corev1.SecretList
		err := mgr.GetClient().List(r.Context(), &secrets)
		fmt.Fprint(w, len(secrets.Items), " secrets ", err)
	}))
}

// awaitPage waits until the page at a URL has the text.
func (f fixture) awaitPage(address, text string) {
	f.Helper()
	web := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}} //nolint:gosec // The test's own server.
	f.until(address+" says "+text, func() bool {
		req, _ := http.NewRequestWithContext(f.ctx, http.MethodGet, address, nil)
		resp, err := web.Do(req)
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		page, _ := io.ReadAll(resp.Body)
		return strings.Contains(string(page), text)
	})
}

type onLog func(line string)

func (f onLog) Write(line []byte) (int, error) {
	f(string(line))
	return len(line), nil
}

// startManaged runs managed.Start until the test ends or stop is called.
func (f fixture) startManaged(mgr manager.Manager, options manager.Options, log *slog.Logger, add func(context.Context, manager.Manager) error) (stop func() error) {
	ctx, cancel := context.WithCancel(f.ctx)
	cfg, result := f.config("a"), make(chan error, 1)
	cfg.Logger = log
	go func() { result <- managed.Start(ctx, mgr, options, cfg, add) }()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-result
	})
	f.Cleanup(func() { _ = stop() })
	return stop
}

func TestStartServesOnAStandbyAndReconcilesOnlyInATerm(t *testing.T) {
	f := newFixture(t)
	f.ok(f.write(admin))
	options, reconciles := f.managerOptions(), make(chan error, 9)
	options.HealthProbeBindAddress, options.Metrics.BindAddress = fmt.Sprint("127.0.0.1:", f.freePort()), fmt.Sprint("127.0.0.1:", f.freePort())
	var hook string
	options.WebhookServer, hook = f.newWebhookServer()
	options.Client.Cache = &client.CacheOptions{DisableFor: []client.Object{&corev1.Pod{}}}
	mgr, err := manager.New(server, options)
	f.ok(err)
	f.ok(mgr.AddReadyzCheck("ping", healthz.Ping))
	addWebhook(mgr)
	stop := f.startManaged(mgr, options, f.config("a").Logger, func(ctx context.Context, mgr manager.Manager) error {
		other, err := cluster.New(server, func(o *cluster.Options) { o.Cache = f.managerOptions().Cache })
		if err != nil {
			return err
		}
		// A read that needs this index fails unless it goes to the term's cache.
		indexErr := mgr.GetFieldIndexer().IndexField(ctx, &corev1.ConfigMap{}, "all", func(client.Object) []string { return []string{"yes"} })
		return errors.Join(indexErr, mgr.Add(other), builder.ControllerManagedBy(mgr).For(&corev1.ConfigMap{}).
			WatchesRawSource(source.Kind(other.GetCache(), &corev1.Pod{}, &handler.TypedEnqueueRequestForObject[*corev1.Pod]{})).
			Complete(reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
				reconciles <- mgr.GetClient().List(ctx, &corev1.ConfigMapList{}, client.MatchingFields{"all": "yes"})
				return reconcile.Result{}, nil
			})))
	})

	for secrets := range 2 {
		f.until("it stands", func() bool { return f.registered("a").Name != "" })
		f.awaitPage("http://"+options.HealthProbeBindAddress+"/readyz", "ok")
		f.awaitPage("http://"+options.Metrics.BindAddress+"/metrics", "\ntenure_candidate_leading ")
		f.awaitPage(hook, fmt.Sprint(secrets, " secrets <nil>"))
		if len(reconciles) > 0 {
			t.Fatal("a standby has reconciled")
		}
		f.offer("a", v1alpha1.PredecessorReleased)
		f.ok(await(f, reconciles))
		f.prefer("b")
		f.until("it releases", func() bool { return v1alpha1.Released(f.lease()) })
		f.ok(admin.Create(f.ctx, &corev1.Secret{ObjectMeta: f.meta(fmt.Sprint("secret-", secrets))}))
	}
	f.awaitPage("http://"+options.Metrics.BindAddress+"/metrics", `tenure_candidate_terms_ended_total{cause="preferred"}`)
	f.ok(stop())
}

// forbidConfigMaps returns a config whose requests for ConfigMaps go to another namespace, for as long as
// forbidden is set. The account may not list that one.
func (f fixture) forbidConfigMaps(forbidden *atomic.Bool) *rest.Config {
	f.newAccount("operator")
	cfg := f.token("operator", nil)
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripFunc(func(req *http.Request) (*http.Response, error) {
			if forbidden.Load() && strings.HasSuffix(req.URL.Path, "/configmaps") {
				req = req.Clone(req.Context())
				req.URL.Path = strings.Replace(req.URL.Path, f.namespace, "default", 1)
			}
			return next.RoundTrip(req)
		})
	})
	return cfg
}

func TestReplicaThatCannotListItsKindDoesNotStand(t *testing.T) {
	f := newFixture(t)
	var forbidden atomic.Bool
	forbidden.Store(true)
	options, failures := f.managerOptions(), make(chan struct{}, 99)
	options.Controller.CacheSyncTimeout = 2 * time.Second
	mgr, err := manager.New(f.forbidConfigMaps(&forbidden), options)
	f.ok(err)
	f.startManaged(mgr, options, slog.New(slog.NewTextHandler(onLog(func(line string) {
		if strings.Contains(line, "the controllers cannot start") {
			failures <- struct{}{}
		}
	}), nil)), func(_ context.Context, mgr manager.Manager) error {
		return builder.ControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Complete(reconcile.Func(nil)) // It never leads.
	})
	if await(f, failures); f.registered("a").Name != "" {
		t.Fatal("it stands")
	}
	forbidden.Store(false)
	f.until("it stands", func() bool { return f.registered("a").Name != "" })
}

func TestManagerWhoseCacheCannotSyncStillStops(t *testing.T) {
	f := newFixture(t)
	var forbidden atomic.Bool
	forbidden.Store(true)
	account, indexed := f.forbidConfigMaps(&forbidden), make(chan struct{}, 9)
	index := func(ctx context.Context, mgr manager.Manager) error {
		defer func() { indexed <- struct{}{} }()
		return mgr.GetFieldIndexer().IndexField(ctx, &corev1.ConfigMap{}, "none", func(client.Object) []string { return nil })
	}
	options := f.managerOptions()

	// Told to stop, it stops.
	p := f.run(f.config("a"), managed.Work(account, options, index))
	f.offer("a", v1alpha1.PredecessorReleased)
	await(f, indexed)
	p.stop()
	f.ok(await(f, p.result))

	// So does the manager that runs all the time.
	mgr, err := manager.New(account, options)
	f.ok(err)
	f.ok(index(f.ctx, mgr))
	f.ok(f.startManaged(mgr, options, f.config("a").Logger, index)())

	// Left alone, it gives the Lease up.
	options.Controller.CacheSyncTimeout = time.Second
	p = f.run(f.config("a"), managed.Work(account, options, index))
	f.offer("a", v1alpha1.PredecessorReleased)
	if err := await(f, p.result); err == nil || !strings.Contains(err.Error(), "did not sync") || f.lease().Annotations[v1alpha1.EndedAnnotation] != "failed" {
		t.Errorf("Run returned %v, and left the Lease %v", err, f.lease())
	}
}

func TestWorksWebhookAnswersFromTheCacheOfTheCurrentTerm(t *testing.T) {
	f := newFixture(t)
	options := f.managerOptions()
	var hook string
	options.WebhookServer, hook = f.newWebhookServer()
	f.run(f.config("a"), managed.Work(server, options, func(_ context.Context, mgr manager.Manager) error {
		addWebhook(mgr)
		return nil
	}))
	for secrets := range 2 {
		f.offer("a", v1alpha1.PredecessorReleased)
		f.awaitPage(hook, fmt.Sprint(secrets, " secrets <nil>"))
		f.prefer("b")
		f.until("it releases", func() bool { return v1alpha1.Released(f.lease()) })
		f.ok(admin.Create(f.ctx, &corev1.Secret{ObjectMeta: f.meta(fmt.Sprint("secret-", secrets))}))
	}
}
