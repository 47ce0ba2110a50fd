package unguarded

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// SetupElector adds an election controller for one Lease, in which the lowest version wins
// whether or not that candidate is still alive.
func SetupElector(mgr manager.Manager, _ string) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		slog.InfoContext(ctx, "electing")
		wait.UntilWithContext(ctx, func(ctx context.Context) { _ = elect(ctx, mgr.GetClient()) }, 50*time.Millisecond) // The next round retries.
		return nil
	}))
}

func elect(ctx context.Context, c client.Client) error {
	var candidates v1alpha1.LeaseCandidateList
	if err := c.List(ctx, &candidates); err != nil || len(candidates.Items) == 0 {
		return err
	}
	best := slices.MinFunc(candidates.Items, func(a, b v1alpha1.LeaseCandidate) int { return cmp.Compare(a.Spec.BinaryVersion, b.Spec.BinaryVersion) })
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: best.Namespace, Name: best.Spec.LeaseName}}
	_, err := controllerutil.CreateOrUpdate(ctx, c, lease, func() error {
		if v1alpha1.Holder(lease) == "" || time.Since(lease.Spec.RenewTime.Time) > v1alpha1.Duration(lease) {
			lease.Annotations, lease.Spec = nil, coordinationv1.LeaseSpec{HolderIdentity: &best.Name, RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(2))}
		} else if v1alpha1.Holder(lease) != best.Name {
			metav1.SetMetaDataAnnotation(&lease.ObjectMeta, v1alpha1.PreferredHolderAnnotation, best.Name)
		}
		return nil
	})
	return err
}
