package soak

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	toolswatch "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/candidate/fence"
)

// A cluster is everything on Kubernetes that the faults are applied to. It has two API servers on one
// etcd. The programs use one. The other is the testbed's, which is never disturbed and records the history.
type cluster struct {
	*harness.Testbed
	server                          *harness.Process
	serverAddress                   string
	controllers, operators, workers *podGroup
	owners                          *owners
}

func startCluster(b *harness.Testbed, previous harness.Local, slack time.Duration) *cluster {
	b.Env.StartKubernetes(b)
	c := &cluster{Testbed: b, serverAddress: b.ReservePort()}
	c.startServer()

	group := func(name string, command ...string) *podGroup {
		return &podGroup{bed: b, name: name, command: command, previous: previous, slack: slack}
	}
	duration := "--lease-duration=" + leaseDuration.String()
	c.controllers = group("election-controller", "election-controller", "--leader-elect", "--window="+window.String())
	c.operators = group("ownership-operator", "ownership-operator", "--coordinated-election", duration)
	c.operators.writes, c.operators.lateMethod, c.operators.latePath = &writeHistory{by: fence.ByPod}, http.MethodPatch, "-prefill"
	c.workers = group("worker", "tenure-demo", "soak-kube-worker", "--lease=worker", "--fenced", duration)
	c.workers.writes, c.workers.lateMethod, c.workers.latePath = &writeHistory{by: fence.ByTerm}, http.MethodPost, "/configmaps"
	c.workers.previous = "" // It is built on today's library.
	follow(b, &coordinationv1.LeaseList{}, func(event watch.EventType, lease *coordinationv1.Lease) {
		for _, g := range []*podGroup{c.operators, c.workers} {
			if lease.Name == g.name {
				g.writes.addLease(lease, event == watch.Deleted, time.Now())
			}
		}
	})

	c.controllers.startPods(2, func(string) *rest.Config { return c.onServer(b.Kube.ElectionController) })
	for g, replicas := range map[*podGroup]int{c.operators: 2, c.workers: 3} {
		account := b.NewAccount(g.name)
		g.startPods(replicas, func(pod string) *rest.Config { return c.onServer(account.Pod(pod)) })
	}
	c.owners = startOwners(b, c.operators)

	// Add the fences through the programs' server, so that it has them once Add returns.
	fences, err := fence.NewClient(c.onServer(b.Kube.Admin))
	b.Must(err)
	for _, g := range []*podGroup{c.operators, c.workers} {
		g.awaitSettled()
		_, err = fences.Add(b.Ctx, fence.Fence{Namespace: b.Namespace, Lease: g.name, ServiceAccount: g.name, By: g.writes.by})
		b.Must(err)
	}
	return c
}

// onServer returns a user's config for the programs' API server.
func (c *cluster) onServer(user *rest.Config) *rest.Config {
	user = rest.CopyConfig(user)
	user.Host = "https://" + c.serverAddress
	return user
}

// startServer starts the programs' API server, and waits until it is ready.
func (c *cluster) startServer() {
	_, port, _ := net.SplitHostPort(c.serverAddress)
	command := c.Kube.ReplicaCommand(port)
	c.server = c.Start("kube-apiserver", command[0], command[1:]...)
	server := discovery.NewDiscoveryClientForConfigOrDie(c.onServer(c.Kube.Admin)).RESTClient()
	c.Until("the API server is ready", func() bool {
		c.Require(!c.server.Exited(), "the API server exited: %s", c.server.Logged(""))
		return server.Get().AbsPath("/readyz").MaxRetries(0).Do(c.Ctx).Error() == nil
	})
}

func (c *cluster) groups() []*podGroup { return []*podGroup{c.controllers, c.operators, c.workers} }

func (c *cluster) restartExited() (err error) {
	for _, g := range c.groups() {
		err = errors.Join(err, g.restartExited())
	}
	return err
}

func (c *cluster) injectors() []injector {
	restart := func(ctx context.Context, rng random) bool {
		c.server.Kill()
		rng.wait(ctx, longestFault/2)
		c.startServer()
		return true
	}
	freeze := func(ctx context.Context, rng random) bool {
		c.Must(c.server.Freeze())
		rng.wait(ctx, longestFault)
		return c.server.Resume() == nil
	}
	return []injector{
		{part: "server", faults: []fault{{"API server: killed", restart}, {"API server: frozen", freeze}}, maxPause: 2 * roundLength, check: func() error { return nil }},
		c.controllers.injector(), c.operators.injector(), c.workers.injector(), c.owners.injector(),
	}
}

// follow calls observe with every change to the objects of a kind, of which there must be none yet.
func follow[T client.Object](b *harness.Testbed, list client.ObjectList, observe func(watch.EventType, T)) {
	b.Must(b.Kube.Client.List(b.Ctx, list, client.InNamespace(b.Namespace)))
	watcher, err := toolswatch.NewRetryWatcherWithContext(b.Ctx, list.GetResourceVersion(), &toolscache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return b.Kube.Client.Watch(ctx, list, &client.ListOptions{Namespace: b.Namespace, Raw: &options})
		},
	})
	b.Must(err)
	b.Go(func() {
		for event := range watcher.ResultChan() {
			obj, ok := event.Object.(T)
			b.Require(ok, "the history has a gap: %v", event.Object)
			observe(event.Type, obj)
		}
	})
}
