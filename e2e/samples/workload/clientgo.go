package workload

import (
	"cmp"
	"context"
	"log/slog"
	"sync"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/tenure/tenure/libs/candidate"
)

// Plain runs the replica in client-go's plain election, which ignores versions.
func (c *Config) Plain(ctx context.Context, server *rest.Config) error {
	slog.InfoContext(ctx, "campaigning")
	return clientGo(ctx, server, c.Config, false, func(ctx context.Context) {
		// The span has the same name as libs/candidate's, so that the report draws both alike.
		ctx, span := otel.Tracer("workload").Start(ctx, "candidate.term", trace.WithAttributes(attribute.String("key", c.Lease), attribute.String("holder", c.Name)))
		defer span.End()
		c.work(ctx, "none")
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
		declaration, _, err := leaderelection.NewCandidate(kube, cfg.Namespace, cfg.Name, cfg.Lease, cfg.BinaryVersion,
			cmp.Or(cfg.EmulationVersion, cfg.BinaryVersion), coordinationv1.OldestEmulationVersion)
		if err != nil {
			return err
		}
		tasks.Go(func() { declaration.Run(ctx) })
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
