// Command ownership-operator manages DisaggregatedSets.
package main

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure/tenure/operators/disaggregated"
	"github.com/tenure/tenure/operators/internal/program"
)

func main() {
	program.Main(program.Spec{
		Name:        "ownership-operator",
		Summary:     "Roll out the roles of DisaggregatedSets together, touching only their own children",
		Example:     "  ownership-operator --kubeconfig ~/.kube/config --metrics-bind-address :8080",
		AddToScheme: disaggregated.AddToScheme,
		Setup:       func(ctx context.Context, mgr manager.Manager, _ string) error { return disaggregated.Setup(ctx, mgr) },
		Coordinated: true,
	})
}
