//go:build kind

package kind_test

import (
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness/kind"
)

type member struct {
	ID, Name, Role, State string
}

// awaitVoters waits until the members are n healthy voters, and returns their ids by name.
func (f *fixture) awaitVoters(n int) map[string]string {
	ids := map[string]string{}
	f.Until(fmt.Sprint("etcd has ", n, " healthy voters"), func() bool {
		clear(ids)
		members := ask[[]member](f, "members")
		for _, m := range members {
			if m.State == "ok" && m.Role != "learner" {
				ids[m.Name] = m.ID
			}
		}
		return len(members) == n && len(ids) == n
	})
	return ids
}

func TestEtcdGrowsFromThreeToFiveAtOnceAndShrinksAgain(t *testing.T) {
	f := newFixture(t)
	before := f.awaitVoters(3)
	f.scale("etcd", 5)
	f.awaitVoters(5)
	f.tenure("ts", "get")

	// Running "make demo-kind" again must not scale etcd back down while it has five members.
	objects, err := cluster.Render("overlays/kind")
	f.Must(err)
	f.Must(cluster.Apply(f.Ctx, slices.DeleteFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetKind() != "StatefulSet" })))
	etcd := &appsv1.StatefulSet{ObjectMeta: named("etcd")}
	if f.Must(f.Get(f.Ctx, client.ObjectKeyFromObject(etcd), etcd)); *etcd.Spec.Replicas != 5 {
		t.Fatalf("deploying again left %d replicas", *etcd.Spec.Replicas)
	}

	for _, name := range []string{"etcd-4", "etcd-3"} {
		f.tenure("leave", name)
	}
	f.scale("etcd", 3)
	if after := f.awaitVoters(3); fmt.Sprint(after) != fmt.Sprint(before) {
		t.Errorf("the members were %v, and are %v", before, after)
	}
	f.tenure("ts", "get")
	f.Until("the removed members' data is gone", func() bool {
		gone := func(claim string) bool {
			return apierrors.IsNotFound(f.Get(f.Ctx, client.ObjectKey{Namespace: kind.Namespace, Name: claim}, &corev1.PersistentVolumeClaim{}))
		}
		return gone("data-etcd-3") && gone("data-etcd-4")
	})
}
