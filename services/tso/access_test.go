package tso

import (
	"context"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"google.golang.org/grpc"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/services/host"
	"github.com/tenure/tenure/services/internal/hosttest"
)

func TestEachMethodIsOpenOnlyToItsCallers(t *testing.T) {
	hosttest.New(t, claimtest.Config{}).CheckAccess(Spec(), map[string]host.Access{
		"TimestampService/Advance":  host.Admins,
		"TimestampService/Allocate": host.Anyone,
		"PD/Tso":                    host.Anyone,
		"PD/GetMembers":             host.Anyone,
		"MetaStorage/Get":           host.Anyone,
	})
}

// It follows the order in docs/guides/access.md, with etcd and the service under one authority.
func TestAuthorityIsReplacedUnderLoadWithNoFailedCall(t *testing.T) {
	old, next, files := claimtest.NewCerts(t), claimtest.NewCerts(t), claimtest.NewCerts(t)
	f := hosttest.New(t, claimtest.Config{Members: 3, Certs: files, Private: true})
	// The files in use will be overwritten, so keep copies.
	f.Concatenate(old.CA, files.CA)
	f.Concatenate(old.Cert, files.Cert)
	f.Concatenate(old.Key, files.Key)
	both := f.Concatenate(filepath.Join(t.TempDir(), "both"), old.CA, next.CA)
	h := f.Start(Spec(), "a", "--cert-file="+files.Cert, "--key-file="+files.Key, "--trusted-ca-file="+files.CA,
		"--cert="+files.Cert, "--key="+files.Key, "--cacert="+files.CA, "--term=10s", "--lease-ttl=30s")
	address := h.Address()

	// The load is one client that stays connected, and a stream of new ones.
	var (
		identity atomic.Pointer[claimtest.Certs]
		calls    atomic.Int64
		callers  sync.WaitGroup
	)
	check := func(certs *claimtest.Certs) error { // Unlike the client, this does not retry a handshake.
		conn, err := grpc.NewClient(address, f.Presenting(certs, both))
		if err != nil {
			return err
		}
		defer conn.Close()
		_, err = healthpb.NewHealthClient(conn).Check(f.Ctx, &healthpb.HealthCheckRequest{})
		return err
	}
	identity.Store(old)
	tlsConfig, err := transport.TLSInfo{TrustedCAFile: both, CertFile: old.Cert, KeyFile: old.Key}.ClientConfig()
	f.OK(err)
	longLived, err := tso.New(tso.Config{Endpoints: []string{address}, TLS: tlsConfig})
	f.OK(err)
	defer longLived.Close()
	loadCtx, stopLoad := context.WithCancel(f.Ctx)
	defer callers.Wait()
	defer stopLoad()
	callers.Go(func() {
		for loadCtx.Err() == nil {
			_, err := longLived.Get(f.Ctx)
			if err == nil {
				err = check(identity.Load())
			}
			if err != nil {
				t.Error(err)
				return
			}
			calls.Add(1)
			time.Sleep(5 * time.Millisecond) // Handshakes would take the processor from other tests.
		}
	})
	underLoad := func() {
		before := calls.Load()
		f.Until("calls succeed", func() bool { return calls.Load() >= before+5 || t.Failed() })
	}
	restartEtcd := func() {
		for member := range 3 {
			f.Etcd.Stop(member)
			f.OK(f.Etcd.Restart(f.Ctx, member))
			underLoad()
		}
	}
	underLoad()
	if check(next) == nil {
		t.Fatal("the new authority is trusted too soon")
	}

	f.Concatenate(files.CA, both)
	restartEtcd()

	f.Concatenate(files.Cert, next.Cert)
	underLoad() // The key does not match the certificate yet.
	f.Concatenate(files.Key, next.Key)
	identity.Store(next)
	underLoad()

	f.Concatenate(files.CA, next.CA)
	restartEtcd()
	if check(old) == nil {
		t.Error("the old authority is still trusted")
	}
	// Each connection to etcd has been made again, and this write needs one.
	now, err := longLived.Get(f.Ctx)
	f.OK(err)
	f.OK(longLived.Advance(f.Ctx, now+60_000<<18, false))
	if n := strings.Count(h.Log(), "the TLS files cannot be used"); n != 1 {
		t.Errorf("warned %d times of the mismatched key", n)
	}
}
