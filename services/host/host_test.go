package host_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tenure/tenure/libs/api/hostpb"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/services/host"
	"github.com/tenure/tenure/services/internal/hosttest"
)

// toy is a service whose one method always redirects.
type toy struct{ in *host.Instance }

var toySpec = host.Spec{Name: "toy", New: func(_ context.Context, in *host.Instance) (host.Service, error) { return toy{in}, nil }}

func (t toy) Register(s grpc.ServiceRegistrar) {
	s.RegisterService(&grpc.ServiceDesc{ServiceName: "toy.Toy", Streams: []grpc.StreamDesc{{
		StreamName: "Redirect", Handler: func(any, grpc.ServerStream) error { return t.in.NotLeader() },
	}}}, nil)
}

func (t toy) Lead(ctx context.Context, _ *election.Term) error {
	t.in.Logger().InfoContext(ctx, "leading")
	<-ctx.Done()
	return nil
}

func describe(f *hosttest.Fixture, conn *grpc.ClientConn) *hostpb.View {
	f.Helper()
	resp, err := hostpb.NewHostServiceClient(conn).Describe(f.Ctx, &hostpb.DescribeRequest{})
	f.OK(err)
	return resp.GetView()
}

// fetch returns the status code and the body of one of the host's HTTP pages.
func fetch(f *hosttest.Fixture, h *hosttest.Host, path string) (int, string) {
	f.Helper()
	req, err := http.NewRequestWithContext(f.Ctx, http.MethodGet, "http://"+h.Await(`http_addr=(\S+)`)+path, nil)
	f.OK(err)
	resp, err := http.DefaultClient.Do(req)
	f.OK(err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	f.OK(err)
	return resp.StatusCode, string(text)
}

func probe(f *hosttest.Fixture, h *hosttest.Host, path string) int {
	f.Helper()
	code, _ := fetch(f, h, path)
	return code
}

// pair starts a primary and a standby.
func pair(f *hosttest.Fixture) (primary, standby *hosttest.Host) {
	primary = f.Start(toySpec, "first")
	primary.Await("leading")
	standby = f.Start(toySpec, "second")
	standby.Await("campaigning")
	return primary, standby
}

func TestDuplicateNamesTheHolderAndNeverCampaigns(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	first := f.Start(toySpec, "first")
	address := first.Address()
	for _, flags := range [][]string{
		{"--advertise-listen-addr=HTTP://" + address + "/"},
		{"--listen-addr=" + address},
		{"--listen-addr=" + address, "--http-addr=" + first.Await(`http_addr=(\S+)`)},
	} {
		duplicate := f.Start(toySpec, "second", flags...)
		f.Fails(duplicate.Wait(), "held by first")
		if log := duplicate.Log(); strings.Contains(log, "campaigning") || strings.Contains(log, "serving") {
			t.Errorf("with %q the duplicate got too far", flags)
		}
	}
}

func TestPrimaryWhoseAddressWasTakenStepsDownAndFails(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	link, viaLink := f.Link()
	// The term is longer than the registration's TTL, so the registration expires first.
	first := f.Start(toySpec, "first", viaLink, "--lease-ttl=3s", "--term=8s")
	first.Await("leading")
	link.Cut()
	_, err := f.Etcd.Client().Delete(f.Ctx, "/tenure/toy/instances/"+first.Address())
	f.OK(err)
	second := f.Start(toySpec, "second", "--advertise-listen-addr="+first.Address())
	second.Await("campaigning")
	link.Heal()

	f.Fails(first.Wait(), "held by second")
	first.Await("term ended")
	second.Await("leading")
}

func TestStandbyIsReadyUnlessItCannotReachEtcd(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	f.Start(toySpec, "first").Await("leading")
	link, viaLink := f.Link()
	standby := f.Start(toySpec, "second", viaLink)

	health := healthpb.NewHealthClient(standby.Dial())
	await := func(code int, state healthpb.HealthCheckResponse_ServingStatus) {
		t.Helper()
		f.Until("it is "+state.String(), func() bool {
			resp, err := health.Check(f.Ctx, &healthpb.HealthCheckRequest{})
			f.OK(err)
			return resp.GetStatus() == state && probe(f, standby, "/readyz") == code
		})
		if got := probe(f, standby, "/healthz"); got != http.StatusOK {
			t.Errorf("/healthz gave %d", got)
		}
	}
	await(http.StatusOK, healthpb.HealthCheckResponse_SERVING)
	link.Cut()
	await(http.StatusServiceUnavailable, healthpb.HealthCheckResponse_NOT_SERVING)
	standby.Await("claim lost")
	link.Heal()
	await(http.StatusOK, healthpb.HealthCheckResponse_SERVING)
	standby.Await("registered again")
}

func TestUnregisteredInstanceIsAliveButNotReadyAndStopsCleanly(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	lease, err := f.Etcd.Client().Grant(f.Ctx, 3600)
	f.OK(err)
	_, err = f.Etcd.Client().Put(f.Ctx, "/tenure/toy/instances/crashed.test:1", "", clientv3.WithLease(lease.ID))
	f.OK(err)

	h := f.Start(toySpec, "restarted", "--advertise-listen-addr=crashed.test:1")
	h.Await("waiting for an earlier claim")
	if alive, ready := probe(f, h, "/healthz"), probe(f, h, "/readyz"); alive != http.StatusOK || ready != http.StatusServiceUnavailable {
		t.Errorf("/healthz gave %d and /readyz %d", alive, ready)
	}
	h.Stop()
	f.OK(h.Wait())
}

func TestShutdownHandsOverThenRedirectsThenDeregisters(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	primary, standby := pair(f)
	conn := primary.Dial()
	primary.Stop()

	f.Until("it names its successor", func() bool {
		s := status.Convert(conn.Invoke(f.Ctx, "/toy.Toy/Redirect", new(emptypb.Empty), new(emptypb.Empty)))
		if len(s.Details()) != 1 {
			t.Fatalf("it closed without naming a successor: %v", s.Err())
		}
		detail, _ := s.Details()[0].(*hostpb.NotLeader)
		return detail.GetPrimary().GetAddress() == standby.Address() &&
			s.Message() == "not leader: the primary is second at "+standby.Address()
	})
	f.OK(primary.Wait())
	resp, err := f.Etcd.Client().Get(f.Ctx, "/tenure/toy/instances/"+primary.Address())
	f.OK(err)
	if resp.Count != 0 {
		t.Error("the registration stayed")
	}
}

func TestSilentConnectionDoesNotBlockShutdown(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	h := f.Start(toySpec, "first")
	conn, err := new(net.Dialer).DialContext(f.Ctx, "tcp", h.Address())
	f.OK(err)
	defer conn.Close()
	_, err = conn.Read(make([]byte, 1)) // The server has begun its handshake.
	f.OK(err)
	h.Stop()
	f.OK(h.Wait())
}

func TestHandoverNeedsThePrimaryAndARegisteredSuccessor(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	primary, standby := pair(f)
	handover := func(h *hosttest.Host, successor string, want codes.Code) {
		t.Helper()
		_, err := hostpb.NewHostServiceClient(h.Dial()).Handover(f.Ctx, &hostpb.HandoverRequest{Successor: successor})
		if status.Code(err) != want {
			t.Fatalf("handover to %q: got %v, want %v", successor, err, want)
		}
	}
	handover(standby, "first", codes.Unavailable)
	handover(primary, "third", codes.NotFound)
	handover(primary, "second", codes.OK)
	standby.Await("leading")

	a, b := describe(f, primary.Dial()), describe(f, standby.Dial())
	if a.GetClusterId() == 0 || a.GetClusterId() != b.GetClusterId() || len(b.GetInstances()) != 2 || b.GetSelf().GetName() != "second" {
		t.Errorf("described as %v and %v", a, b)
	}
	primary.Stop()
	f.OK(primary.Wait())
	handover(standby, "", codes.NotFound)
}

func TestHandoverForAnotherServiceOrTermIsRefused(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	primary, _ := pair(f)
	var view *hostpb.View
	conn := primary.Dial()
	f.Until("it has seen its own term", func() bool { view = describe(f, conn); return view.GetPrimary() != nil })
	for _, tc := range []struct {
		service string
		token   int64
		want    codes.Code
	}{
		{"another", view.GetPrimary().GetToken(), codes.FailedPrecondition},
		{view.GetService(), view.GetPrimary().GetToken() + 1, codes.FailedPrecondition},
		{view.GetService(), view.GetPrimary().GetToken(), codes.OK},
	} {
		_, err := hostpb.NewHostServiceClient(conn).Handover(f.Ctx, &hostpb.HandoverRequest{Service: tc.service, Token: tc.token})
		if status.Code(err) != tc.want {
			t.Fatalf("%+v got %v", tc, err)
		}
	}
}

func TestDeletedKeysStopEveryInstance(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	primary, standby := pair(f)
	_, err := f.Etcd.Client().Delete(f.Ctx, "/tenure/", clientv3.WithPrefix())
	f.OK(err)
	f.Fails(primary.Wait(), "keys were deleted")
	f.Fails(standby.Wait(), "keys were deleted")
	if strings.Contains(standby.Log(), "leading") {
		t.Error("the standby led an empty cluster")
	}
}

func TestTermDoesNotBeginOnDeletedKeys(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	primary, standby := pair(f)
	_, err := f.Etcd.Client().Delete(f.Ctx, "/tenure/toy/id")
	f.OK(err)
	primary.Stop() // The standby wins at once, before its monitor next polls etcd.
	f.Fails(standby.Wait(), "keys were deleted")
	if strings.Contains(standby.Log(), "leading") {
		t.Error("the standby led an empty cluster")
	}
}

type failing struct{ toy }

func (failing) Lead(context.Context, *election.Term) error { return errors.New("corrupt state") }

func TestFailingServiceStopsTheHost(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	spec := host.Spec{Name: "toy", New: func(context.Context, *host.Instance) (host.Service, error) { return failing{}, nil }}
	f.Fails(f.Start(spec, "first").Wait(), "corrupt state")
}

func TestReflectionListsWhatItCanDescribe(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	stream, err := reflectionpb.NewServerReflectionClient(f.Start(toySpec, "first").Dial()).ServerReflectionInfo(f.Ctx)
	f.OK(err)
	f.OK(stream.Send(&reflectionpb.ServerReflectionRequest{MessageRequest: &reflectionpb.ServerReflectionRequest_ListServices{}}))
	resp, err := stream.Recv()
	f.OK(err)
	var names []string
	for _, s := range resp.GetListServicesResponse().GetService() {
		names = append(names, s.GetName())
	}
	if !slices.Contains(names, "tenure.host.v1.HostService") || slices.Contains(names, "toy.Toy") {
		t.Errorf("listed %q", names)
	}
}

func TestTLSAdmitsOnlyTheRightClients(t *testing.T) {
	etcdCerts, certs, strangers := claimtest.NewCerts(t), claimtest.NewCerts(t), claimtest.NewCerts(t)
	f := hosttest.New(t, claimtest.Config{Certs: etcdCerts})
	flags := []string{
		"--cacert=" + etcdCerts.CA, "--cert=" + etcdCerts.Cert, "--key=" + etcdCerts.Key,
		"--cert-file=" + certs.Cert, "--key-file=" + certs.Key,
	}
	oneWay := f.Start(toySpec, "one-way", flags...)
	mutual := f.Start(toySpec, "mutual", append(flags, "--client-cert-auth", "--trusted-ca-file="+certs.CA)...)

	withCert := func(client *claimtest.Certs) []grpc.DialOption {
		return []grpc.DialOption{f.Presenting(client, certs.CA)}
	}
	for name, tc := range map[string]struct {
		host     *hosttest.Host
		opts     []grpc.DialOption
		admitted bool
	}{
		"plaintext to TLS":                {oneWay, nil, false},
		"no certificate to TLS":           {oneWay, withCert(&claimtest.Certs{}), true},
		"no certificate to mutual":        {mutual, withCert(&claimtest.Certs{}), false},
		"untrusted certificate to mutual": {mutual, withCert(strangers), false},
		"trusted certificate to mutual":   {mutual, withCert(certs), true},
	} {
		_, err := hostpb.NewHostServiceClient(tc.host.Dial(tc.opts...)).Describe(f.Ctx, &hostpb.DescribeRequest{})
		if (err == nil) != tc.admitted {
			t.Errorf("%s: got error %v", name, err)
		}
	}
}

func TestWithoutListsEveryClientIsAnAdminAndWithOnlyStoresNoneIs(t *testing.T) {
	certs, f := claimtest.NewCerts(t), hosttest.New(t, claimtest.Config{})
	flags := []string{"--cert-file=" + certs.Cert, "--key-file=" + certs.Key, "--trusted-ca-file=" + certs.CA}
	for h, want := range map[*hosttest.Host]struct{ answer, warning string }{
		f.Start(toySpec, "open", flags...):                                 {"now belongs to", "every client may call every method"},
		f.Start(toySpec, "closed", append(flags, "--stores=claimtest")...): {"no name that is in --admins", "no client may make changes"},
	} {
		_, err := hostpb.NewHostServiceClient(h.Dial(f.Presenting(certs, certs.CA))).Handover(f.Ctx, &hostpb.HandoverRequest{Service: "another"})
		f.Fails(err, want.answer)
		if n := strings.Count(h.Log(), want.warning); n != 1 {
			t.Errorf("logged %q %d times", want.warning, n)
		}
	}
}
