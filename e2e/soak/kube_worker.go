package soak

import (
	"context"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/tenure/tenure/libs/candidate"
	"github.com/tenure/tenure/libs/candidate/managed"
)

// RunKubeWorker is a candidate until ctx ends. In each term it keeps creating ConfigMaps, and prints
// the times at which the term is valid.
func RunKubeWorker(ctx context.Context, server *rest.Config, cfg candidate.Config) error {
	options := manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}}
	mgr, err := manager.New(server, options)
	if err != nil {
		return err
	}
	cfg.FallbackAfter = fallbackAfter
	return managed.Start(ctx, mgr, options, cfg, func(_ context.Context, mgr manager.Manager) error {
		return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			term := candidate.TermFrom(ctx)
			token, err := strconv.ParseInt(string(term.Token()), 10, 64) // On etcd it is a revision.
			if err != nil {
				return err
			}
			var serving sync.WaitGroup
			defer serving.Wait()
			serving.Go(func() { serve(ctx, cfg.Lease, token, term.Check) })
			// A create has no precondition, so only the fence can refuse it. The link records the outcome.
			wait.UntilWithContext(ctx, func(ctx context.Context) {
				entry := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: cfg.Namespace, GenerateName: "entry-"}}
				_ = mgr.GetClient().Create(ctx, entry, client.FieldOwner(term.Token()))
			}, 200*time.Millisecond)
			return nil
		}))
	})
}
