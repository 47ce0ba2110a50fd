package membership

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"

	"go.etcd.io/etcd/client/pkg/v3/transport"

	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/registry"
)

// Config describes a joiner.
type Config struct {
	// Cluster says how to reach the cluster, and under which prefix the claims are kept. All
	// joiners must use the same prefix, which defaults to that of the --prefix flag. The endpoints
	// have no default here. The credentials are also used to check members' health.
	Cluster etcdflags.Config
	// Name is etcd's --name. It may not contain "," or "=".
	Name string
	// PeerURLs and ClientURLs are the URLs that the member advertises.
	PeerURLs, ClientURLs []string
	// DataDir is etcd's --data-dir. The join keeps a small file of its own there.
	DataDir string
	// PeerTLS and ClientTLS name the TLS files that the member uses with its peers and with its
	// clients.
	PeerTLS, ClientTLS transport.TLSInfo
	// Version is that of the joining etcd, such as 3.6.4. If it is empty, it is not checked against
	// the cluster's.
	Version string
	// Logger gets the progress, and defaults to slog.Default().
	Logger *slog.Logger
}

// An Etcd is the joiner's own etcd, however it is run.
type Etcd interface {
	// Start launches it with this --initial-cluster and with
	// --initial-cluster-state=existing, and does not wait for it to serve. It is
	// called again, after Stop, if the first boot has to be repeated.
	Start(ctx context.Context, initialCluster string) error
	// Exited returns why it has stopped, or nil if it runs or that is unknown.
	Exited() error
	// Stop stops it if it runs, and waits.
	Stop()
}

var (
	// ErrRefused is wrapped by errors that a retry will not fix: a name or URL that is taken, a
	// data directory that does not match the cluster, a removal that would break quorum. A name
	// held by a live joiner gives a [*claim.HeldError] instead.
	ErrRefused = errors.New("refused")
	// ErrUnconfirmed means that a join failed when the member was, or may have
	// been, promoted. The cluster may need it for quorum: keep it running.
	ErrUnconfirmed = errors.New("the member may be a voter, so keep it running")
	// ErrProxy means that the endpoint is an etcd grpc-proxy that lists itself in place of the
	// members. It wraps ErrRefused, but does not mean that anything is wrong with the member's
	// data.
	ErrProxy = refuse("the endpoint is an etcd grpc-proxy, which hides the member list: give the members' own client URLs")
)

func refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRefused, fmt.Sprintf(format, args...))
}

func checkName(name string) error {
	if strings.ContainsAny(name, ",=") {
		return fmt.Errorf(`member name %.100q must not contain "," or "=", on which etcd splits --initial-cluster`, name)
	}
	return entry.CheckName("member name", name)
}

// Validate returns an error, which names etcd's flag, for each setting that cannot work. It makes
// no request. It skips the certificates if the data directory may belong to a voter.
func (c Config) Validate() error {
	errs := []error{
		checkName(c.Name),
		checkURLs("--initial-advertise-peer-urls", c.PeerURLs),
		checkURLs("--advertise-client-urls", c.ClientURLs),
	}
	if c.DataDir == "" {
		errs = append(errs, errors.New("--data-dir must not be empty"))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	// Do not keep a possible voter from starting: the cluster may need its vote, and etcd starts
	// even with certificates that its peers or clients will reject.
	if d, _ := readData(c.DataDir); d.present() && d.note.Stage != learner {
		return nil
	}
	return c.checkCertificates()
}

func (c Config) checkCertificates() error {
	return errors.Join(checkCertificate("--peer-", c.PeerTLS, c.PeerURLs), checkCertificate("--", c.ClientTLS, c.ClientURLs))
}

func checkURLs(flag string, urls []string) error {
	if len(urls) == 0 {
		return fmt.Errorf("%s must not be empty", flag)
	}
	for _, raw := range urls {
		if err := entry.CheckText("a URL", raw); err != nil {
			return fmt.Errorf("%s: %w", flag, err)
		}
		if u, err := url.Parse(raw); err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Path != "" {
			return fmt.Errorf("%s: %q must be http://host:port or https://host:port, with no path", flag, raw)
		}
		if _, err := registry.CanonicalAddress(raw); err != nil {
			return fmt.Errorf("%s: %w", flag, err)
		}
	}
	if len(addresses(urls)) < len(urls) {
		return fmt.Errorf("%s has an address twice", flag)
	}
	return nil
}

// selfOnlyCluster returns an --initial-cluster that lists only this member. It is for a member that
// has data, since etcd then ignores the flag.
func (c Config) selfOnlyCluster() string {
	return c.Name + "=" + strings.Join(c.PeerURLs, ","+c.Name+"=")
}
