package placement

import (
	"errors"
	"fmt"
	"slices"
	"time"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

var (
	// ErrStale means that a report is older than what is known. That is no fault of
	// the store's: reports from an old and a new leader can cross.
	ErrStale = errors.New("the report is out of date")
	// ErrDisputed means that either the report or the map is wrong, and that the
	// stores will be asked which.
	ErrDisputed = errors.New("held back until the stores confirm it")
)

// How many doubts are remembered. Further reports are not taken either, and are asked
// for again when a disputed one has proved true.
const (
	maxDoubts        = 1024
	maxDoubtsOfStore = 256
)

// A doubt is a report that met an objection. It is kept, because the mistake may be
// in the map: an inquiry finds out.
type doubt struct {
	*objection
	from   *store
	report *pb.Region
	// disputed is false while the report may only have crossed a newer one.
	disputed bool
	due      time.Time // when it calls for an inquiry

	// examined means that the doubt is older than the open inquiry, and repeated that
	// the store has reported the region again during it.
	examined, repeated bool
}

// doubt remembers a report that met an objection, and returns the error for its store.
func (c *Cluster) doubt(from *store, report *pb.Region, o *objection) error {
	// A leader that has lost its quorum may have been replaced without knowing it.
	if o.kind == older && !hasQuorum(report) {
		return ErrStale
	}
	d := from.doubts[report.GetId()]
	if d == nil {
		d = &doubt{from: from, due: c.now.Add(c.settings.DisconnectAfter)}
		if len(c.doubts) < maxDoubts && len(from.doubts) < maxDoubtsOfStore {
			if from.doubts == nil {
				from.doubts = map[uint64]*doubt{}
			}
			c.doubts, from.doubts[report.GetId()] = append(c.doubts, d), d
		} else {
			c.inquiry.overflowed = true
		}
	}
	d.objection, d.report, d.repeated = o, report, d.examined
	if !d.disputed && (o.kind != older || c.suspect(o.rival, report)) {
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
		voters, healthy = voters+rank(!p.GetLearner()), healthy+rank(!p.GetLearner() && !p.GetLagging())
	}
	return healthy >= quorum(voters)
}

// suspect reports whether r would have been held back, had the older reports of its
// keys come first.
func (c *Cluster) suspect(r *region, older *pb.Region) bool {
	if r.version > older.GetEpoch().GetVersion()+maxLeap || r.conf > older.GetEpoch().GetConfVersion()+maxLeap || r.term > older.GetLeaderTerm()+maxLeap {
		return true
	}
	against := 0
	for _, d := range c.doubts {
		if against += rank(d.rival == r); against > maxReplaced {
			return true
		}
	}
	return false
}

// dispute makes a doubt public. Its inquiry waits for reports that are on their way.
func (c *Cluster) dispute(d *doubt) {
	d.disputed, d.due = true, c.now.Add(c.settings.Interval())
}

func (c *Cluster) dropDoubt(d *doubt) {
	delete(d.from.doubts, d.report.GetId())
	c.doubts = slices.DeleteFunc(c.doubts, func(other *doubt) bool { return other == d })
}
