package services_test

import (
	"strings"
	"testing"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/e2e/harness/traces"
	"github.com/tenure/tenure/libs/api/tso"
)

// An alert on "no primary" needs a series from an instance that has never led.
func TestStandbyReportsThatItIsNoPrimary(t *testing.T) {
	t.Parallel()
	b := newTestbed(t)
	p := b.Start("tso", "tso", b.InstanceFlags("tso", "--term=1h", "--http-addr=127.0.0.1:0")...)
	p.AwaitLog("campaigning")
	if held, err := harness.Metric(b.Ctx, p.HTTPAddress(), "tenure_election_primary"); held != 0 || err != nil {
		t.Errorf("got %v, %v", held, err)
	}
}

func TestClaimsTermsAndCallsAreTracedAndCounted(t *testing.T) {
	spans := traces.Start(t).Named
	b := newTestbed(t)
	service := b.StartService("tso", 1, "--http-addr=127.0.0.1:0")
	in := service.Running()[0]
	client := load.NewClient(b.Scope, tso.Config{Endpoints: service.Endpoints()})
	for range 200 {
		_, err := client.GetRange(b.Ctx, 5)
		b.Must(err)
	}
	b.Must(in.Handover(b.Ctx, in.Name))
	_, err := b.Client.Delete(b.Ctx, harness.Key("tso", "instances/")+in.Address)
	b.Must(err)

	for series, want := range map[string]float64{
		`tenure_tso_timestamps_total`:                         1000,
		`tenure_election_primary`:                             1,
		`tenure_election_terms_ended_total{cause="handover"}`: 1,
		`tenure_claim_ended_total{cause="revoked"}`:           1,
		`tenure_claim_acquisitions_total{outcome="acquired"}`: 2,
	} {
		b.Until(series+" is right", func() bool {
			got, _ := harness.Metric(b.Ctx, in.HTTPAddress(), series)
			return got == want
		})
	}
	page, err := harness.Metrics(b.Ctx, in.HTTPAddress())
	b.Must(err)
	if !strings.Contains(page.String(), "rpc_server_call_duration_seconds_count") {
		t.Errorf("RPCs have no metrics:\n%s", page)
	}

	in.Terminate()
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
