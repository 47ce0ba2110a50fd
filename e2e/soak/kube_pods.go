package soak

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// stopLimit is how long a program may take to exit after SIGTERM: the 30 s that its work has to
// stop, and the time-outs of its last requests.
const stopLimit = 45 * time.Second

// A pod is one replica of a program. It keeps its name and its token when it is restarted.
type pod struct {
	*harness.Process
	name      string
	route     harness.Route
	link      *link
	older     bool // it runs the older of the two versions
	startedAt time.Time
}

// A podGroup is the replicas of one program. Only one goroutine at a time may start or stop them.
type podGroup struct {
	bed      *harness.Testbed
	name     string // also the name of its Lease
	command  []string
	previous harness.Local // has the older version's program, unless it is empty
	slack    time.Duration

	// writes is nil for the election controller, which is no candidate and has no fence.
	writes *writeHistory
	// lateMethod and latePath say which of the leader's writes a fault holds back.
	lateMethod, latePath string

	pods    []*pod
	started []*harness.Process // includes those that have exited
	exits   int
}

func (g *podGroup) startPods(replicas int, user func(pod string) *rest.Config) {
	for i := range replicas {
		p := &pod{name: fmt.Sprint(g.name, "-", i+1)}
		p.link = &link{pod: p.name, writes: g.writes}
		server := user(p.name)
		server.Wrap(func(next http.RoundTripper) http.RoundTripper {
			p.link.next = next
			return p.link
		})
		p.route = g.bed.Route(server)
		g.pods = append(g.pods, p)
		g.start(p)
	}
}

func (g *podGroup) start(p *pod) {
	program, args, version := g.command[0], slices.Concat(g.command[1:], p.route.Flags), "1.1.0"
	if p.older {
		program, version = filepath.Join(string(g.previous), program), "1.0.0"
	}
	if g.writes != nil {
		args = append(args, "--name="+p.name, "--binary-version="+version)
	}
	p.Process, p.startedAt = g.bed.Start(p.name, program, args...), time.Now()
	g.started = append(g.started, p.Process)
}

// restartExited does what the kubelet would. A program exits with 1 when it cannot reach the API
// server at its start, or loses client-go's election. Any other status, as after a panic, is an error.
func (g *podGroup) restartExited() error {
	for _, p := range g.pods {
		if !p.Exited() || time.Since(p.startedAt) < time.Second {
			continue
		}
		if p.ExitCode() != 1 {
			return fmt.Errorf("%s exited by itself, with status %d: %s", p.name, p.ExitCode(), p.Logged(""))
		}
		slog.DebugContext(g.bed.Ctx, "exited", "pod", p.name, "last_line", p.Logged(""))
		g.exits++
		g.start(p)
	}
	return nil
}

func (g *podGroup) leaseObject() *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: g.bed.Namespace, Name: g.name}}
}

// holder returns the pod that the Lease names, or nil. Any goroutine may call it.
func (g *podGroup) holder() *pod {
	lease := g.leaseObject()
	g.bed.Must(client.IgnoreNotFound(g.bed.Kube.Client.Get(g.bed.Ctx, client.ObjectKeyFromObject(lease), lease)))
	if i := slices.IndexFunc(g.pods, func(p *pod) bool { return p.name == v1alpha1.Holder(lease) }); i >= 0 {
		return g.pods[i]
	}
	return nil
}

// awaitSettled waits until every pod is a candidate and one has begun to work, and returns that one.
func (g *podGroup) awaitSettled() (leader *pod) {
	for _, p := range g.pods {
		p.AwaitLog("campaigning")
	}
	g.bed.Until("a pod of "+g.name+" works", func() bool {
		leader = g.holder()
		return leader != nil && g.writes.writerSince(leader.startedAt) == leader.name
	})
	return leader
}

// pick returns a random pod. Two times in three it prefers the holder.
func (g *podGroup) pick(rng random) *pod {
	picked, preferHolder := g.pods[rng.IntN(len(g.pods))], rng.IntN(3) > 0
	if holder := g.holder(); preferHolder && holder != nil {
		return holder
	}
	return picked
}

func (g *podGroup) injector() injector {
	faults := []fault{{"killed", g.kill}, {"frozen", g.freeze}, {"cut off", g.partition}, {"Lease deleted", g.deleteLease}, {"upgraded or rolled back", g.upgrade}}
	if g.writes != nil {
		faults = append(faults, fault{"late write", g.lateWrite})
	}
	for i := range faults {
		faults[i].name = g.name + ": " + faults[i].name
	}
	// The pauses are long enough for an election, or most faults would find no leader to disturb.
	return injector{part: g.name, faults: faults, maxPause: 2 * failoverLimit, check: g.restartExited}
}

func (g *podGroup) kill(ctx context.Context, rng random) bool {
	p := g.pick(rng)
	if p.Kill(); p.ExitCode() >= 0 {
		return false // It had already exited, and restartExited will check why.
	}
	if rng.IntN(2) == 0 {
		rng.wait(ctx, 2*leaseDuration)
	}
	g.start(p)
	return true
}

func (g *podGroup) freeze(ctx context.Context, rng random) bool {
	p := g.pick(rng)
	if p.Freeze() != nil {
		return false
	}
	rng.wait(ctx, 2*leaseDuration)
	return p.Resume() == nil
}

func (g *podGroup) partition(ctx context.Context, rng random) bool {
	link := g.pick(rng).link
	link.cut()
	defer link.heal()
	rng.wait(ctx, 2*leaseDuration)
	return true
}

func (g *podGroup) deleteLease(ctx context.Context, rng random) bool {
	// Half of the time, cut the holder off first, so that it cannot see the deletion.
	if p := g.holder(); rng.IntN(2) == 0 && p != nil {
		p.link.cut()
		defer p.link.heal()
		defer rng.wait(ctx, 2*leaseDuration)
	}
	return g.bed.Kube.Client.Delete(ctx, g.leaseObject()) == nil
}

// upgrade replaces one pod after another by the other version. The end of a round can leave them mixed.
func (g *podGroup) upgrade(ctx context.Context, rng random) bool {
	older := !g.pods[0].older
	for _, p := range g.pods {
		if ctx.Err() != nil || p.Signal(syscall.SIGTERM) != nil {
			continue
		}
		stopCtx, cancel := context.WithTimeout(g.bed.Ctx, stopLimit+g.slack)
		err := harness.Poll(stopCtx, harness.Often, p.name+" exits after SIGTERM", p.Exited)
		cancel()
		g.bed.Must(err)
		g.bed.Require(p.ExitCode() <= 1, "%s exited with status %d after SIGTERM: %s", p.name, p.ExitCode(), p.Logged(""))
		p.older = older
		g.start(p)
		rng.wait(ctx, leaseDuration)
	}
	return true
}

func (g *podGroup) holdWrite(ctx context.Context, p *pod) *apiserver.Trap {
	return p.route.Hold(ctx, g.lateMethod, g.latePath)
}

// lateWrite freezes the holder with a write on its way, and delivers that write when there may be a successor.
func (g *podGroup) lateWrite(ctx context.Context, rng random) bool {
	p := g.holder()
	if p == nil {
		return false
	}
	ctx, release := context.WithCancel(ctx)
	defer release()
	write, giveUp := g.holdWrite(ctx, p), time.AfterFunc(leaseDuration, release)
	if write.Wait() != nil || !giveUp.Stop() || p.Freeze() != nil {
		return false
	}
	harness.Sleep(ctx, leaseDuration+rng.upTo(leaseDuration))
	err := write.Deliver()
	return p.Resume() == nil && err == nil
}
