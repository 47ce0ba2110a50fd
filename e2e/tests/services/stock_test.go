package services_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/e2e/soak"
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

func (s secureStock) member(name string, peerCerts *claimtest.Certs) (*harness.Node, []string) {
	n := s.NewNode(name)
	n.ClientURL, n.PeerURL = strings.Replace(n.ClientURL, "http", "https", 1), strings.Replace(n.PeerURL, "http", "https", 1)
	return n, slices.Concat(n.Flags(), tlsFlags("--", s.certs), tlsFlags("--peer-", peerCerts))
}

func startSecureStock(t *testing.T) secureStock {
	s := secureStock{shell: emptyShell(t), certs: claimtest.NewCerts(t)}
	first, flags := s.member("first", s.certs)
	s.Start("first", stockEtcd, append(flags, "--initial-cluster=first="+first.PeerURL, "--bcrypt-cost=4")...)
	s.login = etcdflags.Config{Endpoints: []string{first.ClientURL}, CACert: s.certs.CA, Cert: s.certs.Cert, Key: s.certs.Key}
	admin := s.DialConfig(s.login)
	_, err := admin.UserAdd(s.Ctx, "root", "secret")
	s.Must(err)
	_, err = admin.UserGrantRole(s.Ctx, "root", "root")
	s.Must(err)
	_, err = admin.AuthEnable(s.Ctx)
	s.Must(err)

	s.login.User, s.Endpoints = "root:secret", s.login.Endpoints
	s.Client = s.DialConfig(s.login)
	s.flags = []string{"--cacert=" + s.certs.CA, "--cert=" + s.certs.Cert, "--key=" + s.certs.Key, "--user=root:secret", "--dial-timeout=30s"}
	return s
}

func TestStockEtcdGrowsToThreeUnderWritesWithMutualTLSAndAuth(t *testing.T) {
	s := startSecureStock(t)
	writer := soak.StartWriter(s.Scope, s.Client)
	join := []string{"join", "--endpoints=" + s.Endpoints[0]}

	_, stranger := s.member("stranger", claimtest.NewCerts(t))
	s.exits(s.tenure(slices.Concat(join, stranger)...), 3, "check the --peer-* files")

	// The second member is run by "tenure join" itself.
	second, flags := s.member("second", s.certs)
	s.tenure(slices.Concat(join, flags, []string{"--", stockEtcd, "--bcrypt-cost=4"})...).AwaitLog(harness.Joined)

	// The third is run by a supervisor from the written settings, and joins through a follower.
	third, flags := s.member("third $name", s.certs)
	file := filepath.Join(t.TempDir(), "etcd.env")
	written := s.tenure(slices.Concat([]string{"join", "--endpoints=" + second.ClientURL, "--write", file}, flags)...)
	s.Until("the settings are written", func() bool { _, err := os.Stat(file); return err == nil || written.Exited() })
	s.Start("third", "/bin/sh", "-c", `set -a; . "$0"; exec "$1"`, file, stockEtcd)
	s.exits(written, 0, "")

	s.flags = append(s.flags, "--endpoints="+s.Endpoints[0])
	members := result[[]memberJSON](s.shell, "members")
	if len(members) != 3 || members[2].Name != third.Name || slices.ContainsFunc(members, func(m memberJSON) bool { return m.Role == "learner" || m.State != "ok" }) {
		t.Fatalf("the members are %+v", members)
	}
	s.exits(s.tenure("check", "--cluster"), 0, "")
	for _, url := range []string{s.Endpoints[0], second.ClientURL, third.ClientURL} {
		s.login.Endpoints = []string{url}
		writer.Verify(s.DialConfig(s.login))
	}
	s.exits(s.tenure("leave", "first"), 0, "")
}

func TestStockEtcdCarriesTheServices(t *testing.T) {
	s := startSecureStock(t)
	service := s.StartService("tso", 2, s.flags...)
	client := load.NewClient(s.Scope, tso.Config{Endpoints: service.Endpoints()})
	var last tso.Timestamp
	rises := func() {
		ts, err := client.Get(s.Ctx)
		s.Must(err)
		if ts <= last {
			t.Errorf("got %d after %d", ts, last)
		}
		last = ts
	}
	rises()
	for _, fault := range []harness.Fault{harness.Handover, harness.Kill} {
		service.FailOver(fault, rises)
	}
	primary := service.Primary()
	duplicate := s.Start("duplicate", "tso", s.InstanceFlags("duplicate", append(s.flags, "--advertise-listen-addr="+primary.Address)...)...)
	s.exits(duplicate, 1, "held by "+primary.Name)
}
