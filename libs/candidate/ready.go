package candidate

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// ErrNotReady is the cause with which the work's context ends if [Config.Ready] keeps failing.
var ErrNotReady = errors.New("this replica is no longer ready")

// unreadyAfter is how many checks in a row must fail before a candidate withdraws.
const unreadyAfter = 3

// whileReady calls stand whenever the replica is ready, with a context that ends when it no longer is.
// It returns when stand returns for any other reason.
func (c *Candidate) whileReady(ctx context.Context, stand func(context.Context) error) error {
	if c.cfg.Ready == nil {
		return stand(ctx)
	}
	for c.awaitReady(ctx) {
		if withdrawn, err := c.standUntilUnready(ctx, stand); err != nil || !withdrawn {
			return err
		}
	}
	return nil
}

func (c *Candidate) checkReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, c.timing.RenewInterval())
	defer cancel()
	return c.cfg.Ready(ctx)
}

// awaitReady returns false if ctx ends first.
func (c *Candidate) awaitReady(ctx context.Context) bool {
	logged := ""
	return wait.PollUntilContextCancel(ctx, min(c.timing.RenewInterval(), time.Second), true, func(ctx context.Context) (bool, error) {
		err := c.checkReady(ctx)
		if err != nil && ctx.Err() == nil && err.Error() != logged {
			logged = err.Error()
			c.log.WarnContext(ctx, "not a candidate until this replica is ready", "error", err)
		}
		return err == nil && ctx.Err() == nil, nil
	}) == nil
}

func (c *Candidate) standUntilUnready(ctx context.Context, stand func(context.Context) error) (withdrawn bool, err error) {
	var checker sync.WaitGroup
	defer checker.Wait()
	ctx, withdraw := context.WithCancelCause(ctx)
	defer withdraw(nil)
	checker.Go(func() {
		failures := 0
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := c.checkReady(ctx); err == nil {
				failures = 0
			} else if failures++; failures == unreadyAfter {
				withdraw(fmt.Errorf("%w: %w", ErrNotReady, err))
			}
		}, c.timing.RenewInterval())
	})
	err = stand(ctx)
	return errors.Is(context.Cause(ctx), ErrNotReady), err
}
