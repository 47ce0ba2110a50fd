package claim_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/claim/registry"
)

// A registered, elected service with fenced writes.
func Example() {
	ctx := context.Background()
	client, stop := startEtcd(ctx)
	defer stop()

	const name, address = "billing-1", "10.0.0.7:3379"
	candidate, err := election.New(client, "/billing/primary", election.Config{Name: name, Address: address})
	if err != nil {
		log.Panic(err)
	}
	lead := func(ctx context.Context, term *election.Term) error {
		// etcd refuses this write if the term is over, however late it arrives.
		if _, err := term.Txn(ctx).Then(clientv3.OpPut("/billing/closed-through", "2026-11")).Commit(); err != nil {
			return err
		}
		fmt.Println(name, "closed the books as primary")
		return nil // A real primary works until ctx is cancelled.
	}

	// A second instance with this address gets an error here, and never campaigns.
	instances := registry.New(client, "/billing/instances")
	err = instances.Run(ctx, registry.Config{Name: name, Address: address}, func(ctx context.Context) error {
		return candidate.Run(ctx, lead)
	})
	if err != nil {
		log.Panic(err)
	}
	// Output: billing-1 closed the books as primary
}

func ExampleHolder_TryAcquire() {
	ctx := context.Background()
	client, stop := startEtcd(ctx)
	defer stop()

	holder, err := claim.NewHolder(client, claim.Config{Name: "worker-1"})
	if err != nil {
		log.Panic(err)
	}
	defer holder.Close()

	shard, err := holder.TryAcquire(ctx, "/shards/7/claim", nil)
	if err != nil {
		log.Panic(err)
	}
	var held *claim.HeldError
	if _, err := holder.TryAcquire(ctx, "/shards/7/claim", nil); errors.As(err, &held) {
		fmt.Println("held by", held.Entry.Holder)
	}

	if err := shard.Release(ctx); err != nil {
		log.Panic(err)
	}
	_, err = shard.Txn(ctx).Then(clientv3.OpPut("/shards/7/offset", "12")).Commit()
	fmt.Println("late write refused:", errors.Is(err, claim.ErrLost))
	// Output:
	// held by worker-1
	// late write refused: true
}

func ExampleFence() {
	var fence claim.Fence
	for _, token := range []claim.Token{41, 57, 41} {
		err := fence.Do(token, func() error {
			fmt.Println("obeyed", token)
			return nil
		})
		if err != nil {
			fmt.Println(err)
		}
	}
	// Output:
	// obeyed 41
	// obeyed 57
	// token 41 is stale: 57 has been seen
}

// startEtcd stands in for clientv3.New.
func startEtcd(ctx context.Context) (client *clientv3.Client, stop func()) {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	cluster, err := claimtest.NewCluster(ctx, dir, claimtest.Config{})
	if err != nil {
		log.Panic(err)
	}
	return cluster.Client(), func() {
		cluster.Close()
		_ = os.RemoveAll(dir)
	}
}
