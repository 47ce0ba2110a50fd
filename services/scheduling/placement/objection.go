package placement

import (
	"fmt"
	"math"
	"slices"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// How much one report may change without being held back. A store reports after each change, so a
// correct report rarely comes near either limit.
const (
	// maxReplaced is how many regions a report may replace. A merge replaces two.
	maxReplaced = 4
	// maxJump is how far a report may raise a version, a conf version or a leader term.
	maxJump = 1024
)

// An objection says why a well-formed report conflicts with the current region map.
type objection struct {
	kind     objectionKind
	existing *region // a region that the report would replace
	reason   string
}

type objectionKind int

const (
	older         objectionKind = iota // the report is older than the region, as when reports arrive out of order
	contradictory                      // the report has the region's epoch, but different contents
	implausible                        // the report is newer, but changes too much at once
)

func newObjection(kind objectionKind, existing *region, format string, args ...any) *objection {
	return &objection{kind, existing, fmt.Sprintf(format, args...)}
}

// validateReport refuses a report that is invalid regardless of the region map.
func validateReport(from uint64, report *pb.Region) error {
	if err := report.Validate(); err != nil {
		return err
	}
	if report.GetLeaderStoreId() != from {
		return fmt.Errorf("store %d reported it, but the leader is store %d", from, report.GetLeaderStoreId())
	}
	if largest := max(report.GetEpoch().GetVersion(), report.GetEpoch().GetConfVersion(), report.GetLeaderTerm()); largest > math.MaxInt64 {
		return fmt.Errorf("its epoch or leader_term is %d, which leaves no room to grow: the limit is 2^63-1", largest)
	}
	return nil
}

// findObjection compares a report with the regions that it would replace, and returns nil if the
// report can be accepted. same is the region with the report's id, or nil.
func (c *Cluster) findObjection(same *region, report *pb.Region) *objection {
	version := report.GetEpoch().GetVersion()
	if same != nil {
		if o := same.checkSuccessor(report); o != nil {
			return o
		}
		if version == same.version {
			return checkPlausible(report, same)
		}
	}
	replaced := make([]*region, 0, maxReplaced)
	for r := range c.regions.replacedBy(report) {
		switch {
		case r.version > version:
			return newObjection(older, r, "it overlaps region %d, which has the newer version %d", r.id, r.version)
		case r.version == version:
			return newObjection(contradictory, r, "it overlaps region %d, which also has version %d", r.id, version)
		case len(replaced) == maxReplaced:
			return newObjection(implausible, r, "it would replace more than %d regions at once", maxReplaced)
		}
		replaced = append(replaced, r)
	}
	if len(replaced) == 0 {
		return nil
	}
	return checkPlausible(report, replaced...)
}

// checkSuccessor returns an objection if report cannot be a later state of r.
func (r *region) checkSuccessor(report *pb.Region) *objection {
	version, conf, term := report.GetEpoch().GetVersion(), report.GetEpoch().GetConfVersion(), report.GetLeaderTerm()
	differs := func(p peer) bool {
		reported := report.Peer(p.ID)
		return reported == nil || reported.GetLearner() != p.learner
	}
	switch {
	case version < r.version || conf < r.conf || term < r.term:
		return newObjection(older, r, "store %d reported it with a newer epoch or leader_term", r.leader.ID)
	case version == r.version && (string(report.GetStartKey()) != r.start || string(report.GetEndKey()) != r.end):
		return newObjection(contradictory, r, "its range changed, but its version is still %d", version)
	case conf == r.conf && (len(report.GetPeers()) != len(r.peers) || slices.ContainsFunc(r.peers, differs)):
		return newObjection(contradictory, r, "its peers changed, but its conf_version is still %d", conf)
	case term == r.term && report.GetLeaderStoreId() != r.leader.ID:
		return newObjection(contradictory, r, "its leader changed, but its leader_term is still %d", term)
	default:
		return nil
	}
}

// checkPlausible returns an objection if report is unlikely to be a later state of the regions that
// it would replace.
func checkPlausible(report *pb.Region, replaced ...*region) *objection {
	var version, conf, term uint64
	from, involved := report.GetLeaderStoreId(), false
	for _, r := range replaced {
		version, conf, term = max(version, r.version), max(conf, r.conf), max(term, r.term)
		involved = involved || r.leader.ID == from || slices.ContainsFunc(r.peers, func(p peer) bool { return p.ID == from })
	}
	switch epoch := report.GetEpoch(); {
	case epoch.GetVersion() > version+maxJump:
		return newObjection(implausible, replaced[0], "its version leaps from %d to %d", version, epoch.GetVersion())
	case epoch.GetConfVersion() > conf+maxJump:
		return newObjection(implausible, replaced[0], "its conf_version leaps from %d to %d", conf, epoch.GetConfVersion())
	case report.GetLeaderTerm() > term+maxJump:
		return newObjection(implausible, replaced[0], "its leader_term leaps from %d to %d", term, report.GetLeaderTerm())
	case !involved:
		return newObjection(implausible, replaced[0], "it would replace region %d, in which store %d has no peer", replaced[0].id, from)
	default:
		return nil
	}
}
