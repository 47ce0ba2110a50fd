package member

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/client/pkg/v3/types"

	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/claim/membership"
	"github.com/tenure/tenure/libs/claim/registry"
)

// noDataPath is the HTTP path at which a node announces that it has no data. The node serves it on
// its client URL until etcd takes over that port. The response is the address of the founder: the
// node that it expects to create the cluster.
const noDataPath = "/tenure/v1/blank"

var errAllEmpty = errors.New("every other node has no data")

// Others returns the URLs in a --join list that are not this member's own.
func (s *Settings) Others(join []string) []string {
	return slices.DeleteFunc(slices.Clone(join), s.isOwn)
}

func (s *Settings) isOwn(url string) bool {
	address, err := registry.CanonicalAddress(url)
	return err == nil && slices.ContainsFunc(s.Client.Advertise, func(own string) bool {
		own, _ = registry.CanonicalAddress(own)
		return own == address
	})
}

// Discover decides how a node without data starts. It waits until a cluster answers at cfg's
// endpoints and returns false, or until this node should create the cluster and returns true.
//
// Only the first node in the join list may create the cluster, and only after every other node has
// answered that it has no data and expects that same founder. A node that does not answer proves
// nothing: it may belong to a cluster, and be down or unreachable.
func (s *Settings) Discover(ctx context.Context, cfg membership.Config, join []string) (create bool, err error) {
	founder, err := registry.CanonicalAddress(join[0])
	if err != nil {
		return false, fmt.Errorf("--join: %w", err)
	}
	var tasks sync.WaitGroup
	defer tasks.Wait()
	discoverCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if err := s.serveNoData(discoverCtx, &tasks, founder); err != nil {
		return false, err
	}
	if s.isOwn(join[0]) {
		tasks.Go(func() { stop(awaitNoData(discoverCtx, cfg, founder)) })
	}

	var last error
	for discoverCtx.Err() == nil {
		client, err := cfg.Cluster.Dial(discoverCtx)
		switch {
		case err == nil:
			_ = client.Close()
			return false, nil
		case discoverCtx.Err() != nil:
		case !etcdflags.Unreachable(err):
			return false, err
		case last == nil:
			cfg.Logger.InfoContext(ctx, "waiting for the cluster", "at", cfg.Cluster.Endpoints, "error", err)
			fallthrough
		default:
			last = err
		}
	}
	if cause := context.Cause(discoverCtx); !errors.Is(cause, errAllEmpty) {
		return false, fmt.Errorf("%w while waiting for the cluster: %w", cause, cmp.Or(last, errors.New("no answer")))
	}
	return true, nil
}

func (s *Settings) serveNoData(ctx context.Context, tasks *sync.WaitGroup, founder string) error {
	server := &http.Server{
		ReadHeaderTimeout: 5 * time.Second,
		ErrorLog:          log.New(io.Discard, "", 0), // etcd clients connect to this port too.
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != noDataPath {
				http.Error(w, "this node has not joined a cluster yet", http.StatusServiceUnavailable)
				return
			}
			_, _ = io.WriteString(w, founder)
		}),
	}
	tasks.Go(func() {
		<-ctx.Done()
		_ = server.Close()
	})
	for _, u := range types.MustNewURLs(s.Client.Listen) {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", u.Host)
		if err != nil {
			return fmt.Errorf("--listen-client-urls: %w", err)
		}
		if u.Scheme == "https" {
			tlsConfig, err := s.Client.TLS.ServerConfig()
			if err != nil {
				return errors.Join(err, listener.Close())
			}
			tlsConfig.NextProtos = []string{"http/1.1"} // so that gRPC does not connect
			listener = tls.NewListener(listener, tlsConfig)
		}
		tasks.Go(func() { _ = server.Serve(listener) })
	}
	return nil
}

// awaitNoData polls the other nodes. It returns errAllEmpty once all of them, in the same round,
// answer that they have no data.
func awaitNoData(ctx context.Context, cfg membership.Config, founder string) error {
	cluster := cfg.Cluster
	tlsConfig, err := transport.TLSInfo{TrustedCAFile: cluster.CACert, CertFile: cluster.Cert, KeyFile: cluster.Key}.ClientConfig()
	if err != nil {
		return err
	}
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true}, Timeout: cluster.DialTimeout}
	mayHaveData := func(url string) bool {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(url, "/")+noDataPath, nil)
		if err != nil {
			return true
		}
		resp, err := client.Do(req)
		if err != nil {
			return true
		}
		defer resp.Body.Close()
		answer, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<10))
		return string(answer) != founder
	}
	for lastLogged := -1; ; {
		i := slices.IndexFunc(cluster.Endpoints, mayHaveData)
		if i < 0 {
			return errAllEmpty
		}
		if i > lastLogged && ctx.Err() == nil {
			lastLogged = i
			cfg.Logger.InfoContext(ctx, "before creating a cluster, waiting for another node to answer that it has no data and the same --join", "node", cluster.Endpoints[i])
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
