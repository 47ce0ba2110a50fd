package workload

import (
	"cmp"
	"context"
	"sync"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/tenure/tenure/libs/candidate"
)

// An Election is the leader election library that a replica uses.
type Election int

// Tenure is libs/candidate. Native is client-go's coordinated election, and Plain its ordinary one.
const (
	Tenure Election = iota
	Native
	Plain
)

// run campaigns until ctx ends, and calls work in each term. The term is nil unless e is Tenure.
func (e Election) run(ctx context.Context, server *rest.Config, cfg candidate.Config, work func(context.Context, *candidate.Term)) error {
	if e != Tenure {
		return clientGo(ctx, server, cfg, e == Native, func(ctx context.Context) { work(ctx, nil) })
	}
	c, err := candidate.New(server, cfg)
	if err != nil {
		return err
	}
	return c.Run(ctx, func(ctx context.Context, term *candidate.Term) error {
		work(ctx, term)
		return nil
	})
}

// clientGo runs work under client-go's own election, again and again until ctx ends. Its
// timings are in the same proportion to the Lease duration as client-go's defaults.
func clientGo(ctx context.Context, server *rest.Config, cfg candidate.Config, coordinated bool, work func(context.Context)) error {
	kube, err := kubernetes.NewForConfig(server)
	if err != nil {
		return err
	}
	var tasks sync.WaitGroup
	defer tasks.Wait()
	if coordinated {
		leaseCandidate, _, err := leaderelection.NewCandidate(kube, cfg.Namespace, cfg.Name, cfg.Lease, cfg.BinaryVersion,
			cmp.Or(cfg.EmulationVersion, cfg.BinaryVersion), coordinationv1.OldestEmulationVersion)
		if err != nil {
			return err
		}
		tasks.Go(func() { leaseCandidate.Run(ctx) })
	}
	for ctx.Err() == nil {
		leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
			Lock: &resourcelock.LeaseLock{
				LeaseMeta: metav1.ObjectMeta{Namespace: cfg.Namespace, Name: cfg.Lease}, Client: kube.CoordinationV1(),
				LockConfig: resourcelock.ResourceLockConfig{Identity: cfg.Name},
			},
			LeaseDuration: cfg.LeaseDuration, RenewDeadline: cfg.LeaseDuration * 10 / 15, RetryPeriod: cfg.LeaseDuration * 2 / 15,
			Coordinated: coordinated, ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: work, OnStoppedLeading: func() {}},
		})
	}
	return nil
}
