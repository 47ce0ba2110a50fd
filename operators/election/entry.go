package election

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	nativev1 "k8s.io/api/coordination/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
	"github.com/tenure/tenure/operators/election/ballot"
)

// An entry is a LeaseCandidate of either API group.
type entry struct {
	client.Object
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

// candidate converts an entry to the form that package ballot takes. It fails for an invalid entry
// that the API server has accepted, as it may under an older CRD.
func (e entry) candidate() (ballot.Candidate, error) {
	binary, err := version.ParseSemantic(string(e.BinaryVersion))
	emulation, emulationErr := version.ParseSemantic(string(cmp.Or(e.EmulationVersion, e.BinaryVersion)))
	if len(e.PreferredStrategies) == 0 {
		err = errors.New("its list of preferred strategies is empty")
	}
	return ballot.Candidate{
		Name: e.GetName(), Binary: binary, Emulation: emulation, Priority: e.Priority, Strategies: e.PreferredStrategies,
		Created: e.GetCreationTimestamp().Time, Native: e.native,
	}, cmp.Or(err, emulationErr)
}

// ping sets pingTime to a time after the candidate's renewTime, whatever the candidate's clock
// shows.
func (c *controller) ping(ctx context.Context, e entry) (err error) {
	at := v1alpha1.NextTime(time.Now(), e.RenewTime, e.PingTime)
	if e.native && e.RenewTime != nil {
		// client-go answers by setting renewTime from its own clock, and keeps answering until
		// renewTime is after pingTime. That clock may be behind ours, so use the earliest pingTime
		// that still counts as a new ping.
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

// leaseNameIndex is the cache's index of candidates by the Lease that they want.
const leaseNameIndex = "election.leaseName"

func leaseNameOf(obj client.Object) []string {
	e, _ := entryOf(obj)
	return []string{e.LeaseName}
}

// cachedEntries returns the candidates for a Lease, with the native ones last.
func (c *controller) cachedEntries(ctx context.Context, lease cache.ObjectName) (entries []entry, err error) {
	lists := []client.ObjectList{&v1alpha1.LeaseCandidateList{}}
	if c.servesNative {
		lists = append(lists, &nativev1.LeaseCandidateList{})
	}
	for _, list := range lists {
		if err := c.cache.List(ctx, list, client.InNamespace(lease.Namespace), client.MatchingFields{leaseNameIndex: lease.Name}); err != nil {
			return nil, err
		}
		items, err := meta.ExtractList(list)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			e, _ := entryOf(item)
			entries = append(entries, e)
		}
	}
	return entries, nil
}

// cachedLease returns nil if there is no such Lease.
func (c *controller) cachedLease(ctx context.Context, name cache.ObjectName) (*coordinationv1.Lease, error) {
	lease := &coordinationv1.Lease{}
	if err := c.cache.Get(ctx, name.AsNamespacedName(), lease); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return lease, nil
}
