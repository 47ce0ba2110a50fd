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

	"github.com/tenure/tenure/libs/candidate/internal/admission"
	"github.com/tenure/tenure/libs/candidate/internal/elector"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// refreshInterval is how often a LeaseCandidate is renewed without a ping, so that the controller
// does not delete it as abandoned.
const refreshInterval = 5 * time.Minute

var errOtherLease = errors.New("its name is taken by a candidate for another Lease")

// register creates or renews the LeaseCandidate, with this process's settings. If known is nil, it
// reads the stored object first. account is empty unless the work names its term.
func (c *Candidate) register(ctx context.Context, account string, known *v1alpha1.LeaseCandidate) (*v1alpha1.LeaseCandidate, error) {
	ctx, cancel := context.WithTimeout(ctx, c.cfg.LeaseDuration)
	defer cancel()
	fill := func(candidate *v1alpha1.LeaseCandidate) *v1alpha1.LeaseCandidate {
		c.cfg.fillSpec(&candidate.Spec)
		if delete(candidate.Annotations, admission.AccountAnnotation); account != "" {
			metav1.SetMetaDataAnnotation(&candidate.ObjectMeta, admission.AccountAnnotation, account)
		}
		return candidate
	}
	if known == nil {
		var err error
		if known, err = c.candidates.Get(ctx, c.cfg.Name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return c.candidates.Create(ctx, fill(&v1alpha1.LeaseCandidate{ObjectMeta: metav1.ObjectMeta{Name: c.cfg.Name}}), metav1.CreateOptions{})
		} else if err != nil {
			return nil, err
		}
	}
	if known.Spec.LeaseName != c.cfg.Lease {
		return nil, fmt.Errorf("%w, %s", errOtherLease, known.Spec.LeaseName)
	}
	return c.candidates.Update(ctx, fill(known.DeepCopy()), metav1.UpdateOptions{})
}

// permanentError returns an error if retrying a first registration cannot help, and otherwise nil.
func permanentError(err error) error {
	switch {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("the namespace or the LeaseCandidate CRD is missing: %w", err)
	case errors.Is(err, errOtherLease), apierrors.IsInvalid(err), apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		return err
	default:
		return nil
	}
}

// keepRegistered creates the LeaseCandidate, recreates it if it is deleted, and answers pings. When
// ctx ends it deletes the LeaseCandidate, so that the controller does not wait for its answer.
func (c *Candidate) keepRegistered(ctx context.Context, account string, registered func()) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	mustRegister := make(mailbox[*v1alpha1.LeaseCandidate], 1)
	synced := watchOne(ctx, &tasks, c.cfg.Name, &v1alpha1.LeaseCandidate{}, func(seen *v1alpha1.LeaseCandidate) {
		// React only to a deletion or a ping. Otherwise two processes with the same name would
		// overwrite each other's spec for ever.
		if seen == nil || seen.Spec.Pinged() {
			mustRegister.put(seen)
		}
	}, c.candidates.List, c.candidates.Watch)
	// An exiting process with our name may delete the object just after we have registered, and we
	// only notice if the watch is open by then. If the watch does not open in time, go on: the
	// registration will report the cause.
	_ = wait.PollUntilContextTimeout(ctx, 2*time.Millisecond, c.timing.RenewInterval(), true, func(context.Context) (bool, error) { return synced(), nil })

	var own, known *v1alpha1.LeaseCandidate
	for retryDelay := time.Duration(0); ctx.Err() == nil; {
		pause := refreshInterval
		if written, err := c.register(ctx, account, known); err == nil {
			own, retryDelay = written, 0
			registered()
		} else if fatal := permanentError(err); fatal != nil && own == nil {
			return fatal
		} else {
			retryDelay = c.timing.NextRetryDelay(retryDelay)
			pause = elector.Jittered(retryDelay, rand.Float64()) //nolint:gosec // It only jitters a delay.
			if !apierrors.IsConflict(err) && ctx.Err() == nil {
				c.log.WarnContext(ctx, "cannot register the LeaseCandidate; trying again", "error", err)
			}
		}
		select {
		case known = <-mustRegister:
		case <-time.After(pause):
			known = nil
		case <-ctx.Done():
		}
	}
	if own != nil {
		c.unregister(ctx, own)
	}
	return nil
}

func (c *Candidate) unregister(ctx context.Context, own *v1alpha1.LeaseCandidate) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.timing.CleanupTimeout())
	defer cancel()
	// If another process has our name too, it sees the deletion and registers again.
	err := c.candidates.Delete(ctx, own.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &own.UID}})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		c.log.WarnContext(ctx, "LeaseCandidate not deleted; the controller will notice that it does not answer pings", "error", err)
	}
}
