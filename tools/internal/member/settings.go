// Package member runs the etcd member that joins a cluster. The member is embedded in this process,
// runs as a child process, or is started by something else from settings that this package writes.
package member

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/client/pkg/v3/types"

	"github.com/tenure/tenure/libs/claim/membership"
)

// Settings are the flags of etcd that describe one member.
type Settings struct {
	Name, DataDir string
	Client, Peer  Side
}

// A Side holds a member's URLs and TLS files for one kind of traffic: client or peer.
type Side struct {
	Listen, Advertise []string
	TLS               transport.TLSInfo
}

// AddFlags defines etcd's flags in fs.
func (s *Settings) AddFlags(fs *pflag.FlagSet) {
	s.AddIdentityFlags(fs)
	fs.StringSliceVar(&s.Client.Listen, "listen-client-urls", nil, "URLs to serve clients on (default: the advertised ones, or http://127.0.0.1:2379)")
	fs.StringSliceVar(&s.Client.Advertise, "advertise-client-urls", nil, "URLs at which clients reach this member (default: --listen-client-urls)")
	fs.StringSliceVar(&s.Peer.Listen, "listen-peer-urls", nil, "URLs to serve peers on (default: the advertised ones, or http://127.0.0.1:2380)")
	s.Client.addTLSFlags(fs, "", "clients")
	s.Peer.addTLSFlags(fs, "peer-", "peers")
}

// AddIdentityFlags defines only the flags that a data directory depends on.
func (s *Settings) AddIdentityFlags(fs *pflag.FlagSet) {
	fs.StringVar(&s.Name, "name", "", "name of this member (default: the host name)")
	fs.StringVar(&s.DataDir, "data-dir", "", "directory for the member's data (default: NAME.etcd)")
	fs.StringSliceVar(&s.Peer.Advertise, "initial-advertise-peer-urls", nil, "URLs at which peers reach this member (default: the ones it listens on, or http://127.0.0.1:2380)")
}

func (s *Side) addTLSFlags(fs *pflag.FlagSet, prefix, whom string) {
	fs.StringVar(&s.TLS.CertFile, prefix+"cert-file", "", "certificate to present to "+whom)
	fs.StringVar(&s.TLS.KeyFile, prefix+"key-file", "", "key of --"+prefix+"cert-file")
	fs.StringVar(&s.TLS.TrustedCAFile, prefix+"trusted-ca-file", "", "CA bundle that verifies "+whom)
	fs.BoolVar(&s.TLS.ClientCertAuth, prefix+"client-cert-auth", false, "require a certificate from "+whom)
}

// Complete fills in the defaults, and makes paths absolute because another process may use them. It
// returns an error for settings that etcd would refuse.
func (s *Settings) Complete() error {
	if err := s.fillIn(); err != nil {
		return err
	}
	if err := s.Join().Validate(); err != nil {
		return err
	}
	return errors.Join(s.Client.check("--listen-client-urls", "--"), s.Peer.check("--listen-peer-urls", "--peer-"))
}

// CompleteIdentity is Complete for the flags of [Settings.AddIdentityFlags].
func (s *Settings) CompleteIdentity() error {
	if err := s.fillIn(); err != nil {
		return err
	}
	// Validate the URLs as if they were http, because no certificate is needed until the member starts.
	plain := s.Join()
	plain.PeerURLs = nil
	for _, url := range s.Peer.Advertise {
		plain.PeerURLs = append(plain.PeerURLs, strings.Replace(url, "https://", "http://", 1))
	}
	return plain.Validate()
}

func (s *Settings) fillIn() (err error) {
	if s.Name == "" {
		if s.Name, err = os.Hostname(); err != nil {
			return fmt.Errorf("--name: %w", err)
		}
	}
	s.DataDir = cmp.Or(s.DataDir, strings.ReplaceAll(s.Name, "/", "_")+".etcd")
	for _, path := range append(s.files(), &s.DataDir) {
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
		if strings.ContainsAny(*path, "\r\n") {
			return fmt.Errorf("the path %q has a line break", *path)
		}
	}
	s.Client.setDefaults("http://127.0.0.1:2379")
	s.Peer.setDefaults("http://127.0.0.1:2380")
	return nil
}

// files returns the certificate files that are set.
func (s *Settings) files() []*string {
	c, p := &s.Client.TLS, &s.Peer.TLS
	return slices.DeleteFunc([]*string{&c.CertFile, &c.KeyFile, &c.TrustedCAFile, &p.CertFile, &p.KeyFile, &p.TrustedCAFile},
		func(path *string) bool { return *path == "" })
}

func (s *Side) setDefaults(url string) {
	if len(s.Listen)+len(s.Advertise) == 0 {
		s.Listen = []string{url}
	}
	if len(s.Advertise) == 0 {
		s.Advertise = s.Listen
	} else if len(s.Listen) == 0 {
		s.Listen = s.Advertise
	}
}

func (s *Side) check(flag, tlsPrefix string) error {
	urls, err := types.NewURLs(s.Listen)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	for _, u := range urls {
		if _, err := netip.ParseAddr(u.Hostname()); err != nil && u.Hostname() != "localhost" {
			return fmt.Errorf("%s: etcd cannot listen on the host name in %s: give an IP address, such as %s://0.0.0.0:%s", flag, &u, u.Scheme, u.Port())
		}
		if u.Scheme != "https" {
			continue
		}
		if _, err := s.TLS.ServerConfig(); err != nil {
			return fmt.Errorf("%s needs %[2]scert-file and %[2]skey-file: %w", &u, tlsPrefix, err)
		}
	}
	if s.TLS.ClientCertAuth && s.TLS.TrustedCAFile == "" {
		return fmt.Errorf("%[1]sclient-cert-auth needs %[1]strusted-ca-file", tlsPrefix)
	}
	return nil
}

// Join returns a membership.Config with the fields that describe this member filled in.
func (s *Settings) Join() membership.Config {
	return membership.Config{
		Name: s.Name, DataDir: s.DataDir, PeerURLs: s.Peer.Advertise, ClientURLs: s.Client.Advertise,
		PeerTLS: s.Peer.TLS, ClientTLS: s.Client.TLS,
	}
}

// A flag is one of etcd's flags. Its name has no leading dashes.
type flag struct{ name, value string }

// flags returns every flag that a joining etcd needs.
func (s *Settings) flags(initialCluster string) []flag {
	all := []flag{
		{"name", s.Name},
		{"data-dir", s.DataDir},
		{"initial-cluster", initialCluster},
		{"initial-cluster-state", "existing"},
		{"listen-client-urls", strings.Join(s.Client.Listen, ",")},
		{"advertise-client-urls", strings.Join(s.Client.Advertise, ",")},
		{"listen-peer-urls", strings.Join(s.Peer.Listen, ",")},
		{"initial-advertise-peer-urls", strings.Join(s.Peer.Advertise, ",")},
	}
	addTLS := func(prefix string, files transport.TLSInfo) {
		all = append(all, flag{prefix + "cert-file", files.CertFile}, flag{prefix + "key-file", files.KeyFile}, flag{prefix + "trusted-ca-file", files.TrustedCAFile})
		if files.ClientCertAuth {
			all = append(all, flag{prefix + "client-cert-auth", "true"})
		}
	}
	addTLS("", s.Client.TLS)
	addTLS("peer-", s.Peer.TLS)
	return slices.DeleteFunc(all, func(f flag) bool { return f.value == "" })
}

func (s *Settings) args(initialCluster string) []string {
	var args []string
	for _, f := range s.flags(initialCluster) {
		args = append(args, "--"+f.name+"="+f.value)
	}
	return args
}

// CheckCommand refuses a flag in etcd's command that these settings would override.
func (s *Settings) CheckCommand(command []string) error {
	ours := s.flags("unknown")
	for _, arg := range command {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		switch {
		case !strings.HasPrefix(arg, "-") || !slices.ContainsFunc(ours, func(f flag) bool { return f.name == name }):
		case strings.HasPrefix(name, "initial-cluster"):
			return fmt.Errorf("leave --%s out of etcd's command: the join sets it", name)
		default:
			return fmt.Errorf("give --%s to tenure, before --: the join passes it on to etcd", name)
		}
	}
	return nil
}
