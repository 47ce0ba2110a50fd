package local_test

import (
	"strings"
	"testing"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/traces"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

// An alert on "no primary" needs a series from an instance that has never led.
func TestStandbyReportsThatItIsNoPrimary(t *testing.T) {
	t.Parallel()
	ctx, l := newLab(t, claimtest.Config{})
	p, err := l.Run("tso", "tso", l.InstanceFlags("tso", "--term=1h", "--http-addr=127.0.0.1:0")...)
	ok(t, err)
	_, err = p.AwaitLog(ctx, "campaigning")
	ok(t, err)
	if held, err := p.Metric(ctx, "tenure_election_primary"); held != 0 || err != nil {
		t.Errorf("got %v, %v", held, err)
	}
}

func TestClaimsTermsAndCallsAreTracedAndCounted(t *testing.T) {
	spans := traces.Start(t).Named
	ctx, l := newLab(t, claimtest.Config{})
	service, err := l.Start(ctx, "tso", 1, "--http-addr=127.0.0.1:0")
	ok(t, err)
	in := service.Running()[0]
	client := newClient(t, tso.Config{Endpoints: service.Endpoints()})
	for range 200 {
		_, err := client.GetRange(ctx, 5)
		ok(t, err)
	}
	ok(t, in.Handover(ctx, in.Name))
	_, err = l.Etcd.Client().Delete(ctx, lab.Key("tso", "instances/")+in.Address)
	ok(t, err)

	for series, want := range map[string]float64{
		`tenure_tso_timestamps_total`:                         1000,
		`tenure_election_primary`:                             1,
		`tenure_election_terms_ended_total{cause="handover"}`: 1,
		`tenure_claim_ended_total{cause="revoked"}`:           1,
		`tenure_claim_acquisitions_total{outcome="acquired"}`: 2,
	} {
		ok(t, lab.Until(ctx, series+" is right", func() bool {
			got, _ := in.Metric(ctx, series)
			return got == want
		}))
	}
	_, page, err := in.Get(ctx, "/metrics")
	ok(t, err)
	if !strings.Contains(page, "rpc_server_call_duration_seconds_count") {
		t.Errorf("RPCs have no metrics:\n%s", page)
	}

	ok(t, in.Terminate(ctx))
	for _, name := range []string{"claim.acquire", "election.campaign", "election.term", "tenure.host.v1.HostService/Handover"} {
		if len(spans(name)) == 0 {
			t.Fatalf("no %s span arrived", name)
		}
	}
	if n := len(spans("tenure.tso.v1.TimestampService/Allocate")); n == 0 || n > 50 {
		t.Errorf("200 requests made %d spans, want one for each stream", n)
	}
	if id := spans("election.term")[0].TraceID; !strings.Contains(in.Logged("cause=handover"), "trace_id="+id) {
		t.Errorf("the end of the term was not logged with trace %s", id)
	}
}
