package candidate

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/gentype"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/libs/candidate/internal/elector"
	"github.com/tenure/tenure/libs/candidate/internal/series"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// A Candidate is one replica in one election.
type Candidate struct {
	cfg        Config
	timing     elector.Timing
	log        *slog.Logger
	server     *rest.Config
	leases     coordinationclient.LeaseInterface
	candidates *gentype.ClientWithList[*v1alpha1.LeaseCandidate, *v1alpha1.LeaseCandidateList]
}

// New checks cfg, and makes no request. The service account needs get, list, watch and update on
// Leases. On LeaseCandidates it needs the same verbs, and also create and delete.
func New(server *rest.Config, cfg Config) (*Candidate, error) {
	if err := cfg.complete(); err != nil {
		return nil, fmt.Errorf("candidate: %w", err)
	}
	// A renewal must not queue behind the work's requests, and a watch must not time out.
	server = rest.CopyConfig(server)
	server.RateLimiter, server.QPS, server.Timeout = nil, -1, 0
	leases, err := coordinationclient.NewForConfig(server)
	if err != nil {
		return nil, fmt.Errorf("candidate: %w", err)
	}
	candidates, err := v1alpha1.NewClient(server)
	if err != nil {
		return nil, fmt.Errorf("candidate: %w", err)
	}
	return &Candidate{
		cfg: cfg, server: server, timing: elector.Timing{LeaseDuration: cfg.LeaseDuration},
		log:    cfg.Logger.With("lease", cfg.Namespace+"/"+cfg.Lease, "candidate", cfg.Name),
		leases: leases.Leases(cfg.Namespace), candidates: candidates.In(cfg.Namespace),
	}, nil
}

// Run takes part in the election, and calls work once in each term. After a term has ended, it
// waits to be chosen again.
//
// Run returns nil when ctx ends. If work returns without being told to stop, Run releases the Lease
// and returns work's result. Run also fails if the API server refuses the candidate at the start.
//
// If work panics, the candidate leaves the election and lets the Lease expire. It does not release
// the Lease, because goroutines that work started may still be running. The same goes for work that
// outlasts [Config.StopTimeout].
func (c *Candidate) Run(ctx context.Context, work Work) error {
	series.Leading.Add(ctx, 0) // Create the series, so that an alert can fire before anyone has led.
	// Fail early without permission to read the Lease: such a candidate would be chosen again and
	// again, and never accept.
	readCtx, cancel := context.WithTimeout(ctx, c.timing.ReadTimeout())
	defer cancel()
	if _, err := c.read(readCtx); apierrors.IsForbidden(err) {
		return fmt.Errorf("candidate %s: %w", c.cfg.Name, err)
	}
	var account string
	if c.cfg.Fenced {
		var err error
		if account, err = c.findAccount(ctx); err != nil {
			return fmt.Errorf("candidate %s: %w", c.cfg.Name, err)
		} else if account != "" {
			work = c.fenced(work)
		}
	}
	return c.whileReady(ctx, func(ctx context.Context) error { return c.stand(ctx, account, work) })
}

// stand registers the candidate and campaigns, until ctx ends or the work returns by itself.
func (c *Candidate) stand(ctx context.Context, account string, work Work) error {
	var (
		tasks       sync.WaitGroup
		registerErr error
		registered  = make(chan struct{})
		// The watch's events go to the loop, and to watchVacancy.
		changes, vacancyChanges = make(mailbox[*coordinationv1.Lease], 1), make(mailbox[*coordinationv1.Lease], 1)
	)
	campaign, endCampaign := context.WithCancel(ctx)
	// The watch outlives ctx, because the Lease is renewed until the work has returned.
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	leave := func() {
		endCampaign()
		stop()
		tasks.Wait()
	}
	defer leave() // in case work panics
	tasks.Go(func() {
		defer endCampaign()
		registerErr = c.keepRegistered(campaign, account, sync.OnceFunc(func() { close(registered) }))
	})
	watchOne(background, &tasks, c.cfg.Lease, &coordinationv1.Lease{}, func(lease *coordinationv1.Lease) {
		changes.put(lease)
		vacancyChanges.put(lease)
	}, c.leases.List, c.leases.Watch)

	var err error
	select {
	case <-registered:
		tasks.Go(func() { c.watchVacancy(campaign, vacancyChanges) })
		err = c.campaign(campaign, account, changes, work)
	case <-campaign.Done():
	}
	leave()
	if registerErr != nil {
		return fmt.Errorf("candidate %s: %w", c.cfg.Name, registerErr)
	}
	return err
}

// read returns nil if there is no Lease.
func (c *Candidate) read(ctx context.Context) (*coordinationv1.Lease, error) {
	lease, err := c.leases.Get(ctx, c.cfg.Lease, metav1.GetOptions{})
	if err != nil {
		if apierrors.IsNotFound(err) {
			err = nil
		}
		return nil, err
	}
	return lease, nil
}
