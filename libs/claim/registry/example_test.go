package registry_test

import (
	"context"
	"fmt"
	"log"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/registry"
)

func Example() {
	ctx := context.Background()
	client, err := clientv3.NewFromURL("127.0.0.1:2379")
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()

	instances := registry.New(client, "/billing/instances")
	// A second instance with this address gets an error, and never runs its work.
	err = instances.Run(ctx, registry.Config{Name: "billing-1", Address: "10.0.0.7:3379"}, func(ctx context.Context) error {
		return instances.Watch(ctx, func(u registry.Update) {
			for _, change := range u.Changes {
				fmt.Println(change.Instance.Address, "removed:", change.Removed)
			}
		})
	})
	if err != nil {
		log.Panic(err)
	}
}
