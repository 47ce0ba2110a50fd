package fence_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tenure/tenure/libs/candidate/fence"
)

// The tests that need an API server are in the parent package, and share its server.

func ExampleFence_Objects() {
	objects, err := fence.Fence{Namespace: "shop", Lease: "operator-lock", ServiceAccount: "operator"}.Objects()
	if err != nil {
		panic(err)
	}
	fmt.Println(objects.Policy.Name)
	fmt.Println(objects.Binding.Spec.ValidationActions)
	// Output:
	// tenure-fence.shop.operator-lock
	// [Deny Audit]
}

func TestLongLeaseNamesGetValidAndDistinctFences(t *testing.T) {
	names := map[string]bool{}
	for _, last := range []string{"a", "b"} {
		objects, err := fence.Fence{Namespace: strings.Repeat("n", 63), Lease: strings.Repeat("l", 252) + last, ServiceAccount: "other/a"}.Objects()
		if err != nil {
			t.Fatal(err)
		}
		if problems := validation.IsDNS1123Subdomain(objects.Binding.Name); len(problems) > 0 || names[objects.Binding.Name] {
			t.Errorf("%s is taken, or %v", objects.Binding.Name, problems)
		}
		names[objects.Binding.Name] = true
	}
}
