package soak

import (
	"context"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/samples/sets"
	"github.com/tenure/tenure/operators/api/v1alpha1"
	"github.com/tenure/tenure/operators/disaggregated"
)

// owners keeps changing one DisaggregatedSet, and stands in for the garbage collector. Only one
// goroutine at a time may use it.
type owners struct {
	*harness.Testbed
	operators *podGroup
	children  *childHistory
	set       *v1alpha1.DisaggregatedSet
	// replicas is another number after each change, so that it shows which set a child was scaled for.
	replicas int32
}

func startOwners(b *harness.Testbed, operators *podGroup) *owners {
	o := &owners{Testbed: b, operators: operators, children: newChildHistory()}
	follow(b, &lwsv1.LeaderWorkerSetList{}, o.children.add)
	follow(b, &corev1.ServiceList{}, o.children.add)
	o.create(2)
	b.Until("the operator has made the set's children", o.converged)
	return o
}

func (o *owners) injector() injector {
	faults := append(slices.Repeat([]fault{{"set: scaled", o.scale}}, 8), fault{"set: recreated", o.recreate}, fault{"set: child replaced", o.swapChild})
	return injector{part: "set", faults: faults, maxPause: 2 * time.Second, check: func() error { return nil }}
}

func (o *owners) create(sliceCount int32) {
	o.replicas++
	o.set = sets.Set(o.Namespace, "llm", o.replicas, o.replicas)
	o.set.Spec.Slices = sliceCount
	o.Must(o.Kube.Client.Create(o.Ctx, o.set))
	o.children.want(o.set.UID, o.replicas)
}

func (o *owners) scale(context.Context, random) bool {
	o.replicas++
	o.children.want(o.set.UID, o.replicas)
	sets.Edit(o.Testbed, o.set, func() {
		for i := range o.set.Spec.Roles {
			o.set.Spec.Roles[i].Spec.Replicas = new(o.replicas)
		}
	})
	return true
}

// recreate replaces the set by one of the same name, and leaves its children for a while. The sets have
// one slice and two in turn, so that the new one either wants or does not want those names.
func (o *owners) recreate(ctx context.Context, rng random) bool {
	o.Must(o.Kube.Client.Delete(o.Ctx, o.set))
	o.create(3 - o.set.Spec.Slices)
	harness.Sleep(ctx, time.Second+rng.upTo(leaseDuration))
	o.collect()
	return true
}

// swapChild makes the operator repair a Service, and replaces that Service by a bystander's while the
// repair is on its way.
func (o *owners) swapChild(ctx context.Context, _ random) bool {
	leader := o.operators.holder()
	if leader == nil || !o.converged() {
		return false
	}
	name := metav1.ObjectMeta{Namespace: o.Namespace, Name: disaggregated.ChildName(o.set.Name, 0, disaggregated.Revision(o.set), "decode") + disaggregated.ServiceSuffix}
	ctx, cancel := context.WithTimeout(ctx, leaseDuration+o.operators.slack)
	defer cancel()
	repair, service := leader.route.Hold(ctx, http.MethodPatch, name.Name), &corev1.Service{ObjectMeta: name}
	o.Must(o.Kube.Client.Patch(o.Ctx, service, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"selector":null}}`))))
	if repair.Wait() != nil {
		return false
	}
	o.remove(service)
	name.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: string(bystander), UID: bystander, Controller: new(true)}}
	// Without a selector the Service would be dual-stack, and the server would refuse the repair for that alone.
	spec := corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: map[string]string{"app": string(bystander)}}
	err := o.Kube.Client.Create(o.Ctx, &corev1.Service{ObjectMeta: name, Spec: spec})
	o.Must(client.IgnoreAlreadyExists(err)) // A successor of the operator may have been quicker.
	defer o.collect()
	return repair.Deliver() == nil && err == nil
}

func (o *owners) remove(child client.Object) {
	o.children.expectDeletion(child.GetUID())
	o.Must(client.IgnoreNotFound(o.Kube.Client.Delete(o.Ctx, child)))
}

// collect deletes the children that the set does not control, and returns the others.
func (o *owners) collect() (own []client.Object) {
	for _, list := range []client.ObjectList{&lwsv1.LeaderWorkerSetList{}, &corev1.ServiceList{}} {
		o.Must(o.Kube.Client.List(o.Ctx, list, client.InNamespace(o.Namespace)))
		o.Must(meta.EachListItem(list, func(item runtime.Object) error {
			if child := item.(client.Object); metav1.IsControlledBy(child, o.set) {
				own = append(own, child)
			} else {
				o.remove(child)
			}
			return nil
		}))
	}
	return own
}

// converged reports whether each role of each slice has its Service, and its child at the set's replicas.
func (o *owners) converged() bool {
	done := slices.DeleteFunc(o.collect(), func(obj client.Object) bool {
		child, ok := obj.(*lwsv1.LeaderWorkerSet)
		return ok && *child.Spec.Replicas != o.replicas
	})
	return len(done) == 2*len(o.set.Spec.Roles)*int(o.set.Spec.Slices)
}
