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

// blankPath is where a node without data says so, on its client URL, until etcd
// takes that port over. The answer is the address of the founder it expects.
const blankPath = "/tenure/v1/blank"

var errFound = errors.New("every other node has no data")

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

// Gather is for a node without data. It waits until a cluster answers at cfg's
// endpoints, or this node is to found one.
//
// Only the node that is first in the join list founds, and only once every other
// has answered that it has no data and expects that founder. Silence proves
// nothing: the others may hold a cluster, and be down or out of reach.
func (s *Settings) Gather(ctx context.Context, cfg membership.Config, join []string) (found bool, err error) {
	founder, err := registry.CanonicalAddress(join[0])
	if err != nil {
		return false, fmt.Errorf("--join: %w", err)
	}
	var tasks sync.WaitGroup
	defer tasks.Wait()
	gatherCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if err := s.serveBlank(gatherCtx, &tasks, founder); err != nil {
		return false, err
	}
	if s.isOwn(join[0]) {
		tasks.Go(func() { stop(awaitBlank(gatherCtx, cfg, founder)) })
	}

	var last error
	for gatherCtx.Err() == nil {
		client, err := cfg.Cluster.Dial(gatherCtx)
		switch {
		case err == nil:
			_ = client.Close()
			return false, nil
		case gatherCtx.Err() != nil:
		case !etcdflags.Unreachable(err):
			return false, err
		case last == nil:
			cfg.Logger.InfoContext(ctx, "waiting for the cluster", "at", cfg.Cluster.Endpoints, "error", err)
			fallthrough
		default:
			last = err
		}
	}
	if cause := context.Cause(gatherCtx); !errors.Is(cause, errFound) {
		return false, fmt.Errorf("%w while waiting for the cluster: %w", cause, cmp.Or(last, errors.New("no answer")))
	}
	return true, nil
}

func (s *Settings) serveBlank(ctx context.Context, tasks *sync.WaitGroup, founder string) error {
	server := &http.Server{
		ReadHeaderTimeout: 5 * time.Second,
		ErrorLog:          log.New(io.Discard, "", 0), // Clients of etcd try this port too.
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != blankPath {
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

// awaitBlank returns errFound after one round in which every endpoint was blank.
func awaitBlank(ctx context.Context, cfg membership.Config, founder string) error {
	cluster := cfg.Cluster
	tlsConfig, err := transport.TLSInfo{TrustedCAFile: cluster.CACert, CertFile: cluster.Cert, KeyFile: cluster.Key}.ClientConfig()
	if err != nil {
		return err
	}
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true}, Timeout: cluster.DialTimeout}
	notBlank := func(url string) bool {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(url, "/")+blankPath, nil)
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
	for awaited := -1; ; {
		i := slices.IndexFunc(cluster.Endpoints, notBlank)
		if i < 0 {
			return errFound
		}
		if i > awaited && ctx.Err() == nil {
			awaited = i
			cfg.Logger.InfoContext(ctx, "founding no cluster unless this node answers that it has no data, and has the same --join", "node", cluster.Endpoints[i])
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
