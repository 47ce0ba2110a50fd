package local_test

import (
	"testing"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/load"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

// Not parallel: a handover needs etcd to answer within a term, and beside the
// tests that grow clusters a loaded etcd may not.
func TestNoCallFailsOrGoesBackThroughEveryFault(t *testing.T) {
	ctx, l := newLab(t, claimtest.Config{})
	service, err := l.Start(ctx, "tso", 3)
	ok(t, err)
	// Each client knows one instance, and outlives it.
	var sources []load.Source
	for _, endpoint := range service.Endpoints() {
		sources = append(sources, paced(newClient(t, tso.Config{Endpoints: []string{endpoint}}).Get))
	}
	callers := load.Start(ctx, 4, sources...)
	defer callers.Stop()
	served := func() error { _, err := callers.Gap(ctx); return err }
	ok(t, served())

	for _, fault := range []lab.Fault{lab.Handover, lab.Terminate, lab.Kill, lab.Freeze, lab.Terminate, lab.Kill} {
		_, _, err := service.Unseat(ctx, fault, served)
		ok(t, err)
	}

	primary, err := service.Primary(ctx)
	ok(t, err)
	l.Etcd.Stop()
	_, err = primary.AwaitLog(ctx, "claim lost")
	ok(t, err)
	ok(t, l.Etcd.Restart(ctx))
	ok(t, served())

	ok(t, callers.Stop().Err())
	if n := len(service.Running()); n != 3 {
		t.Errorf("%d instances are left", n)
	}
}
