package election_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"k8s.io/client-go/tools/events"

	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/e2e/samples/workload"
	"github.com/tenure/tenure/operators/election"
	"github.com/tenure/tenure/operators/election/ballot"
)

func TestControllerWithoutAManagerElects(t *testing.T) {
	f := newFixture(t, apiserver.Default)
	run, err := election.New(f.Ctx, f.Kube.Admin, election.Config{
		Rules:     ballot.Rules{Window: 3 * time.Second, Strategies: ballot.Strategies()},
		Namespace: f.Namespace, CollectAfter: time.Minute,
		Events: &events.FakeRecorder{}, Logger: slog.New(slog.DiscardHandler),
	})
	f.Must(err)
	ctx, stop := context.WithCancel(f.Ctx)
	defer stop()
	result := make(chan error, 1)
	go func() { result <- run(ctx) }()

	f.addCandidate(workload.Tenure, "1.0.0")
	f.awaitLeader("1.0.0")
	stop()
	f.Must(<-result)
}
