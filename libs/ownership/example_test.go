package ownership_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/libs/ownership"
)

func Example() {
	ctx := context.Background()
	plain, err := client.New(server, client.Options{}) // any *rest.Config
	if err != nil {
		log.Fatal(err)
	}
	guard := ownership.NewGuard(ownership.Config{Client: plain, APIReader: plain})

	// Two owners, one after the other, have the same name and want the same child.
	name := metav1.ObjectMeta{Namespace: "default", Name: "example"}
	for range 2 {
		owner := &corev1.ConfigMap{ObjectMeta: name}
		if err := plain.Create(ctx, owner); err != nil {
			log.Fatal(err)
		}
		err := guard.For(owner).Create(ctx, &corev1.Secret{ObjectMeta: name})
		if refusal := (*ownership.Error)(nil); errors.As(err, &refusal) && refusal.Holder != nil {
			fmt.Println("refused: it belongs to an earlier", refusal.Holder.Kind)
		} else {
			fmt.Println("created:", err == nil)
		}
		if err := plain.Delete(ctx, owner); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// created: true
	// refused: it belongs to an earlier ConfigMap
}
