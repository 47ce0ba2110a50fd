package scheduling_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenure/tenure/libs/api/scheduling"
)

func ExampleClient_NewReporter() {
	var store scheduling.Store // yours

	client, err := scheduling.New(scheduling.Config{Endpoints: []string{"127.0.0.1:3479"}})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	// The store calls reporter.Changed after each split, merge, election or change of peers.
	reporter := client.NewReporter(store, scheduling.ReporterConfig{})
	if err := reporter.Run(context.Background()); err != nil {
		fmt.Println("this store must stop:", err)
	}
}
