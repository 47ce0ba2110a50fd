package live

import (
	"context"
	"fmt"
	"net"
	"strings"
	"syscall"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/e2e/harness/kind"
	"github.com/tenure/tenure/e2e/races"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

// pods is the platform on kind, as the privileged pod of deploy/demo-console sees it. An instance has its pod's name.
type pods struct {
	env    *kind.Env
	etcd   []string
	client client.Client
	kube   kubernetes.Interface
}

// ServeInPod is [Serve] for that pod. jaeger is the URL at which a browser reaches Jaeger, or empty.
func ServeInPod(s *harness.Scope, jaeger string) {
	env, err := kind.NewEnv()
	s.Must(err)
	p := pods{env: env, kube: kubernetes.NewForConfigOrDie(env.Server())} // NewEnv has tried this config.
	p.client, err = apiserver.NewClient(env.Server())
	s.Must(err)
	for i := range 3 {
		p.etcd = append(p.etcd, fmt.Sprintf("etcd-%d.etcd.%s.svc:2379", i, kind.Namespace))
	}
	runner, err := races.NewRunner(s.Ctx, env)
	s.Must(err)
	defer runner.Close()
	listener, err := new(net.ListenConfig).Listen(s.Ctx, "tcp", ":7380")
	s.Must(err)
	Serve(s, Platform{
		faults: p, etcd: p.etcd, tso: []string{"tso." + kind.Namespace + ".svc:3379"},
		kubernetes: env.Server(), namespace: kind.Namespace, runner: runner, jaeger: jaeger,
	}, listener)
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: kind.Namespace, Name: name}
}

func (p pods) kill(s *harness.Scope, name string) (restart func()) {
	process, err := p.env.ProcessOf(s.Ctx, name)
	s.Must(err)
	s.Must(process.Kill())
	// The kubelet would restart the container too, but would wait longer after each kill.
	return func() { p.replace(s, name) }
}

func (p pods) freeze(s *harness.Scope, name string) (resume func()) {
	process, err := p.env.ProcessOf(s.Ctx, name)
	s.Must(err)
	s.Must(process.Signal(syscall.SIGSTOP))
	return once(s, func() { s.Must(process.Signal(syscall.SIGCONT)) })
}

func (p pods) cutOff(s *harness.Scope, name string) (heal func()) {
	process, err := p.env.ProcessOf(s.Ctx, name)
	s.Must(err)
	unblock, err := kind.BlockPort(process.Pid, "2379")
	s.Must(err)
	return once(s, func() { s.Must(unblock()) })
}

func (pods) holdWrite(string, string) *claimtest.Trap { return nil }

func (p pods) replace(s *harness.Scope, name string) {
	old := &corev1.Pod{ObjectMeta: named(name)}
	s.Must(p.client.Get(s.Ctx, client.ObjectKeyFromObject(old), old))
	s.Must(p.client.Delete(s.Ctx, old))
	s.Must(harness.Poll(s.Ctx, 200*time.Millisecond, name+" is replaced", func() bool {
		var now corev1.Pod
		return p.client.Get(s.Ctx, client.ObjectKeyFromObject(old), &now) == nil && now.UID != old.UID
	}))
}

func (p pods) runDuplicate(s *harness.Scope, service, address string) (status int, log string) {
	pod, err := kind.StartPod(s.Ctx, p.kube, kind.NewPod(kind.Namespace, "duplicate", service,
		"--name=duplicate", "--listen-addr=0.0.0.0:3379", "--advertise-listen-addr="+address, "--dial-timeout=30s", "--endpoints="+strings.Join(p.etcd, ",")))
	if pod != nil {
		s.Defer(func() { s.Must(pod.Delete(context.WithoutCancel(s.Ctx))) })
	}
	s.Must(err)
	var output strings.Builder
	status, err = pod.Follow(s.Ctx, &output)
	s.Must(err)
	return status, output.String()
}

func (p pods) resizeEtcd(s *harness.Scope, members int) {
	s.Must(p.client.Patch(s.Ctx, &appsv1.StatefulSet{ObjectMeta: named("etcd")}, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, members))))
	// A member that joins later must not find the data of one that has left.
	s.Until("the volumes of former members are gone", func() bool {
		var claims corev1.PersistentVolumeClaimList
		s.Must(p.client.List(s.Ctx, &claims, client.InNamespace(kind.Namespace), client.MatchingLabels{"app.kubernetes.io/name": "etcd"}))
		return len(claims.Items) <= members
	})
}

func (p pods) upgradeWorkload(s *harness.Scope, version string) {
	patch := fmt.Appendf(nil, `{"spec":{"template":{"spec":{"containers":[{"name":%q,"env":[{"name":"VERSION","value":%q}]}]}}}}`, workloadName, version)
	s.Must(p.client.Patch(s.Ctx, &appsv1.Deployment{ObjectMeta: named(workloadName)}, client.RawPatch(types.StrategicMergePatchType, patch)))
}

func (p pods) afterRace(ctx context.Context) error { return p.env.DeleteNamespaces(ctx) }
