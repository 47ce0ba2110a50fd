package placement

import (
	"errors"
	"fmt"
	"slices"
	"time"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

var (
	// ErrStale means that a report is older than what is known. The store is not at fault: reports
	// from an old and a new leader can arrive out of order.
	ErrStale = errors.New("the report is out of date")
	// ErrDisputed means that either the report or the region map is wrong. The stores will be asked
	// to report again, to find out which.
	ErrDisputed = errors.New("held back until the stores confirm it")
)

// The limits on remembered disagreements. Once a limit is reached, a further conflicting report is
// dropped, although it may be right. So the next time that an inquiry accepts a disputed report,
// all stores are asked to report again, which brings back the dropped reports.
const (
	maxDisagreements         = 1024
	maxDisagreementsPerStore = 256
)

// A disagreement is a report that was not accepted because it conflicts with the region map. It is
// kept because the map may be wrong and the report right. An inquiry finds out which.
type disagreement struct {
	*objection
	from   *store
	report *pb.Region
	// disputed means that the report is shown to users as held back. It is false while the conflict
	// may only be due to reports arriving out of order.
	disputed bool
	due      time.Time // when it triggers an inquiry

	// inInquiry means that the disagreement existed when the current inquiry opened. repeated means
	// that the store has reported the region again during that inquiry.
	inInquiry, repeated bool
}

// recordDisagreement remembers a report that conflicts with the region map, for the reason in o. It
// returns the error to give to the reporting store.
func (c *Cluster) recordDisagreement(from *store, report *pb.Region, o *objection) error {
	// Do not remember an old report from a leader without a quorum. That leader may have been
	// replaced without knowing it, so its report is no evidence against the map.
	if o.kind == older && !hasQuorum(report) {
		return ErrStale
	}
	d := from.disagreements[report.GetId()]
	if d == nil {
		d = &disagreement{from: from, due: c.now.Add(c.settings.DisconnectAfter)}
		if len(c.disagreements) < maxDisagreements && len(from.disagreements) < maxDisagreementsPerStore {
			if from.disagreements == nil {
				from.disagreements = map[uint64]*disagreement{}
			}
			c.disagreements, from.disagreements[report.GetId()] = append(c.disagreements, d), d
		} else {
			c.inquiry.overflowed = true
		}
	}
	d.objection, d.report, d.repeated = o, report, d.inInquiry
	if !d.disputed && (o.kind != older || c.looksImplausible(o.existing, report)) {
		c.dispute(d)
	}
	if !d.disputed {
		return ErrStale
	}
	return fmt.Errorf("%w: %s", ErrDisputed, o.reason)
}

func hasQuorum(report *pb.Region) bool {
	voters, healthy := 0, 0
	for _, p := range report.GetPeers() {
		voters, healthy = voters+boolToInt(!p.GetLearner()), healthy+boolToInt(!p.GetLearner() && !p.GetLagging())
	}
	return healthy >= quorum(voters)
}

// looksImplausible reports whether r, a region in the map, may have been accepted only because its
// report arrived first: it would have been held back if the older reports for its key range had
// come before it. That is so if r's epoch or leader term is more than maxJump ahead of older's, or
// if r conflicts with more than maxReplaced reports.
func (c *Cluster) looksImplausible(r *region, older *pb.Region) bool {
	if r.version > older.GetEpoch().GetVersion()+maxJump || r.conf > older.GetEpoch().GetConfVersion()+maxJump || r.term > older.GetLeaderTerm()+maxJump {
		return true
	}
	against := 0
	for _, d := range c.disagreements {
		if against += boolToInt(d.existing == r); against > maxReplaced {
			return true
		}
	}
	return false
}

// dispute marks d as disputed, which makes it visible to users. The inquiry is delayed by one
// report interval, so that reports in flight can arrive first.
func (c *Cluster) dispute(d *disagreement) {
	d.disputed, d.due = true, c.now.Add(c.settings.Interval())
}

func (c *Cluster) dropDisagreement(d *disagreement) {
	delete(d.from.disagreements, d.report.GetId())
	c.disagreements = slices.DeleteFunc(c.disagreements, func(other *disagreement) bool { return other == d })
}
