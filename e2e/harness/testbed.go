package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

// A Testbed is a set of processes and the etcd or API server that they use. It starts empty.
// Processes can be started concurrently. They are killed before the scope's deferred functions run.
type Testbed struct {
	*Scope
	Env Env

	// Endpoints and Client reach etcd, once it has been started.
	Endpoints []string
	Client    *clientv3.Client
	// Etcd is set only by [Testbed.StartEmbeddedEtcd].
	Etcd *claimtest.Cluster

	// Kube and Namespace are the API server, if there is one, and the testbed's namespace in it.
	Kube      *apiserver.Server
	Namespace string

	dir          string
	collectorURL string     // where processes send their spans, or "" if they are not traced
	processes    []*Process // guarded by Scope.mu
}

// RunTestbed is [Run] with a new testbed. It adds the processes' logs to a failure.
func RunTestbed(ctx context.Context, env Env, steps func(*Testbed)) (err error) {
	b := &Testbed{Scope: newScope(ctx), Env: env}
	defer func() { err = errors.Join(err, b.killAll(), b.close()) }()
	if err := b.run(func() { b.prepare(); steps(b) }); err != nil {
		return fmt.Errorf("%s%w", b.Logs(), err)
	}
	return nil
}

func (b *Testbed) prepare() {
	b.dir = b.tempDir()
	b.Env.Prepare(b)
}

func (s *Scope) tempDir() string {
	dir, err := os.MkdirTemp("", "tenure-")
	s.Must(err)
	s.Defer(func() { s.Must(os.RemoveAll(dir)) })
	return dir
}

func (b *Testbed) started() []*Process {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.processes)
}

// Logs returns the last lines that each process has logged, to explain a failure.
func (b *Testbed) Logs() string {
	var text strings.Builder
	for _, p := range b.started() {
		lines := p.Lines()
		fmt.Fprintf(&text, "--- %s\n%s\n", p.Name, strings.Join(lines[max(len(lines)-30, 0):], "\n"))
	}
	return text.String()
}

// killAll kills every process, and waits for it. It returns an error if a process that was built
// with the race detector reported a data race.
func (b *Testbed) killAll() (err error) {
	processes := b.started()
	for _, p := range processes {
		_ = p.os.Signal(syscall.SIGKILL) // It may have ended already.
	}
	for _, p := range processes {
		<-p.exited
		if lines := p.Lines(); slices.Contains(lines, "WARNING: DATA RACE") {
			err = errors.Join(err, fmt.Errorf("%s has a data race:\n%s", p.Name, strings.Join(lines, "\n")))
		}
	}
	return err
}
