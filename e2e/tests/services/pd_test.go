package services_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pingcap/kvproto/pkg/meta_storagepb"
	"github.com/pingcap/kvproto/pkg/pdpb"
	pd "github.com/tikv/pd/client"
	"go.etcd.io/etcd/client/pkg/v3/transport"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/e2e/harness/pdclient"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
)

// Not parallel, because a handover under load needs etcd to answer within a term.
func TestPDClientWorksThroughFailovers(t *testing.T) {
	b := newTestbed(t)
	service := b.StartService("tso", 2)
	theirs := pdclient.Open(b.Scope, pd.SecurityOption{}, service.Endpoints()...)

	// Our client runs at the same time, to show that the two never get the same timestamp.
	ours := load.NewClient(b.Scope, tso.Config{Endpoints: service.Endpoints()})
	callers := load.Start(b.Scope, 8, paced(theirs.Timestamp), paced(ours.Get))
	served := func() { callers.Gap() }
	served()
	for _, fault := range []harness.Fault{harness.Handover, harness.Kill} {
		service.FailOver(fault, served)
	}
	// PD's client fails the calls that are in flight during a failover, and leaves retries to its user.
	b.Must(callers.Stop().Violation())
}

// PD's client asks the instances in the order of their URLs, and believes the first that names a leader.
func TestPDClientLeavesAPrimaryThatIsCutOffFromEtcd(t *testing.T) {
	b := newTestbed(t)
	link := b.Link()
	addresses := []string{b.ReservePort(), b.ReservePort()}
	slices.Sort(addresses)
	start := func(name, until string, flags ...string) {
		b.Start(name, "tso", b.InstanceFlags(name, flags...)...).AwaitLog(until)
	}
	start("first", "term began", "--listen-addr="+addresses[0], "--endpoints="+link.Endpoint())
	start("second", "campaigning", "--listen-addr="+addresses[1])
	theirs := pdclient.Open(b.Scope, pd.SecurityOption{}, addresses...)
	before, err := theirs.Timestamp(b.Ctx)
	b.Must(err)

	link.Cut()
	defer link.Heal()
	b.Until("the second is the primary", func() bool {
		p, _ := election.Current(b.Ctx, b.Client, harness.Key("tso", "primary"))
		return p.Name == "second"
	})
	b.Until("PD's client is served again", func() bool {
		after, err := theirs.Timestamp(b.Ctx)
		return err == nil && after > before
	})

	conn := b.Connect(addresses[0])
	b.Until("GetMembers says why it names no leader", func() bool {
		_, err := pdpb.NewPDClient(conn).GetMembers(b.Ctx, &pdpb.GetMembersRequest{})
		return err != nil && strings.Contains(err.Error(), "cannot reach etcd")
	})
}

func TestBothClientsWorkOverMutualTLS(t *testing.T) {
	t.Parallel()
	b := newTestbed(t)
	certs := claimtest.NewCerts(t)
	service := b.StartService("tso", 1, "--cert-file="+certs.Cert, "--key-file="+certs.Key, "--trusted-ca-file="+certs.CA)
	tlsConfig, err := transport.TLSInfo{TrustedCAFile: certs.CA, CertFile: certs.Cert, KeyFile: certs.Key}.ClientConfig()
	b.Must(err)
	first, err := load.NewClient(b.Scope, tso.Config{Endpoints: service.Endpoints(), TLS: tlsConfig}).Get(b.Ctx)
	b.Must(err)

	theirs := pdclient.Open(b.Scope, pd.SecurityOption{CAPath: certs.CA, CertPath: certs.Cert, KeyPath: certs.Key}, service.Endpoints()...)
	second, err := theirs.Timestamp(b.Ctx)
	b.Must(err)
	if second <= first || time.Since(second.Time()).Abs() > time.Minute {
		t.Errorf("got %d (%v) after %d", second, second.Time(), first)
	}
}

func TestWireFormatMatchesKVProto(t *testing.T) {
	t.Parallel()
	b := newTestbed(t)
	service := b.StartService("tso", 2)
	primary := service.Primary()
	_, err := load.NewClient(b.Scope, tso.Config{Endpoints: service.Endpoints()}).Get(b.Ctx)
	b.Must(err)

	ids := map[uint64]bool{}
	for _, in := range service.Running() {
		var members *pdpb.GetMembersResponse
		b.Until(in.Name+" knows both members and the leader", func() bool {
			members, err = pdpb.NewPDClient(in.Conn).GetMembers(b.Ctx, &pdpb.GetMembersRequest{})
			return err == nil && len(members.GetMembers()) == 2 && members.GetLeader() != nil
		})
		id := members.GetHeader().GetClusterId()
		ids[id] = true
		if urls := members.GetLeader().GetClientUrls(); len(urls) != 1 || urls[0] != "http://"+primary.Address {
			t.Errorf("%s says that the leader is at %q", in.Name, urls)
		}
		stored, err := meta_storagepb.NewMetaStorageClient(in.Conn).Get(b.Ctx, &meta_storagepb.GetRequest{Key: []byte("any")})
		if err != nil || len(stored.GetKvs()) > 0 {
			t.Errorf("MetaStorage/Get gave %v, %v", stored, err)
		}

		stream, err := pdpb.NewPDClient(in.Conn).Tso(b.Ctx)
		b.Must(err)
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
			b.Must(err)
			// Each of these batches starts a new millisecond, so its last logical counter is known.
			if resp.GetCount() != count || resp.GetTimestamp().GetLogical() != int64(count)-1 || resp.GetHeader().GetError() != nil {
				t.Errorf("a request for %d got %v", count, resp)
			}
		}
	}
	if len(ids) != 1 || ids[0] {
		t.Errorf("the cluster ids are %v", ids)
	}
}
