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
	// pollInterval is the pause between two of the monitor's polls of etcd.
	pollInterval = 500 * time.Millisecond
	// pollTimeout is how long a poll may take before etcd counts as unreachable.
	pollTimeout = 1500 * time.Millisecond
)

// monitor polls etcd to keep in.view current. It returns when ctx ends, or with an error when the
// cluster id is gone.
func (in *Instance) monitor(ctx context.Context) error {
	var pulseRevision int64
	for {
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return nil
		}
		began, seen := time.Now(), in.primaryChanges.Load()
		primary, err := in.poll(ctx, &pulseRevision)
		if errors.Is(err, errIdentity) {
			return err
		}
		if ctx.Err() != nil {
			return nil //nolint:nilerr // A poll cut short by shutdown says nothing about etcd.
		}
		in.recordPoll(ctx, func(v *view) {
			if v.failure = err; err != nil {
				return
			}
			v.lastGoodPoll = began
			// Use the polled primary, in case the watch is stuck. But if the watch has delivered an
			// update since the poll began, that update may be newer.
			if in.primaryChanges.Load() == seen {
				v.lastPrimary = primary
			}
		})
	}
}

// poll checks the cluster id, and that etcd accepts writes, and reads the primary. pulseRevision
// holds the mod revision of the election's key at the previous poll, and poll updates it.
func (in *Instance) poll(ctx context.Context, pulseRevision *int64) (election.Primary, error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	// Read concurrently, so that each request gets the whole timeout on a slow etcd.
	var (
		reading sync.WaitGroup
		primary election.Primary
		readErr error
	)
	reading.Go(func() { primary, readErr = election.Current(ctx, in.etcd, in.primaryKey()) })
	rev, err := in.checkIdentity(ctx)
	if err == nil {
		// A full etcd still answers reads. A new pulse revision proves that it accepts writes too.
		// If the revision has not changed, send a write to find out.
		if rev == *pulseRevision {
			err = in.confirmIdentity(ctx)
		}
		*pulseRevision = rev
	}
	reading.Wait()
	return primary, cmp.Or(err, readErr)
}

// recordPoll applies the result of a poll, and announces and logs what has changed.
func (in *Instance) recordPoll(ctx context.Context, change func(*view)) {
	in.mu.Lock()
	before, now := in.view, time.Now()
	change(&in.view)
	was, is := before.problem(now), in.view.problem(now)
	changed := errorText(was) != errorText(is)
	if changed || before.lastPrimary != in.view.lastPrimary {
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
