//go:build deploy

package alerts_test

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/samples/sets"
)

// A job is a process for Prometheus to scrape.
type job struct {
	name, metrics string
	process       *harness.Process
}

// startPlatform starts each program. A counter has no series until its first event, so it also causes
// the events that the rules count.
func startPlatform(b *harness.Testbed) []job {
	return append(startServices(b), startControllers(b)...)
}

func startServices(b *harness.Testbed) (jobs []job) {
	node, metrics := b.NewNode("etcd"), b.ReservePort()
	node.Start("--listen-metrics-urls=http://" + metrics)
	node.AwaitLog(harness.Running)
	b.Endpoints, b.Client = []string{node.ClientURL}, b.Dial(node.ClientURL)
	for _, name := range []string{"tso", "scheduling"} {
		primary := b.StartService(name, 1, "--http-addr=127.0.0.1:0").Primary()
		jobs = append(jobs, job{name, primary.HTTPAddress(), primary.Process})
	}
	// Revoke a term.
	jobs[0].process.AwaitLog("term began")
	_, err := b.Client.Delete(b.Ctx, harness.Key("tso", "primary"))
	b.Must(err)
	return append(jobs, job{"etcd", metrics, node.Process})
}

func startControllers(b *harness.Testbed) (jobs []job) {
	start := func(name, program string, flags ...string) {
		metrics := b.ReservePort()
		flags = slices.Concat(flags, b.Route(b.Kube.Admin).Flags, []string{"--metrics-bind-address=" + metrics})
		jobs = append(jobs, job{name, metrics, b.Start(name, program, flags...)})
	}
	b.Env.StartKubernetes(b)
	start("ownership-operator", "ownership-operator", "--leader-elect")

	// Give the name of a set's Service to another owner.
	b.Must(b.Kube.Client.Create(b.Ctx, sets.Set(b.Namespace, "llm", 1, 1)))
	var services corev1.ServiceList
	b.Until("the set has a Service", func() bool {
		b.Must(b.Kube.Client.List(b.Ctx, &services, client.InNamespace(b.Namespace)))
		return len(services.Items) > 0
	})
	b.Must(b.Kube.Client.Patch(b.Ctx, &services.Items[0], client.RawPatch(types.MergePatchType,
		[]byte(`{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"ConfigMap","name":"other","uid":"other","controller":true}]}}`))))

	// Both operators use the same name for their Lease, so the second needs a namespace of its own.
	b.UseAPIServer(b.Kube, b.Kube.Admin)
	start("election-controller", "election-controller", "--leader-elect", "--window=1s")
	start("coordinated-operator", "ownership-operator", "--coordinated-election", "--name=a", "--binary-version=1.0.0")
	return jobs
}
