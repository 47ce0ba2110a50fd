// Package harness runs Tenure's programs as real processes for tests, races, soaks, benchmarks and
// the demo, and leaves nothing behind. It has three parts:
//
//   - An [Env] is where programs run: [Local] on this machine, or kind.Env as pods.
//   - A [Testbed] is one run in an Env: an etcd or a Kubernetes namespace, and processes that use it.
//   - A [Scope] ends a run at its first error and cleans up, so the run reads as a list of steps.
//
// A function that takes a context returns an error. One that takes none uses the context of its
// scope, and fails that scope as [Scope.Must] does.
package harness

import (
	"context"
	"io"
	"os"
)

// An Env is where programs run. Several testbeds can use one at the same time. Its methods
// register their own cleanup with the testbed.
type Env interface {
	// Prepare is called once for each new testbed, before any other method.
	Prepare(*Testbed)
	// Launch starts a program. Use [Testbed.Start], which calls it. wait is called once, and returns
	// the exit status when all output is written.
	Launch(*Testbed, Command) (process *os.Process, wait func() int)
	// Reserve returns n host:port addresses for the process with the given name. They stay the
	// same when that process is restarted.
	Reserve(b *Testbed, name string, n int) []string
	// IPs returns two values: the IP address at which programs reach the harness process, and the
	// text to put in a program's arguments for that program's own IP address.
	IPs() (harness, program string)
	// StartEtcd starts an etcd cluster, and sets the testbed's Endpoints and Client.
	StartEtcd(b *Testbed, members int) EtcdFaults
	// StartKubernetes provides an API server, and sets the testbed's Kube and Namespace.
	StartKubernetes(*Testbed)
	// RunsPods reports whether this is a whole Kubernetes cluster. If so, programs take seconds
	// to start, pods become ready, and the garbage collector deletes orphans.
	RunsPods() bool
}

// EtcdFaults injects faults into an etcd cluster.
// A member's number is its index in [Testbed.Endpoints].
type EtcdFaults interface {
	Leader(context.Context) (member int, err error)
	MoveLeader(context.Context) error
	// Isolate cuts a member off from its peers, but not from clients.
	Isolate(member int) (heal func())
}

// A Command is a program to start.
type Command struct {
	Name, Program string
	Args          []string
	// TraceEnv has NAME=value settings. If there are any, they replace the OTEL_* variables.
	TraceEnv       []string
	Stdout, Stderr io.Writer
}
