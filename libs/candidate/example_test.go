package candidate_test

import (
	"context"
	"fmt"
	"log"

	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/tenure/tenure/libs/candidate"
	"github.com/tenure/tenure/libs/candidate/managed"
)

func Example() {
	server := config.GetConfigOrDie()
	c, err := candidate.New(server, candidate.Config{Namespace: "billing", Lease: "invoicer", Name: "invoicer-0", BinaryVersion: "1.4.0"})
	if err != nil {
		log.Fatal(err)
	}
	err = c.Run(signals.SetupSignalHandler(), managed.Work(server, manager.Options{}, func(ctx context.Context, _ manager.Manager) error {
		log.Print("leading with token ", candidate.TermFrom(ctx).Token())
		return nil // Add your controllers to the manager here.
	}))
	if err != nil {
		log.Fatal(err)
	}
}

// A receiver keeps the newest token that it has seen, and refuses a former leader's.
func ExampleToken_Compare() {
	newest := candidate.Token("998")
	for _, token := range []candidate.Token{"1002", "998"} {
		if order, err := token.Compare(newest); err != nil || order < 0 {
			fmt.Println("refused", token)
			continue
		}
		newest = token
		fmt.Println("obeyed", token)
	}
	// Output:
	// obeyed 1002
	// refused 998
}
