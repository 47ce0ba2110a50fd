package host_test

import (
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tenure/tenure/libs/api/hostpb"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/services/internal/hosttest"
)

func awaitUnready(f *hosttest.Fixture, h *hosttest.Host, reason string) {
	f.Helper()
	f.Until("/readyz says "+reason, func() bool {
		code, text := fetch(f, h, "/readyz")
		return code == http.StatusServiceUnavailable && strings.Contains(text, reason)
	})
}

func awaitReady(f *hosttest.Fixture, h *hosttest.Host) {
	f.Helper()
	f.Until("it is ready", func() bool { return probe(f, h, "/readyz") == http.StatusOK })
}

// redirect returns the message and the detail of the instance's NotLeader error.
func redirect(f *hosttest.Fixture, conn *grpc.ClientConn) (string, *hostpb.NotLeader) {
	f.Helper()
	s := status.Convert(conn.Invoke(f.Ctx, "/toy.Toy/Redirect", new(emptypb.Empty), new(emptypb.Empty)))
	if len(s.Details()) != 1 {
		f.Fatalf("got %v, without a detail", s.Err())
	}
	detail, _ := s.Details()[0].(*hostpb.NotLeader)
	return s.Message(), detail
}

// reportsNoPrimary requires that no RPC names a primary, and that each gives the reason.
func reportsNoPrimary(f *hosttest.Fixture, conn *grpc.ClientConn, reason string) {
	f.Helper()
	if view := describe(f, conn); view.GetPrimary() != nil || !strings.Contains(view.String(), reason) || len(view.GetInstances()) == 0 {
		f.Errorf("Describe gave %v", view)
	}
	message, detail := redirect(f, conn)
	if detail.GetPrimary() != nil || !strings.Contains(detail.String(), reason) ||
		!strings.HasPrefix(message, "not leader") || !strings.Contains(message, reason) {
		f.Errorf("NotLeader gave %q with %v", message, detail)
	}
}

func TestInstanceThatIsCutOffNamesNoPrimary(t *testing.T) {
	for _, role := range []string{"primary", "standby"} {
		t.Run(role, func(t *testing.T) {
			f := hosttest.New(t, claimtest.Config{})
			if role == "standby" {
				f.Start(toySpec, "other").Await("leading")
			}
			link, viaLink := f.Link()
			h := f.Start(toySpec, "cut-off", viaLink)
			conn := h.Dial()
			stream, err := hostpb.NewHostServiceClient(conn).Watch(f.Ctx, &hostpb.WatchRequest{})
			f.OK(err)
			watchUntil := func(named bool) {
				f.Until("Watch sends the change", func() bool {
					resp, err := stream.Recv()
					f.OK(err)
					return (resp.GetView().GetPrimary() != nil) == named
				})
			}
			watchUntil(true)

			link.Cut()
			defer link.Heal()
			awaitUnready(f, h, "cannot reach etcd")
			h.Await("claim lost") // Its term, if it had one, expired before its registration did.
			if reportsNoPrimary(f, conn, "cannot reach etcd"); t.Failed() {
				return
			}
			watchUntil(false)

			link.Heal()
			watchUntil(true)
		})
	}
}

func TestEveryInstanceSaysThatEtcdIsFull(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{QuotaBytes: 4 << 20})
	primary, standby := pair(f)
	f.OK(f.Etcd.Fill(f.Ctx))
	primary.Await("term ended")
	for _, h := range []*hosttest.Host{primary, standby} {
		awaitUnready(f, h, "etcd is full")
		reportsNoPrimary(f, h.Dial(), "etcd is full")
	}

	f.OK(f.Etcd.Free(f.Ctx))
	for _, h := range []*hosttest.Host{primary, standby} {
		awaitReady(f, h)
		conn := h.Dial()
		f.Until("it names a primary", func() bool { return describe(f, conn).GetPrimary() != nil })
	}
}

// Simulate a stale read: the key is missing for one read, and back for the next.
func TestOneReadWithoutTheIdentityIsNotFatal(t *testing.T) {
	const key = "/tenure/toy/id"
	f := hosttest.New(t, claimtest.Config{})
	link, viaLink := f.Link()
	h := f.Start(toySpec, "first", viaLink)
	h.Await("leading")

	id, err := f.Etcd.Client().Get(f.Ctx, key)
	f.OK(err)
	letGo := hosttest.HoldAll(link, claimtest.Writes(key))
	_, err = f.Etcd.Client().Delete(f.Ctx, key)
	f.OK(err)
	h.Await("reading it again")
	_, err = f.Etcd.Client().Put(f.Ctx, key, string(id.Kvs[0].Value))
	f.OK(err)
	letGo()

	// If the second read has timed out meanwhile, the monitor's next poll finds the key.
	h.Await("(?s)reading it again.*(read was out of date|etcd is available again)")
	h.Stop()
	f.OK(h.Wait())
}
