package disaggregated

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/operators/api/v1alpha1"
)

// An orphanFinder reads objects that a set does not control, in order to find those it may adopt.
type orphanFinder struct {
	// listLabelled lists the cached objects whose set label has the set's name. They are not copies.
	listLabelled func(context.Context, *v1alpha1.DisaggregatedSet, client.ObjectList) error
	// getLive reads from the API server.
	getLive func(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error
}

// find returns the LeaderWorkerSets and Services, of any revision, that the set may adopt.
func (f orphanFinder) find(ctx context.Context, set *v1alpha1.DisaggregatedSet) (orphans []client.Object, err error) {
	consider := func(item runtime.Object) error {
		obj := item.(client.Object)
		if metav1.IsControlledBy(obj, set) || !fits(set.Name, obj) {
			return nil
		}
		if controller := metav1.GetControllerOfNoCopy(obj); controller != nil && controller.Name == set.Name {
			// An earlier set of this name may have orphaned it a moment ago: the cache of sets can be
			// ahead of the cache of children.
			obj = blankLike(obj)
			if err := f.getLive(ctx, client.ObjectKeyFromObject(item.(client.Object)), obj); apierrors.IsNotFound(err) {
				return nil
			} else if err != nil {
				return err
			}
		}
		if metav1.GetControllerOfNoCopy(obj) == nil && fits(set.Name, obj) {
			orphans = append(orphans, obj.DeepCopyObject().(client.Object))
		}
		return nil
	}
	for _, list := range []client.ObjectList{&lwsv1.LeaderWorkerSetList{}, &corev1.ServiceList{}} {
		if err := f.listLabelled(ctx, set, list); err != nil {
			return nil, err
		}
		if err := meta.EachListItem(list, consider); err != nil {
			return nil, err
		}
	}
	return orphans, nil
}

func blankLike(obj client.Object) client.Object {
	if _, ok := obj.(*corev1.Service); ok {
		return &corev1.Service{}
	}
	return &lwsv1.LeaderWorkerSet{}
}

// fits reports whether obj has a name that the set could have given it, has the labels that go with
// that name, and is not being deleted.
func fits(set string, obj client.Object) bool {
	name, suffixed := obj.GetName(), true
	if _, ok := obj.(*corev1.Service); ok {
		name, suffixed = strings.CutSuffix(name, ServiceSuffix)
	}
	at, ok := parseName(set, name)
	return ok && suffixed && obj.GetDeletionTimestamp() == nil &&
		labels.SelectorFromValidatedSet(at.labels(set)).Matches(labels.Set(obj.GetLabels()))
}

// adopt changes only the orphans' owner references, so their pods keep running.
func (p *pass) adopt(ctx context.Context, orphans []client.Object) (errs []error) {
	for _, orphan := range orphans {
		if err := p.client.Adopt(ctx, orphan); err != nil {
			errs = append(errs, err)
			continue
		}
		log.FromContext(ctx).Info("adopted", "child", orphan.GetName())
		p.events.Eventf(p.set, orphan, corev1.EventTypeNormal, "Adopted", "Adopt", "Adopted %s, which had no controller.", orphan.GetName())
	}
	return errs
}
