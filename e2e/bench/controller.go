package bench

import (
	"time"

	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/e2e/harness"
)

// A controller is an operator or an election controller that runs in a namespace of its own.
type controller struct {
	run
	route   harness.Route
	metrics string // the address at which one of our programs serves its metrics
}

// inNamespace runs steps with a new testbed and namespace, and a route to it for one user.
func (r run) inNamespace(user *rest.Config, steps func(controller)) {
	r.isolated(func(inner run) { steps(controller{inner, inner.UseAPIServer(r.Kube, user), inner.ReservePort()}) })
}

// startOurs starts one of our programs as the controller.
func (c controller) startOurs(program string) *harness.Process {
	return c.Start(program, program, append(c.route.Flags, "--metrics-bind-address="+c.metrics)...)
}

// A cost is what a controller spends on a number of objects. Its samples are per object.
type cost struct {
	objects                       int
	seconds, requests, cpu, bytes sample
}

// measure runs work, and adds what the controller spent meanwhile to spent.
func (c controller) measure(spent *cost, work func()) {
	const cpu, bytes = "process_cpu_seconds_total", "process_resident_memory_bytes"
	idleCPU, idleBytes, objects := c.metric(c.metrics, cpu), c.metric(c.metrics, bytes), float64(spent.objects)
	start, before := time.Now(), c.route.Total()
	work()
	spent.seconds.add(time.Since(start).Seconds() / objects)
	spent.cpu.add((c.metric(c.metrics, cpu) - idleCPU) / objects)
	spent.bytes.add((c.metric(c.metrics, bytes) - idleBytes) / objects)
	spent.requests.add(float64(c.route.Total()-before) / objects)
}
