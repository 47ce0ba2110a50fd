package revision_test

import (
	"context"
	"fmt"
	"log"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/revision"
)

func Example() {
	ctx := context.Background()
	client, err := clientv3.NewFromURL("127.0.0.1:2379")
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()

	put, err := client.Put(ctx, "/app/config", "new")
	if err != nil {
		log.Panic(err)
	}
	reader := revision.NewReader(client)
	reader.Observe(put.Header.Revision)
	resp, err := reader.Get(ctx, "/app/config") // It has that put, whichever member answers.
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%s at revision %d\n", resp.Kvs[0].Value, resp.Header.Revision)
}
