package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/e2e/harness/kind"
	"github.com/tenure/tenure/e2e/races"
	"github.com/tenure/tenure/e2e/samples/sets"
	"github.com/tenure/tenure/e2e/samples/simulator"
	"github.com/tenure/tenure/libs/api/scheduling"
	"github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

// Storage returns the demo's simulated stores, and settings with which a repair starts within seconds.
func Storage() (*schedulingpb.Settings, simulator.Config) {
	return &schedulingpb.Settings{DisconnectAfter: durationpb.New(2 * time.Second), DownAfter: durationpb.New(3 * time.Second)},
		simulator.Config{Stores: 6, Zones: 3, Regions: 120, Replicas: 3, CopyTicks: 4, NoticeTicks: 10}
}

// Local is the platform as processes on this machine. Its Start methods return a summary, and must be called in order.
type Local struct {
	bed       *harness.Testbed
	nodes     harness.Nodes
	instances map[string]*localInstance
	workloads [3]*harness.Process
	// The flags with which a candidate, and an admin, reach the API server.
	asCandidate, asAdmin []string
}

// A localInstance reaches etcd through a link of its own, and keeps its addresses when it restarts.
type localInstance struct {
	*harness.Process
	service, address, httpAddress string
	link                          *claimtest.Link
}

// NewLocal returns a platform of which nothing runs yet.
func NewLocal(b *harness.Testbed) *Local {
	return &Local{bed: b, instances: map[string]*localInstance{}}
}

// StartEtcd starts three members, and a job that two machines take turns with.
func (l *Local) StartEtcd() string {
	began := time.Now()
	l.nodes = l.bed.StartNodes(3)
	for _, machine := range []string{"host-a", "host-b"} {
		l.bed.Go(func() {
			for b := l.bed; harness.Sleep(b.Ctx, time.Second); {
				job := b.Start(machine, "tenure", "run", "send-reports", "--endpoints="+strings.Join(b.Endpoints, ","), "--holder="+machine, "--term=5s", "--", "sleep", "23")
				_ = harness.Poll(b.Ctx, 200*time.Millisecond, "the job ends", job.Exited) // It fails only when the demo ends.
				_ = job.Signal(syscall.SIGKILL)                                           // The testbed may have killed its processes just before this one started.
			}
		})
	}
	return fmt.Sprintf("3 nodes, started at once, formed a cluster in %.1fs", time.Since(began).Seconds())
}

// StartServices starts both services, and simulated stores.
func (l *Local) StartServices() string {
	b := l.bed
	for service, count := range map[string]int{"tso": 3, "scheduling": 2} {
		for i := range count {
			name := fmt.Sprintf("%s-%d", service, i+1)
			l.instances[name] = &localInstance{service: service, address: b.ReservePort(), httpAddress: b.ReservePort(), link: b.Link()}
			l.start(name)
		}
	}
	client := b.SchedulingClient(scheduling.Config{Endpoints: l.addressesOf("scheduling")})
	settings, world := Storage()
	_, err := client.UpdateSettings(b.Ctx, settings)
	b.Must(err)
	b.StartStores(client, world, quiet)
	return fmt.Sprintf("3 and 2 processes; %d regions on %d simulated stores", world.Regions, world.Stores)
}

// StartKubernetes starts an API server, both controllers, a set and an election. No pod runs.
func (l *Local) StartKubernetes(programs harness.Local) string {
	b := l.bed
	err := harness.Try(func() { b.Kube = programs.StartAPIServer(b.Scope, apiserver.Default) })
	if errors.Is(err, os.ErrNotExist) {
		return `left out, as "make kube" has not built the API server`
	}
	b.Must(err)
	b.Namespace = kind.Namespace
	b.Must(b.Kube.Client.Create(b.Ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: b.Namespace}}))
	l.asCandidate, l.asAdmin = b.Route(b.Kube.Candidate).Flags, b.Route(b.Kube.Admin).Flags
	b.Start("operator", "ownership-operator", b.Route(b.Kube.Operator).Flags...)
	b.Start("controller", "election-controller", b.Route(b.Kube.ElectionController).Flags...)
	sets.SimulateGroups(b, 300*time.Millisecond)
	b.Must(b.Kube.Client.Create(b.Ctx, sets.Set(b.Namespace, setName, 2, 1)))
	for i := range l.workloads {
		l.startWorkload(i, "1.1.0")
	}
	return "an API server without nodes, both controllers, a set and three candidates"
}

// Processes lists the members and the instances, one on each line.
func (l *Local) Processes() (list string) {
	for _, n := range l.nodes {
		list += fmt.Sprintf("%-12s  pid %d  %s\n", n.Name, n.PID(), n.ClientURL)
	}
	for _, name := range slices.Sorted(maps.Keys(l.instances)) {
		in := l.instances[name]
		list += fmt.Sprintf("%-12s  pid %d  gRPC %s  http://%s/metrics\n", name, in.PID(), in.address, in.httpAddress)
	}
	return list
}

// Env returns the NAME=value settings with which the CLI reaches the platform.
func (l *Local) Env() []string {
	env := []string{"ETCDCTL_ENDPOINTS=" + strings.Join(l.bed.Endpoints, ",")}
	if l.bed.Kube != nil {
		env = append(env, strings.Replace(l.asAdmin[0], "--kubeconfig=", "KUBECONFIG=", 1))
	}
	return env
}

// Platform returns what [Serve] needs.
func (l *Local) Platform(runner *races.Runner) Platform {
	p := Platform{faults: l, etcd: l.bed.Endpoints, tso: l.addressesOf("tso"), namespace: l.bed.Namespace, runner: runner}
	if l.bed.Kube != nil {
		p.kubernetes = l.bed.Kube.Admin
	}
	return p
}

func (l *Local) addressesOf(service string) (addresses []string) {
	for _, in := range l.instances {
		if in.service == service {
			addresses = append(addresses, in.address)
		}
	}
	return addresses
}

func (l *Local) start(name string) {
	in := l.instances[name]
	in.Process = l.bed.Start(name, in.service, l.bed.InstanceFlags(name, "--endpoints="+in.link.Endpoint(), "--listen-addr="+in.address, "--http-addr="+in.httpAddress)...)
}

func (l *Local) startWorkload(i int, version string) {
	name := fmt.Sprintf("%s-%c", workloadName, 'a'+i)
	l.workloads[i] = l.bed.Start(name, "tenure-demo", append([]string{"workload", "--name=" + name, "--binary-version=" + version}, l.asCandidate...)...)
}

func (l *Local) process(s *harness.Scope, name string) *harness.Process {
	if i := slices.IndexFunc(l.nodes, func(n *harness.Node) bool { return n.Name == name }); i >= 0 {
		return l.nodes[i].Process
	}
	s.Require(l.instances[name] != nil, "the demo did not start %s", name)
	return l.instances[name].Process
}

// stop is Terminate, but within the action's scope.
func stop(s *harness.Scope, p *harness.Process) {
	s.Must(p.Signal(syscall.SIGTERM))
	s.Until(p.Name+" exits", p.Exited)
}

func (l *Local) kill(s *harness.Scope, name string) (restart func()) {
	l.process(s, name).Kill()
	return once(s, func() { l.start(name) })
}

func (l *Local) freeze(s *harness.Scope, name string) (resume func()) {
	p := l.process(s, name)
	s.Must(p.Freeze())
	return once(s, func() { s.Must(p.Resume()) })
}

func (l *Local) cutOff(s *harness.Scope, name string) (heal func()) {
	link := l.instances[l.process(s, name).Name].link
	link.Cut()
	return once(s, link.Heal)
}

func (l *Local) holdWrite(name, key string) *claimtest.Trap {
	if in := l.instances[name]; in != nil {
		return in.link.Hold(claimtest.Writes(key))
	}
	return nil
}

func (l *Local) replace(s *harness.Scope, name string) {
	stop(s, l.process(s, name))
	l.start(name)
}

func (l *Local) runDuplicate(s *harness.Scope, service, address string) (status int, log string) {
	p := l.bed.Start("duplicate", service, l.bed.InstanceFlags("duplicate", "--advertise-listen-addr="+address)...)
	s.Defer(p.Kill)
	s.Until("the duplicate exits", p.Exited)
	return p.ExitCode(), p.Logged("")
}

func (l *Local) resizeEtcd(_ *harness.Scope, members int) {
	for len(l.nodes) < members {
		n := l.bed.NewNode(fmt.Sprint("etcd-", len(l.nodes)))
		n.Start("--join=" + strings.Join(l.bed.Endpoints, ","))
		l.nodes = append(l.nodes, n)
	}
	for _, n := range l.nodes[members:] {
		n.Kill()
	}
	l.nodes = l.nodes[:members]
}

func (l *Local) upgradeWorkload(s *harness.Scope, version string) {
	for i, old := range l.workloads {
		stop(s, old)
		l.startWorkload(i, version)
		harness.Sleep(s.Ctx, faultLasts)
	}
}

func (*Local) afterRace(context.Context) error { return nil }
