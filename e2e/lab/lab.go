// Package lab runs Tenure's programs as real processes on an etcd of their own,
// on free loopback ports or at another [Site], and leaves nothing behind.
package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim/claimtest"
)

// Programs is the folder that holds the built programs.
type Programs string

// Beside returns the folder of the running program.
func Beside() (Programs, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	return Programs(filepath.Dir(self)), err
}

// Path returns the path of a program, or an error with the remedy.
func (p Programs) Path(name string) (string, error) {
	if !filepath.IsAbs(name) {
		name = filepath.Join(string(p), name)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%w; run \"make build\", and keep the programs in one folder", err)
	}
	return path, nil
}

// A Lab is one etcd cluster and the processes that use it. Once it has its
// cluster, processes can be started concurrently.
type Lab struct {
	// Endpoints and Client reach the cluster.
	Endpoints []string
	Client    *clientv3.Client
	// Etcd is nil if the cluster is made of nodes.
	Etcd *claimtest.Cluster

	site Site
	dir  string

	parent       trace.Span // of the processes' spans, or nil
	collectorURL string

	mu        sync.Mutex
	processes []*Process
	closers   []func()
}

// Empty returns a lab that has no cluster yet: see [Lab.StartNodes].
func Empty(programs Programs) (*Lab, error) { return At(&machine{programs: programs}) }

// At is Empty for another site than this machine.
func At(site Site) (*Lab, error) {
	dir, err := os.MkdirTemp("", "tenure-lab-")
	if err != nil {
		return nil, err
	}
	return &Lab{site: site, dir: dir, closers: []func(){site.Close}}, nil
}

// New returns a lab whose etcd runs in this process.
func New(ctx context.Context, programs Programs, etcd claimtest.Config) (*Lab, error) {
	l, err := Empty(programs)
	if err != nil {
		return nil, err
	}
	if l.Etcd, err = claimtest.NewCluster(ctx, filepath.Join(l.dir, "embedded"), etcd); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	l.Endpoints, l.Client = l.Etcd.Endpoints(), l.Etcd.Client()
	l.Defer(l.Etcd.Close)
	return l, nil
}

// Defer calls f at Close, after the processes have ended. The last goes first.
func (l *Lab) Defer(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closers = append(l.closers, f)
}

// Link returns a route to etcd that can be cut, and is closed with the lab.
func (l *Lab) Link() (*claimtest.Link, error) {
	ours, _ := l.site.IPs()
	link, err := claimtest.NewLink(ours, l.Client)
	if err == nil {
		l.Defer(link.Close)
	}
	return link, err
}

// Logs returns the last lines of every process, to explain a failure.
func (l *Lab) Logs() string {
	var b strings.Builder
	for _, p := range l.processes {
		lines := p.Lines()
		fmt.Fprintf(&b, "--- %s\n%s\n", p.Name, strings.Join(lines[max(len(lines)-30, 0):], "\n"))
	}
	return b.String()
}

// Close kills the processes and removes the data. It fails if one of them, built
// with the race detector, reported a race.
func (l *Lab) Close() error {
	var errs []error
	for _, p := range l.processes {
		_ = p.handle.Signal(syscall.SIGKILL) // It may have ended already.
	}
	for _, p := range l.processes {
		<-p.exited
		if lines := p.Lines(); slices.Contains(lines, "WARNING: DATA RACE") {
			errs = append(errs, fmt.Errorf("%s has a data race:\n%s", p.Name, strings.Join(lines, "\n")))
		}
	}
	for _, f := range slices.Backward(l.closers) {
		f()
	}
	return errors.Join(append(errs, os.RemoveAll(l.dir))...)
}

// Until polls cond until it holds or ctx ends.
func Until(ctx context.Context, what string, cond func() bool) error {
	for !cond() {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("waiting until %s: %w", what, context.Cause(ctx))
		}
	}
	return nil
}
