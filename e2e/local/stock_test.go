package local_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenure/tenure/e2e/joins"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/etcdflags"
)

func tlsFlags(prefix string, certs *claimtest.Certs) []string {
	return []string{prefix + "cert-file=" + certs.Cert, prefix + "key-file=" + certs.Key, prefix + "trusted-ca-file=" + certs.CA, prefix + "client-cert-auth"}
}

// secureStock is a stock etcd with mutual TLS and authentication on.
type secureStock struct {
	shell
	certs *claimtest.Certs
	login etcdflags.Config
}

func (s secureStock) member(name string, peerCerts *claimtest.Certs) (*lab.Node, []string) {
	n := s.node(name)
	n.ClientURL, n.PeerURL = strings.Replace(n.ClientURL, "http", "https", 1), strings.Replace(n.PeerURL, "http", "https", 1)
	return n, slices.Concat(n.Flags(), tlsFlags("--", s.certs), tlsFlags("--peer-", peerCerts))
}

func startSecureStock(t *testing.T) secureStock {
	s := secureStock{shell: emptyShell(t), certs: claimtest.NewCerts(t)}
	first, flags := s.member("first", s.certs)
	_, err := s.Lab.Run("first", stockEtcd, append(flags, "--initial-cluster=first="+first.PeerURL, "--bcrypt-cost=4")...)
	ok(t, err)
	s.login = etcdflags.Config{Endpoints: []string{first.ClientURL}, CACert: s.certs.CA, Cert: s.certs.Cert, Key: s.certs.Key}
	admin, err := s.Dial(s.ctx, s.login)
	ok(t, err)
	_, err = admin.UserAdd(s.ctx, "root", "secret")
	ok(t, err)
	_, err = admin.UserGrantRole(s.ctx, "root", "root")
	ok(t, err)
	_, err = admin.AuthEnable(s.ctx)
	ok(t, err)

	s.login.User, s.Endpoints = "root:secret", s.login.Endpoints
	s.Client, err = s.Dial(s.ctx, s.login)
	ok(t, err)
	s.flags = []string{"--cacert=" + s.certs.CA, "--cert=" + s.certs.Cert, "--key=" + s.certs.Key, "--user=root:secret", "--dial-timeout=30s"}
	return s
}

func TestStockEtcdGrowsToThreeUnderWritesWithMutualTLSAndAuth(t *testing.T) {
	s := startSecureStock(t)
	writer := joins.StartWriter(s.ctx, s.Client)
	defer writer.Stop()
	join := []string{"join", "--endpoints=" + s.Endpoints[0]}

	_, stranger := s.member("stranger", claimtest.NewCerts(t))
	s.exits(s.start(slices.Concat(join, stranger)...), 3, "check the --peer-* files")

	// One is run by tenure.
	second, flags := s.member("second", s.certs)
	s.await(s.start(slices.Concat(join, flags, []string{"--", stockEtcd, "--bcrypt-cost=4"})...), lab.Joined)

	// The other is run by a supervisor, and joins through a follower.
	third, flags := s.member("third $name", s.certs)
	file := filepath.Join(t.TempDir(), "etcd.env")
	written := s.start(slices.Concat([]string{"join", "--endpoints=" + second.ClientURL, "--write", file}, flags)...)
	ok(t, lab.Until(s.ctx, "the settings are written", func() bool { _, err := os.Stat(file); return err == nil || written.Exited() }))
	_, err := s.Lab.Run("third", "/bin/sh", "-c", `set -a; . "$0"; exec "$1"`, file, stockEtcd)
	ok(t, err)
	s.exits(written, 0, "")

	s.flags = append(s.flags, "--endpoints="+s.Endpoints[0])
	members := result[[]memberJSON](s.shell, "members")
	if len(members) != 3 || members[2].Name != third.Name || slices.ContainsFunc(members, func(m memberJSON) bool { return m.Role == "learner" || m.State != "ok" }) {
		t.Fatalf("the members are %+v", members)
	}
	s.exits(s.start("check", "--cluster"), 0, "")
	for _, url := range []string{s.Endpoints[0], second.ClientURL, third.ClientURL} {
		s.login.Endpoints = []string{url}
		client, err := s.Dial(s.ctx, s.login)
		ok(t, err)
		ok(t, writer.Verify(s.ctx, client))
	}
	s.exits(s.start("leave", "first"), 0, "")
}

func TestStockEtcdCarriesTheServices(t *testing.T) {
	s := startSecureStock(t)
	service, err := s.Start(s.ctx, "tso", 2, s.flags...)
	ok(t, err)
	client := newClient(t, tso.Config{Endpoints: service.Endpoints()})
	var last tso.Timestamp
	rises := func() error {
		ts, err := client.Get(s.ctx)
		if err == nil && ts <= last {
			t.Errorf("got %d after %d", ts, last)
		}
		last = ts
		return err
	}
	ok(t, rises())
	for _, fault := range []lab.Fault{lab.Handover, lab.Kill} {
		_, _, err := service.Unseat(s.ctx, fault, rises)
		ok(t, err)
	}
	primary, err := service.Primary(s.ctx)
	ok(t, err)
	duplicate, err := s.Lab.Run("duplicate", "tso", s.InstanceFlags("duplicate", append(s.flags, "--advertise-listen-addr="+primary.Address)...)...)
	ok(t, err)
	s.exits(duplicate, 1, "held by "+primary.Name)
}
