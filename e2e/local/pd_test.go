package local_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pingcap/kvproto/pkg/meta_storagepb"
	"github.com/pingcap/kvproto/pkg/pdpb"
	pd "github.com/tikv/pd/client"
	"go.etcd.io/etcd/client/pkg/v3/transport"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/load"
	"github.com/tenure/tenure/e2e/pdclient"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
)

// Not parallel, as it hands over under load.
func TestPDClientWorksThroughFailovers(t *testing.T) {
	ctx, l := newLab(t, claimtest.Config{})
	service, err := l.Start(ctx, "tso", 2)
	ok(t, err)
	theirs, err := pdclient.Open(ctx, pd.SecurityOption{}, service.Endpoints()...)
	ok(t, err)
	defer theirs.Close()

	// Ours runs beside it, to show that their batches never overlap.
	ours := newClient(t, tso.Config{Endpoints: service.Endpoints()})
	callers := load.Start(ctx, 8, paced(theirs.Timestamp), paced(ours.Get))
	defer callers.Stop()
	served := func() error { _, err := callers.Gap(ctx); return err }
	ok(t, served())
	for _, fault := range []lab.Fault{lab.Handover, lab.Kill} {
		_, _, err := service.Unseat(ctx, fault, served)
		ok(t, err)
	}
	// PD's client fails the calls that a failover catches, and leaves retries to its user.
	ok(t, callers.Stop().Violation())
}

// PD's client asks the instances in the order of their URLs, and believes the first that names a leader.
func TestPDClientLeavesAPrimaryThatIsCutOffFromEtcd(t *testing.T) {
	ctx, l := newLab(t, claimtest.Config{})
	link, err := l.Link()
	ok(t, err)
	addresses := make([]string, 2)
	for i := range addresses {
		addresses[i], err = l.ReservePort(ctx)
		ok(t, err)
	}
	slices.Sort(addresses)
	start := func(name, until string, flags ...string) {
		p, err := l.Run(name, "tso", l.InstanceFlags(name, flags...)...)
		ok(t, err)
		_, err = p.AwaitLog(ctx, until)
		ok(t, err)
	}
	start("first", "term began", "--listen-addr="+addresses[0], "--endpoints="+link.Endpoint())
	start("second", "campaigning", "--listen-addr="+addresses[1])
	theirs, err := pdclient.Open(ctx, pd.SecurityOption{}, addresses...)
	ok(t, err)
	defer theirs.Close()
	before, err := theirs.Timestamp(ctx)
	ok(t, err)

	link.Cut()
	defer link.Heal()
	ok(t, lab.Until(ctx, "the second is the primary", func() bool {
		p, _ := election.Current(ctx, l.Client, lab.Key("tso", "primary"))
		return p.Name == "second"
	}))
	ok(t, lab.Until(ctx, "PD's client is served again", func() bool {
		after, err := theirs.Timestamp(ctx)
		return err == nil && after > before
	}))

	conn, err := lab.Instance{Address: addresses[0]}.Dial()
	ok(t, err)
	defer conn.Close()
	ok(t, lab.Until(ctx, "GetMembers says why it names no leader", func() bool {
		_, err := pdpb.NewPDClient(conn).GetMembers(ctx, &pdpb.GetMembersRequest{})
		return err != nil && strings.Contains(err.Error(), "cannot reach etcd")
	}))
}

func TestBothClientsWorkOverMutualTLS(t *testing.T) {
	t.Parallel()
	ctx, l := newLab(t, claimtest.Config{})
	certs := claimtest.NewCerts(t)
	service, err := l.Start(ctx, "tso", 1, "--cert-file="+certs.Cert, "--key-file="+certs.Key, "--trusted-ca-file="+certs.CA)
	ok(t, err)
	tlsConfig, err := transport.TLSInfo{TrustedCAFile: certs.CA, CertFile: certs.Cert, KeyFile: certs.Key}.ClientConfig()
	ok(t, err)
	first, err := newClient(t, tso.Config{Endpoints: service.Endpoints(), TLS: tlsConfig}).Get(ctx)
	ok(t, err)

	theirs, err := pdclient.Open(ctx, pd.SecurityOption{CAPath: certs.CA, CertPath: certs.Cert, KeyPath: certs.Key}, service.Endpoints()...)
	ok(t, err)
	defer theirs.Close()
	second, err := theirs.Timestamp(ctx)
	ok(t, err)
	if second <= first || time.Since(second.Time()).Abs() > time.Minute {
		t.Errorf("got %d (%v) after %d", second, second.Time(), first)
	}
}

func TestWireFormatMatchesKVProto(t *testing.T) {
	t.Parallel()
	ctx, l := newLab(t, claimtest.Config{})
	service, err := l.Start(ctx, "tso", 2)
	ok(t, err)
	primary, err := service.Primary(ctx)
	ok(t, err)
	_, err = newClient(t, tso.Config{Endpoints: service.Endpoints()}).Get(ctx)
	ok(t, err)

	ids := map[uint64]bool{}
	for _, in := range service.Running() {
		conn, err := in.Dial()
		ok(t, err)
		defer conn.Close()
		var members *pdpb.GetMembersResponse
		ok(t, lab.Until(ctx, in.Name+" knows both members and the leader", func() bool {
			members, err = pdpb.NewPDClient(conn).GetMembers(ctx, &pdpb.GetMembersRequest{})
			return err == nil && len(members.GetMembers()) == 2 && members.GetLeader() != nil
		}))
		id := members.GetHeader().GetClusterId()
		ids[id] = true
		if urls := members.GetLeader().GetClientUrls(); len(urls) != 1 || urls[0] != "http://"+primary.Address {
			t.Errorf("%s says that the leader is at %q", in.Name, urls)
		}
		stored, err := meta_storagepb.NewMetaStorageClient(conn).Get(ctx, &meta_storagepb.GetRequest{Key: []byte("any")})
		if err != nil || len(stored.GetKvs()) > 0 {
			t.Errorf("MetaStorage/Get gave %v, %v", stored, err)
		}

		stream, err := pdpb.NewPDClient(conn).Tso(ctx)
		ok(t, err)
		counts := []uint32{tso.MaxCount, 3, tso.MaxCount}
		for _, count := range counts {
			// A standby may end the stream before all are sent; Recv then says why.
			_ = stream.Send(&pdpb.TsoRequest{Header: &pdpb.RequestHeader{ClusterId: id}, Count: count})
		}
		if in != primary {
			if resp, err := stream.Recv(); err == nil || !strings.Contains(err.Error(), "not leader") {
				t.Errorf("the standby answered %v, %v", resp, err)
			}
			continue
		}
		for _, count := range counts {
			resp, err := stream.Recv()
			ok(t, err)
			// Each of these batches starts a millisecond, so its last counter is known.
			if resp.GetCount() != count || resp.GetTimestamp().GetLogical() != int64(count)-1 || resp.GetHeader().GetError() != nil {
				t.Errorf("a request for %d got %v", count, resp)
			}
		}
	}
	if len(ids) != 1 || ids[0] {
		t.Errorf("the cluster ids are %v", ids)
	}
}
