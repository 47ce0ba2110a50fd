package candidate

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/libs/candidate/internal/admission"
)

// leasesAs returns a client for Leases whose requests name a term.
func (c *Candidate) leasesAs(account, term string) coordinationclient.LeaseInterface {
	server := rest.CopyConfig(c.server)
	server.Impersonate = impersonation(account, term)
	return coordinationclient.NewForConfigOrDie(server).Leases(c.cfg.Namespace) // New has tried this config.
}

// findAccount returns the user name of the process's service account, once it has seen that the
// account may name a term. It returns "" for any other user, because no fence applies to one. It
// tries until the server has answered or ctx ends.
func (c *Candidate) findAccount(ctx context.Context) (account string, err error) {
	ask := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, c.timing.ReadTimeout())
		defer cancel()
		review, err := authenticationclient.NewForConfigOrDie(c.server).SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		if account = review.Status.UserInfo.Username; !strings.HasPrefix(account, "system:serviceaccount:") {
			c.log.WarnContext(ctx, "no fence applies, because this process does not run as a service account", "user", account)
			account = ""
			return nil
		}
		if _, err := c.leasesAs(account, "none").Get(ctx, c.cfg.Lease, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	}
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		err = ask(ctx)
		if apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err) {
			return true, nil
		}
		if apierrors.IsForbidden(err) {
			err = fmt.Errorf("with Config.Fenced, the account must be allowed to impersonate itself and userextras/%s: %w", admission.TermKey, err)
			return true, nil
		}
		if err != nil && ctx.Err() == nil {
			c.log.WarnContext(ctx, "cannot reach the API server; trying again", "error", err)
		}
		return err == nil, nil
	})
	if ctx.Err() != nil {
		return "", nil
	}
	return account, err
}

// fenced returns work that starts once the API server admits its term, and whose refused writes make
// the candidate read the Lease.
func (c *Candidate) fenced(work Work) Work {
	return func(ctx context.Context, term *Term) error {
		if err := c.awaitAdmission(ctx, term); err != nil {
			return err
		}
		var reader sync.WaitGroup
		defer reader.Wait()
		// The reader outlives ctx, because work that is slow to stop may lose its term meanwhile.
		readerCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
		defer stop()
		reader.Go(func() { c.readAfterRefusals(readerCtx, term) })
		return work(ctx, term)
	}
}

// awaitAdmission waits until the server has seen the new term. From then on it refuses the former one.
func (c *Candidate) awaitAdmission(ctx context.Context, term *Term) error {
	leases, started := c.leasesAs(term.account, term.name), time.Now()
	for delay := time.Duration(0); ; {
		attemptCtx, cancel := context.WithTimeout(ctx, c.timing.RenewInterval())
		err := admission.DryRun(attemptCtx, leases, c.cfg.Lease)
		cancel()
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		// Give way, because another replica may reach a server that is not behind.
		if time.Since(started) > c.cfg.LeaseDuration {
			return fmt.Errorf(`candidate %s: the API server does not admit its term; see "tenure fence check": %w`, c.cfg.Name, err)
		}
		if delay = c.timing.NextRetryDelay(delay); delay >= min(c.timing.RenewInterval(), time.Second) {
			c.log.WarnContext(ctx, "the work waits until the API server admits its term", "error", err)
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
	}
}

// readAfterRefusals passes the stored Lease to the loop after a refusal, at most ten times a second.
func (c *Candidate) readAfterRefusals(ctx context.Context, term *Term) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		select {
		case <-term.refused:
		case <-ctx.Done():
			return
		}
		ctx, cancel := context.WithTimeout(ctx, c.timing.RenewInterval())
		defer cancel()
		if lease, err := c.read(ctx); err == nil { // Otherwise the next renewal will tell.
			term.reads.put(lease)
		}
	}, 100*time.Millisecond)
}
