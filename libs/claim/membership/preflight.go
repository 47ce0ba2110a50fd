package membership

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
)

// checkCertificate checks that the certificate is valid now for the host of each https URL. flags
// is the prefix of the flags that its errors name.
func checkCertificate(flags string, files transport.TLSInfo, urls []string) error {
	for _, raw := range urls {
		if !strings.HasPrefix(raw, "https:") {
			continue
		}
		if files.CertFile == "" || files.KeyFile == "" {
			return fmt.Errorf("%s needs %[2]scert-file and %[2]skey-file", raw, flags)
		}
		pair, err := tls.LoadX509KeyPair(files.CertFile, files.KeyFile)
		if err == nil {
			err = pair.Leaf.VerifyHostname(hostOf(raw))
		}
		if err != nil {
			return fmt.Errorf("%scert-file %s: %w", flags, files.CertFile, err)
		}
		if now := time.Now(); now.Before(pair.Leaf.NotBefore) || now.After(pair.Leaf.NotAfter) {
			return fmt.Errorf("%scert-file %s is valid only from %v to %v", flags, files.CertFile, pair.Leaf.NotBefore, pair.Leaf.NotAfter)
		}
	}
	return nil
}

func hostOf(raw string) string {
	u, err := url.Parse(raw)
	if err != nil {
		return ""
	}
	return u.Hostname()
}

func isLoopback(raw string) bool {
	host := strings.TrimSuffix(strings.ToLower(hostOf(raw)), ".")
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// checkLoopbackURLs refuses loopback URLs in a cluster that has members on other machines.
func checkLoopbackURLs(cfg Config, members []Member) error {
	remote, ok := find(members, func(m Member) bool { return !slices.ContainsFunc(m.PeerURLs, isLoopback) })
	if i := slices.IndexFunc(cfg.PeerURLs, isLoopback); ok && i >= 0 {
		return refuse("%v is at %s and could not reach %s: set --initial-advertise-peer-urls to an address of this machine that it can reach",
			remote, strings.Join(remote.PeerURLs, ","), cfg.PeerURLs[i])
	}
	if ok && len(cfg.ClientURLs) > 0 && !slices.ContainsFunc(cfg.ClientURLs, func(url string) bool { return !isLoopback(url) }) {
		return refuse("%v is at %s, and nobody there could reach %s: add an address of this machine to --advertise-client-urls",
			remote, strings.Join(remote.PeerURLs, ","), cfg.ClientURLs[0])
	}
	return nil
}

// checkVersionSkew refuses a joiner unless it has the cluster's minor version or the next, as
// etcd's upgrades require.
func checkVersionSkew(joiner, cluster string) error {
	if joiner == "" {
		return nil
	}
	var ours, theirs struct{ major, minor int }
	if _, err := fmt.Sscanf(strings.TrimPrefix(joiner, "v"), "%d.%d", &ours.major, &ours.minor); err != nil {
		return fmt.Errorf("etcd version %q must have a form such as 3.6.4", joiner)
	}
	if _, err := fmt.Sscanf(cluster, "%d.%d", &theirs.major, &theirs.minor); err != nil {
		return waiting("waiting for the cluster to decide its version")
	}
	if ahead := ours.minor - theirs.minor; ours.major != theirs.major || ahead < 0 || ahead > 1 {
		return refuse("etcd %s cannot join a cluster of version %[2]d.%[3]d: use %[2]d.%[3]d or %[2]d.%[4]d", joiner, theirs.major, theirs.minor, theirs.minor+1)
	}
	return nil
}

// preflight checks the certificates, the URLs and the version, before the cluster is changed.
func preflight(ctx context.Context, cfg Config, members []Member) error {
	if err := errors.Join(cfg.checkCertificates(), checkLoopbackURLs(cfg, members)); err != nil {
		return err
	}
	for _, raw := range cfg.PeerURLs {
		if _, err := net.DefaultResolver.LookupHost(ctx, hostOf(raw)); err != nil {
			return waiting("waiting for the name in " + raw + " to resolve")
		}
	}
	var urls []string
	for _, m := range members {
		if m.Name != "" && !m.Learner {
			urls = append(urls, m.PeerURLs...)
		}
	}
	versions, err := askPeerVersions(ctx, cfg.PeerTLS, urls)
	if err != nil {
		return err
	}
	return checkVersionSkew(cfg.Version, versions.Cluster)
}
