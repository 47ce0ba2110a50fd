// Command ownership-operator manages DisaggregatedSets.
package main

import (
	"github.com/tenure/tenure/operators/disaggregated"
	"github.com/tenure/tenure/operators/internal/program"
)

func main() {
	program.Main(program.Spec{
		Name:        "ownership-operator",
		Summary:     "Roll out the roles of DisaggregatedSets together, touching only their own children",
		Example:     "  ownership-operator --kubeconfig ~/.kube/config --metrics-bind-address :8080",
		AddToScheme: disaggregated.AddToScheme,
		Setup:       disaggregated.Setup,
	})
}
