package tso_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/tenure/tenure/libs/api/tso"
)

func Example() {
	client, err := tso.New(tso.Config{Endpoints: []string{"127.0.0.1:3379"}})
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()

	// Allow a few term lengths, and a failover is only a delay.
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	ts, err := client.Get(ctx)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(ts, ts.Time())
}

func ExampleClient_GetAsync() {
	client, err := tso.New(tso.Config{Endpoints: []string{"127.0.0.1:3379"}})
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()

	// Start a call for each event. The calls share requests, and need no goroutines.
	events := []string{"created", "paid", "shipped"}
	futures := make([]tso.Future, len(events))
	for i := range events {
		futures[i] = client.GetAsync()
	}

	// Do other work here, while the timestamps are on their way.

	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	for i, future := range futures {
		ts, err := future.Wait(ctx)
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(events[i], ts) // The timestamps increase in the order of the GetAsync calls.
	}
}

func ExampleTimestamp() {
	ts := tso.At(time.Date(2026, 1, 2, 3, 4, 5, 6e6, time.UTC)) + 7
	fmt.Println(ts.Time(), ts.Physical(), ts.Logical())
	// Output: 2026-01-02 03:04:05.006 +0000 UTC 1767323045006 7
}
