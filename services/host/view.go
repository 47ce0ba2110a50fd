package host

import (
	"errors"
	"fmt"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/tenure/tenure/libs/claim/election"
)

// trustTime is how long one answer from etcd vouches for the view. The monitor
// reports a failure sooner, unless the whole process was paused.
const trustTime = lookInterval + 2*lookLimit

var (
	errFull      = errors.New("etcd is full (alarm NOSPACE), so no instance can stay the primary until space is freed")
	errOutOfDate = errors.New("cannot reach etcd: its last answer is out of date")
)

// A view is what an instance has heard from etcd, and decides what the instance
// may tell its clients. It has no clock and makes no request.
type view struct {
	recorded  election.Primary // as last seen in etcd
	confirmed time.Time        // when the monitor's last successful look began
	failure   error            // of the monitor's last look
}

// doubt returns why the instance cannot vouch for the recorded primary, or nil.
func (v view) doubt(now time.Time) error {
	switch {
	case errors.Is(v.failure, rpctypes.ErrNoSpace):
		return errFull
	case v.failure != nil:
		return fmt.Errorf("cannot reach etcd: %w", v.failure)
	case now.Sub(v.confirmed) > trustTime:
		return errOutOfDate
	default:
		return nil
	}
}

// primary returns whom the instance may name. self has a token only during the
// instance's own term, which it knows better than any watch does.
func (v view) primary(self election.Primary, now time.Time) election.Primary {
	switch {
	case self.Held():
		return self
	case v.recorded.Address == self.Address || v.doubt(now) != nil:
		return election.Primary{}
	default:
		return v.recorded
	}
}
