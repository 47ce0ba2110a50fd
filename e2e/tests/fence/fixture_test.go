package fence_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/libs/candidate"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

var programs harness.Local

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	harness.RunTests(m, func(s *harness.Scope) { programs = harness.Build(s, "./tools/cmd/tenure") })
}

// A fixture is a cluster of its own, with an account "operator" and an election on the Lease "lock".
type fixture struct {
	*testing.T
	*harness.Testbed
	account harness.Account
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	b := harness.NewTestbed(t, programs, 5*time.Minute)
	b.PollInterval = 20 * time.Millisecond
	programs.StartKubernetes(b)
	return &fixture{t, b, b.NewAccount("operator")}
}

// startPeer starts another API server on the cluster's etcd.
func (f *fixture) startPeer(flags map[string]string) *apiserver.Server {
	peer, err := f.Kube.StartPeer(flags)
	f.Must(err)
	f.Defer(func() { f.Must(peer.Close()) })
	return peer
}

// tenure runs a command against a server, requires an exit status, and returns all that it printed.
func (f *fixture) tenure(server *apiserver.Server, status int, command string) string {
	p := f.Start("tenure", "tenure", append(strings.Fields(command), f.Route(server.Admin).Flags...)...)
	p.AwaitExit()
	printed := p.Output() + strings.Join(p.Lines(), "\n")
	f.Require(p.ExitCode() == status, "tenure %s exited with %d, want %d:\n%s", command, p.ExitCode(), status, printed)
	return printed
}

func (f *fixture) contains(printed, want string) {
	f.Require(strings.Contains(printed, want), "want %q in:\n%s", want, printed)
}

// offer gives the Lease to holder, as the election controller would.
func (f *fixture) offer(holder string) {
	f.Must(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "lock"}}
		f.Must(client.IgnoreNotFound(f.Kube.Client.Get(f.Ctx, client.ObjectKeyFromObject(lease), lease)))
		lease.Annotations, lease.Spec = nil, coordinationv1.LeaseSpec{HolderIdentity: &holder, RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(15))}
		v1alpha1.SetOffer(lease, v1alpha1.PredecessorExpired)
		return f.Kube.Client.Update(f.Ctx, lease)
	}))
}

// write creates a ConfigMap.
func (f *fixture) write(user *rest.Config) error {
	c, err := apiserver.NewClient(user)
	f.Must(err)
	return c.Create(f.Ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, GenerateName: "written-"}})
}

// A replica is a fenced candidate, whose work only waits.
type replica struct {
	terms   chan *candidate.Term
	waiting chan struct{} // closed once it has logged that its work waits
	result  chan error
}

type onLog func(line string)

func (f onLog) Write(line []byte) (int, error) {
	f(string(line))
	return len(line), nil
}

func (f *fixture) startReplica(user *rest.Config, name string, duration time.Duration) replica {
	r := replica{make(chan *candidate.Term, 9), make(chan struct{}), make(chan error, 1)}
	noteWaiting := sync.OnceFunc(func() { close(r.waiting) })
	c, err := candidate.New(user, candidate.Config{
		Namespace: f.Namespace, Lease: "lock", Name: name, BinaryVersion: "1.0.0", LeaseDuration: duration, Fenced: true,
		Logger: slog.New(slog.NewTextHandler(onLog(func(line string) {
			if strings.Contains(line, "the work waits") {
				noteWaiting()
			}
		}), nil)),
	})
	f.Must(err)
	ctx, stop := context.WithCancel(f.Ctx)
	var running sync.WaitGroup
	running.Go(func() {
		r.result <- c.Run(ctx, func(ctx context.Context, term *candidate.Term) error {
			r.terms <- term
			<-ctx.Done()
			return nil
		})
	})
	f.Defer(func() { stop(); running.Wait() })
	return r
}

func await[T any](f *fixture, c <-chan T) (value T) {
	select {
	case value = <-c:
	case <-f.Ctx.Done():
		f.Must(context.Cause(f.Ctx))
	}
	return value
}

// startEtcdProxy returns the address of a proxy to the cluster's etcd. While watches is locked, it
// holds back what etcd sends on watches, and passes everything else.
func (f *fixture) startEtcdProxy(watches *sync.RWMutex) string {
	etcd, err := grpc.NewClient(f.Kube.EtcdAddress(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	f.Must(err)
	proxy := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, caller grpc.ServerStream) error {
		method, _ := grpc.MethodFromServerStream(caller)
		callee, err := etcd.NewStream(caller.Context(), &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, method)
		if err != nil {
			return err
		}
		// An empty message keeps the fields that it does not know, so it can carry any.
		go func() {
			for request := new(emptypb.Empty); caller.RecvMsg(request) == nil && callee.SendMsg(request) == nil; {
				request = new(emptypb.Empty)
			}
			_ = callee.CloseSend()
		}()
		for {
			reply := new(emptypb.Empty)
			if err := callee.RecvMsg(reply); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			if strings.HasSuffix(method, "/Watch") {
				watches.RLock()
				watches.RUnlock() //nolint:staticcheck // It only waits.
			}
			if err := caller.SendMsg(reply); err != nil {
				return err
			}
		}
	}))
	listener, err := new(net.ListenConfig).Listen(f.Ctx, "tcp", "127.0.0.1:0")
	f.Must(err)
	go func() { _ = proxy.Serve(listener) }()
	f.Defer(func() {
		proxy.Stop()
		f.Must(etcd.Close())
	})
	return listener.Addr().String()
}
