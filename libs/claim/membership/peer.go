package membership

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/version"
	"go.etcd.io/etcd/client/pkg/v3/transport"

	"github.com/tenure/tenure/libs/claim/internal/handshake"
)

// peerTimeout limits a call that a member makes to a peer URL.
const peerTimeout = 2 * time.Second

// A peerCaller calls the HTTP (not gRPC) endpoints that etcd serves at its peer URLs.
type peerCaller struct{ transport *http.Transport }

func newPeerCaller(files transport.TLSInfo, dial DialFunc) (peerCaller, error) {
	tlsConfig, err := files.ClientConfig()
	return peerCaller{&http.Transport{TLSClientConfig: tlsConfig, DialContext: dial, DisableKeepAlives: true}}, err
}

// get follows no redirect: etcd sends none.
func (p peerCaller) get(ctx context.Context, url string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	return p.transport.RoundTrip(req)
}

var errOtherCluster = errors.New("the server that answers is not a member of this cluster")

// checkClusterID returns nil if a member of the cluster answers at url. etcd's reply does not say
// which member it is.
func (p peerCaller) checkClusterID(ctx context.Context, url string, cluster ID) error {
	resp, err := p.get(ctx, url+"/members")
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.Header.Get("X-Etcd-Cluster-ID") != cluster.String() {
		return errOtherCluster
	}
	return nil
}

// callAsMember calls ask for each peer URL, with the member's own peer certificate, and returns the
// first answer.
func callAsMember[T any](ctx context.Context, files transport.TLSInfo, urls []string, ask func(context.Context, peerCaller, string) (T, error)) (answer T, err error) {
	caller, err := newPeerCaller(files, nil)
	if err != nil {
		return answer, fmt.Errorf("--peer-* files: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	answer, err = firstAnswer(ctx, urls, func(ctx context.Context, url string) (T, error) {
		answer, err := ask(ctx, caller, url)
		if handshake.Refused(err) {
			err = refuse("TLS with the peer at %s fails, so check the --peer-* files: %v", url, err)
		}
		return answer, err
	})
	if err != nil && !errors.Is(err, ErrRefused) {
		err = waiting("waiting for an answer from the peer URL " + strings.Join(urls, " or "))
	}
	return answer, err
}

// askPeerVersions returns the server and cluster versions that the first of urls to answer reports.
func askPeerVersions(ctx context.Context, files transport.TLSInfo, urls []string) (version.Versions, error) {
	return callAsMember(ctx, files, urls, func(ctx context.Context, caller peerCaller, url string) (versions version.Versions, err error) {
		resp, err := caller.get(ctx, url+"/version")
		if err != nil {
			return versions, err
		}
		defer resp.Body.Close()
		err = json.NewDecoder(io.LimitReader(resp.Body, 4<<10)).Decode(&versions)
		return versions, err
	})
}
