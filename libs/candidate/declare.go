package candidate

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenure/tenure/libs/candidate/internal/elector"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// refreshInterval keeps a candidate that is never pinged from being collected.
const refreshInterval = 5 * time.Minute

var errOtherLease = errors.New("its name is taken by a candidate for another Lease")

// declare creates the LeaseCandidate or renews it, with this process's versions.
func (c *Candidate) declare(ctx context.Context, known *v1alpha1.LeaseCandidate) (*v1alpha1.LeaseCandidate, error) {
	ctx, cancel := context.WithTimeout(ctx, c.cfg.LeaseDuration)
	defer cancel()
	if known == nil {
		var err error
		if known, err = c.candidates.Get(ctx, c.cfg.Name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			fresh := &v1alpha1.LeaseCandidate{ObjectMeta: metav1.ObjectMeta{Name: c.cfg.Name}}
			c.cfg.declare(&fresh.Spec)
			return c.candidates.Create(ctx, fresh, metav1.CreateOptions{})
		} else if err != nil {
			return nil, err
		}
	}
	if known.Spec.LeaseName != c.cfg.Lease {
		return nil, fmt.Errorf("%w, %s", errOtherLease, known.Spec.LeaseName)
	}
	next := known.DeepCopy()
	c.cfg.declare(&next.Spec)
	return c.candidates.Update(ctx, next, metav1.UpdateOptions{})
}

// hopeless reports whether a first declaration failed for a reason that needs a person.
func hopeless(err error) error {
	switch {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("the namespace or the LeaseCandidate CRD is missing: %w", err)
	case errors.Is(err, errOtherLease), apierrors.IsInvalid(err), apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		return err
	default:
		return nil
	}
}

// stand keeps the LeaseCandidate in being and answers its pings, until ctx ends. Then it
// deletes it, so that the controller need not wait for an answer.
func (c *Candidate) stand(ctx context.Context, declared func()) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	asked := make(mailbox[*v1alpha1.LeaseCandidate], 1)
	synced := watchOne(ctx, &tasks, c.cfg.Name, &v1alpha1.LeaseCandidate{}, func(seen *v1alpha1.LeaseCandidate) {
		// Any other change is left alone, or two processes of one name would take turns for ever.
		if seen == nil || seen.Spec.Pinged() {
			asked.put(seen)
		}
	}, c.candidates.List, c.candidates.Watch)
	// A predecessor of this name may delete what we declare, and only a watch that is open by
	// then will tell. If none opens, the declaration finds out why.
	_ = wait.PollUntilContextTimeout(ctx, 2*time.Millisecond, c.timing.RenewInterval(), true, func(context.Context) (bool, error) { return synced(), nil })

	var own, known *v1alpha1.LeaseCandidate
	for retryDelay := time.Duration(0); ctx.Err() == nil; {
		pause := refreshInterval
		if written, err := c.declare(ctx, known); err == nil {
			own, retryDelay = written, 0
			declared()
		} else if fatal := hopeless(err); fatal != nil && own == nil {
			return fatal
		} else {
			retryDelay = c.timing.NextRetryDelay(retryDelay)
			pause = elector.Jittered(retryDelay, rand.Float64()) //nolint:gosec // It only jitters a delay.
			if !apierrors.IsConflict(err) && ctx.Err() == nil {
				c.log.WarnContext(ctx, "cannot declare the candidate; trying again", "error", err)
			}
		}
		select {
		case known = <-asked:
		case <-time.After(pause):
			known = nil
		case <-ctx.Done():
		}
	}
	if own != nil {
		c.withdraw(ctx, own)
	}
	return nil
}

func (c *Candidate) withdraw(ctx context.Context, own *v1alpha1.LeaseCandidate) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.timing.CleanupTimeout())
	defer cancel()
	// If another process has this name too, it declares itself again.
	err := c.candidates.Delete(ctx, own.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &own.UID}})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		c.log.WarnContext(ctx, "candidate not deleted; the controller will find it silent", "error", err)
	}
}
