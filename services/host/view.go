package host

import (
	"errors"
	"fmt"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/tenure/tenure/libs/claim/election"
)

// maxViewAge is how long the view is trusted after a successful poll. The monitor normally reports
// a failure sooner; this limit matters when the whole process was paused.
const maxViewAge = pollInterval + 2*pollTimeout

var (
	errFull      = errors.New("etcd is full (alarm NOSPACE), so no instance can stay the primary until space is freed")
	errOutOfDate = errors.New("cannot reach etcd: it has not answered recently")
)

// A view is what an instance last learned from etcd. It decides which primary the instance may
// report to clients. It reads no clock and sends no requests.
type view struct {
	lastPrimary  election.Primary // as last seen in etcd
	lastGoodPoll time.Time        // when the last successful poll began
	failure      error            // the error of the last poll, or nil
}

// problem returns why lastPrimary cannot be trusted, or nil if it can.
func (v view) problem(now time.Time) error {
	switch {
	case errors.Is(v.failure, rpctypes.ErrNoSpace):
		return errFull
	case v.failure != nil:
		return fmt.Errorf("cannot reach etcd: %w", v.failure)
	case now.Sub(v.lastGoodPoll) > maxViewAge:
		return errOutOfDate
	default:
		return nil
	}
}

// primary returns the primary that the instance may report. self describes this instance, and has a
// token only during its own term. In that term the result is self, because the primary last seen in
// etcd may be out of date.
func (v view) primary(self election.Primary, now time.Time) election.Primary {
	switch {
	case self.Held():
		return self
	case v.lastPrimary.Address == self.Address || v.problem(now) != nil:
		return election.Primary{}
	default:
		return v.lastPrimary
	}
}
