package revision

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// CheckConfig describes the store to [Check].
type CheckConfig struct {
	// Members has one client for each member, connected to that member alone.
	Members []*clientv3.Client
	// Prefix is the key prefix under which Check writes, below a random name.
	Prefix string
	// Private means that nothing else writes to the store. It adds the check that reads do not
	// advance the revision.
	Private bool
	// Timeout limits each check. The default is 20s.
	Timeout time.Duration
}

// A Result is the outcome of one check.
type Result struct {
	// Name is stable, and Property says in words what was checked.
	Name, Property string
	// Err is nil if the check passed. A check that could not finish has failed.
	Err error
}

// Check tests what claims need from an etcd-compatible store. Other clients may
// use the store meanwhile. It calls report after each check, removes what it
// wrote even if ctx has ended, and returns the failures.
func Check(ctx context.Context, cfg CheckConfig, report func(Result)) (err error) {
	if len(cfg.Members) == 0 {
		return errors.New("revision: no members to check")
	}
	if slices.Contains(cfg.Members, nil) {
		return fmt.Errorf("revision: %w", store.ErrNoClient)
	}
	if len(cfg.Prefix) > entry.MaxKeySize {
		return fmt.Errorf("revision: the prefix has %d bytes; the limit is %d", len(cfg.Prefix), entry.MaxKeySize)
	}
	scratch := strings.TrimRight(cfg.Prefix, "/") + "/check-" + rand.Text() + "/"
	defer func() { err = errors.Join(err, cleanUp(ctx, cfg.Members[0], scratch)) }()

	for _, p := range properties {
		if p.private && !cfg.Private {
			continue
		}
		checkCtx, cancel := context.WithTimeout(ctx, cmp.Or(cfg.Timeout, 20*time.Second))
		problem := p.check(checkCtx, target{cfg.Members, scratch + p.name})
		cancel()
		if ctx.Err() != nil {
			return errors.Join(err, context.Cause(ctx))
		}
		if problem != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", p.name, problem))
		}
		report(Result{Name: p.name, Property: p.text, Err: problem})
	}
	return err
}

func cleanUp(ctx context.Context, client *clientv3.Client, scratch string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if _, err := store.Retry(ctx, store.New(client), func(ctx context.Context) (*clientv3.DeleteResponse, error) {
		return client.Delete(ctx, scratch, clientv3.WithPrefix())
	}); err != nil {
		return fmt.Errorf("remove the keys under %s: %w", scratch, err)
	}
	return nil
}
