package host

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tenure/tenure/libs/claim/election"
)

const (
	// lookInterval is the pause between two of the monitor's looks at etcd.
	lookInterval = 500 * time.Millisecond
	// lookLimit is how long a look may take before etcd counts as out of reach.
	lookLimit = 1500 * time.Millisecond
)

// monitor checks the view against etcd until ctx ends or the cluster id is gone.
func (in *Instance) monitor(ctx context.Context) error {
	var pulse int64
	for {
		select {
		case <-time.After(lookInterval):
		case <-ctx.Done():
			return nil
		}
		began, seen := time.Now(), in.primaryChanges.Load()
		primary, err := in.look(ctx, &pulse)
		if errors.Is(err, errIdentity) {
			return err
		}
		if ctx.Err() != nil {
			return nil //nolint:nilerr // A look that the shutdown cut short says nothing of etcd.
		}
		in.record(ctx, func(v *view) {
			if v.failure = err; err != nil {
				return
			}
			v.confirmed = began
			// The watch may be stuck. But if it has spoken since, it may know better.
			if in.primaryChanges.Load() == seen {
				v.recorded = primary
			}
		})
	}
}

// look checks the identity and reads the primary. pulse holds the revision of the
// election's key from one look to the next.
func (in *Instance) look(ctx context.Context, pulse *int64) (election.Primary, error) {
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	// Side by side, so that a slow etcd has the whole limit for each.
	var (
		reading sync.WaitGroup
		primary election.Primary
		readErr error
	)
	reading.Go(func() { primary, readErr = election.Current(ctx, in.etcd, in.primaryKey()) })
	rev, err := in.checkIdentity(ctx)
	if err == nil {
		// A full etcd still answers reads. A pulse that has moved shows that it takes
		// writes too; otherwise only a write can tell.
		if rev == *pulse {
			err = in.confirmIdentity(ctx)
		}
		*pulse = rev
	}
	reading.Wait()
	return primary, cmp.Or(err, readErr)
}

// record applies the result of a look, and makes known what it has changed.
func (in *Instance) record(ctx context.Context, change func(*view)) {
	in.mu.Lock()
	before, now := in.view, time.Now()
	change(&in.view)
	was, is := before.doubt(now), in.view.doubt(now)
	news := errorText(was) != errorText(is)
	if news || before.recorded != in.view.recorded {
		in.announce()
	}
	in.mu.Unlock()

	switch {
	case is != nil && (was == nil || errors.Is(is, errFull) != errors.Is(was, errFull)):
		in.log.WarnContext(ctx, "etcd is unavailable", "error", is)
	case is == nil && was != nil:
		in.log.InfoContext(ctx, "etcd is available again")
	}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
