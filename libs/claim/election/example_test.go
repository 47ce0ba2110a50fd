package election_test

import (
	"context"
	"fmt"
	"log"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/election"
)

func Example() {
	ctx := context.Background()
	client, err := clientv3.NewFromURL("127.0.0.1:2379")
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()

	candidate, err := election.New(client, "/billing/primary", election.Config{Name: "billing-1"})
	if err != nil {
		log.Panic(err)
	}
	err = candidate.Run(ctx, func(ctx context.Context, term *election.Term) error {
		// etcd refuses this write if the term is over, however late it arrives.
		if _, err := term.Txn(ctx).Then(clientv3.OpPut("/billing/closed-through", "2026-11")).Commit(); err != nil {
			return err
		}
		fmt.Println("primary, with token", term.Token())
		<-ctx.Done() // The term is over, and Run campaigns again.
		return nil
	})
	if err != nil {
		log.Panic(err)
	}
}
