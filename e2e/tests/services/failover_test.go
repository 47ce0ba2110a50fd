package services_test

import (
	"testing"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/libs/api/tso"
)

// Not parallel: a handover needs etcd to answer within a term, and it may not while other tests
// are growing clusters.
func TestNoCallFailsOrGoesBackThroughEveryFault(t *testing.T) {
	b := newTestbed(t)
	service := b.StartService("tso", 3)
	// Each client starts with one address, and must keep working after that instance is gone.
	var sources []load.Source
	for _, endpoint := range service.Endpoints() {
		sources = append(sources, paced(load.NewClient(b.Scope, tso.Config{Endpoints: []string{endpoint}}).Get))
	}
	callers := load.Start(b.Scope, 4, sources...)
	served := func() { callers.Gap() }
	served()

	for _, fault := range []harness.Fault{harness.Handover, harness.Terminate, harness.Kill, harness.Freeze, harness.Terminate, harness.Kill} {
		service.FailOver(fault, served)
	}

	primary := service.Primary()
	b.Etcd.Stop()
	primary.AwaitLog("claim lost")
	b.Must(b.Etcd.Restart(b.Ctx))
	served()

	b.Must(callers.Stop().Err())
	if n := len(service.Running()); n != 3 {
		t.Errorf("%d instances are left", n)
	}
}
