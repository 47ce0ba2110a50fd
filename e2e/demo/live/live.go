// Package live is the console with the demo's controls. It keeps the platform under load, applies
// the faults that a viewer asks for, and says what it then observed.
package live

import (
	"context"
	"log/slog"
	"net"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/e2e/races"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/tools/console"
)

// A Platform is a running deployment, and the means to break it.
type Platform struct {
	faults
	etcd []string
	tso  []string
	// kubernetes is nil if there is no API server.
	kubernetes *rest.Config
	namespace  string
	runner     *races.Runner
	// jaeger is the URL of its pages, if it runs.
	jaeger string
}

// faults are what differs between local processes and pods. A name is that of an instance or of an etcd member.
// Each method fails the scope that it is given, and so do the functions that it returns.
type faults interface {
	kill(s *harness.Scope, name string) (restart func())
	freeze(s *harness.Scope, name string) (resume func())
	// cutOff separates an instance from etcd, but not from its clients.
	cutOff(s *harness.Scope, name string) (heal func())
	// holdWrite holds back the instance's next write of a key. It returns nil if that is not possible.
	holdWrite(name, key string) *claimtest.Trap
	// replace stops an instance cleanly, and starts it again.
	replace(s *harness.Scope, name string)
	// runDuplicate runs an instance that advertises an address, until it exits.
	runDuplicate(s *harness.Scope, service, address string) (status int, log string)
	// resizeEtcd starts members, or stops the last ones, which must have left.
	resizeEtcd(s *harness.Scope, members int)
	// upgradeWorkload replaces the sample's candidates one at a time.
	upgradeWorkload(s *harness.Scope, version string)
	// afterRace cleans up what a race has left.
	afterRace(ctx context.Context) error
}

// A demo is the state behind the controls.
type demo struct {
	Platform
	scope   *harness.Scope
	client  *clientv3.Client
	kube    client.Client // nil without Kubernetes
	console *console.Console
	meter   *meter
	controls
}

// Serve serves the console until the scope's context ends.
func Serve(s *harness.Scope, p Platform, listener net.Listener) {
	d := &demo{Platform: p, scope: s, client: s.Dial(p.etcd...)}
	var err error
	if p.kubernetes != nil {
		d.kube, err = apiserver.NewClient(p.kubernetes)
		s.Must(err)
	}
	d.console, err = console.New(console.Config{
		Etcd: &etcdflags.Config{Endpoints: p.etcd, DialTimeout: time.Second}, Kubernetes: p.kubernetes, Namespace: p.namespace,
		TraceURL: "/demo/trace/{id}", Addition: d, Logger: quiet,
	})
	s.Must(err)
	d.meter = startMeter(s, load.NewClient(s, tso.Config{Endpoints: p.tso}))
	d.startSampleHolders()
	s.Must(d.console.Serve(s.Ctx, listener))
}

// quiet is for the demo's own holders. The page shows what happens to them.
var quiet = slog.New(slog.DiscardHandler)

// once returns a function that undoes a fault. If the action fails before it calls that, the scope does.
func once(s *harness.Scope, undo func()) func() {
	var done bool
	call := func() {
		if !done {
			done = true
			undo()
		}
	}
	s.Defer(call)
	return call
}
