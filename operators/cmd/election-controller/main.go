// Command election-controller chooses the holders of Leases among their candidates.
package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure/tenure/operators/election"
	"github.com/tenure/tenure/operators/election/ballot"
	"github.com/tenure/tenure/operators/internal/program"
)

func main() {
	cfg := election.Config{Rules: ballot.Rules{Strategies: ballot.Strategies()}}
	program.Main(program.Spec{
		Name:        "election-controller",
		Summary:     "Choose the holders of Leases among their candidates",
		Example:     "  election-controller --leader-elect --metrics-bind-address :8080",
		AddToScheme: election.AddToScheme,
		AddFlags: func(fs *pflag.FlagSet) {
			fs.DurationVar(&cfg.Window, "window", 5*time.Second, "how long a candidate has to answer a ping")
			fs.DurationVar(&cfg.CollectAfter, "collect-after", 30*time.Minute, "delete a candidate that has not renewed for this long")
			fs.BoolVar(&cfg.Native, "native-candidates", false, "also run elections for coordination.k8s.io/v1beta1 candidates, unless the API server runs them")
		},
		Validate: cfg.Validate,
		Setup: func(ctx context.Context, mgr manager.Manager, namespace string) error {
			cfg.Namespace, cfg.Events, cfg.Logger = namespace, mgr.GetEventRecorder("election-controller"), slog.Default()
			return election.Setup(ctx, mgr, cfg)
		},
	})
}
