package election

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	nativev1 "k8s.io/api/coordination/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
	"github.com/tenure/tenure/operators/election/ballot"
)

type object interface {
	metav1.Object
	runtime.Object
}

// An entry is a LeaseCandidate of either API.
type entry struct {
	object
	v1alpha1.LeaseCandidateSpec
	native bool
}

func entryOf(obj any) (entry, bool) {
	switch c := obj.(type) {
	case *v1alpha1.LeaseCandidate:
		return entry{c, c.Spec, false}, true
	case *nativev1.LeaseCandidate:
		return entry{c, v1alpha1.FromNative(c.Spec), true}, true
	case cache.DeletedFinalStateUnknown:
		return entryOf(c.Obj)
	default:
		return entry{}, false
	}
}

func (e entry) lease() cache.ObjectName { return cache.NewObjectName(e.GetNamespace(), e.LeaseName) }

// candidate fails for one that got past validation, as under an older CRD.
func (e entry) candidate() (ballot.Candidate, error) {
	binary, err := version.ParseSemantic(string(e.BinaryVersion))
	emulation, emulationErr := version.ParseSemantic(string(cmp.Or(e.EmulationVersion, e.BinaryVersion)))
	if len(e.PreferredStrategies) == 0 {
		err = errors.New("it prefers no strategy")
	}
	return ballot.Candidate{
		Name: e.GetName(), Binary: binary, Emulation: emulation, Priority: e.Priority, Strategies: e.PreferredStrategies,
		Created: e.GetCreationTimestamp().Time, Native: e.native,
	}, cmp.Or(err, emulationErr)
}

// ping writes a time that is later than the candidate's own last, whatever its clock shows.
func (c *controller) ping(ctx context.Context, e entry) (err error) {
	at := v1alpha1.NextTime(time.Now(), e.RenewTime, e.PingTime)
	if e.native && e.RenewTime != nil {
		// client-go answers with its own clock, again and again until that is past the ping.
		at = v1alpha1.NextTime(time.Time{}, e.RenewTime, e.PingTime)
	}
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"spec":{"pingTime":%q}}`, e.GetResourceVersion(), at.UTC().Format(metav1.RFC3339Micro))
	if e.native {
		_, err = c.kube.CoordinationV1beta1().LeaseCandidates(e.GetNamespace()).Patch(ctx, e.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
	} else {
		_, err = c.candidates.In(e.GetNamespace()).Patch(ctx, e.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}

// collect deletes a candidate, unless it has changed since it was seen.
func (c *controller) collect(ctx context.Context, e entry) error {
	unchanged := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(e.GetUID()), ResourceVersion: new(e.GetResourceVersion())}}
	if e.native {
		return c.kube.CoordinationV1beta1().LeaseCandidates(e.GetNamespace()).Delete(ctx, e.GetName(), unchanged)
	}
	return c.candidates.In(e.GetNamespace()).Delete(ctx, e.GetName(), unchanged)
}

const byLease = "lease"

type watchable[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// newInformer fails at once where the informer would only log and try again.
func newInformer[List runtime.Object](ctx context.Context, api watchable[List], kind runtime.Object) (cache.SharedIndexInformer, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	_, err := api.List(ctx, metav1.ListOptions{Limit: 1})
	return cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc:  func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return api.List(ctx, o) },
		WatchFuncWithContext: api.Watch,
	}, kind, 0, cache.Indexers{byLease: func(obj any) ([]string, error) {
		if e, ok := entryOf(obj); ok {
			return []string{e.lease().String()}, nil
		}
		return nil, nil
	}}), err
}
