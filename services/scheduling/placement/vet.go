package placement

import (
	"fmt"
	"math"
	"slices"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// How much one report may change without being held back. A store reports after each
// change, so a true report rarely comes near either.
const (
	// maxReplaced is how many regions it may replace. A merge replaces two.
	maxReplaced = 4
	// maxLeap is how far it may raise a version, a conf version or a leader term.
	maxLeap = 1024
)

// An objection says why a well-formed report cannot be taken as the map stands.
type objection struct {
	kind   objectionKind
	rival  *region // a region that the report would replace
	reason string
}

type objectionKind int

const (
	older         objectionKind = iota // than the rival, as when two leaders' reports cross
	contradictory                      // it has the rival's epoch, and says something else
	implausible                        // it is newer, but changes too much at once
)

func object(kind objectionKind, rival *region, format string, args ...any) *objection {
	return &objection{kind, rival, fmt.Sprintf(format, args...)}
}

// checkAlone refuses a report that is wrong whatever the map holds.
func checkAlone(from uint64, report *pb.Region) error {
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

// objection compares a report with the regions that it would replace, and returns nil
// if it may. same is the region that has its id, or nil.
func (c *Cluster) objection(same *region, report *pb.Region) *objection {
	version := report.GetEpoch().GetVersion()
	if same != nil {
		if o := same.checkSuccessor(report); o != nil {
			return o
		}
		if version == same.version {
			return checkPlausible(report, same)
		}
	}
	rivals := make([]*region, 0, maxReplaced)
	for r := range c.regions.rivals(report) {
		switch {
		case r.version > version:
			return object(older, r, "it overlaps region %d, which has the newer version %d", r.id, r.version)
		case r.version == version:
			return object(contradictory, r, "it overlaps region %d, which also has version %d", r.id, version)
		case len(rivals) == maxReplaced:
			return object(implausible, r, "it would replace more than %d regions at once", maxReplaced)
		}
		rivals = append(rivals, r)
	}
	if len(rivals) == 0 {
		return nil
	}
	return checkPlausible(report, rivals...)
}

// checkSuccessor objects to a report that cannot have come after r.
func (r *region) checkSuccessor(report *pb.Region) *objection {
	version, conf, term := report.GetEpoch().GetVersion(), report.GetEpoch().GetConfVersion(), report.GetLeaderTerm()
	differs := func(p peer) bool {
		reported := report.Peer(p.ID)
		return reported == nil || reported.GetLearner() != p.learner
	}
	switch {
	case version < r.version || conf < r.conf || term < r.term:
		return object(older, r, "store %d reported it with a newer epoch or leader_term", r.leader.ID)
	case version == r.version && (string(report.GetStartKey()) != r.start || string(report.GetEndKey()) != r.end):
		return object(contradictory, r, "its range changed, but its version is still %d", version)
	case conf == r.conf && (len(report.GetPeers()) != len(r.peers) || slices.ContainsFunc(r.peers, differs)):
		return object(contradictory, r, "its peers changed, but its conf_version is still %d", conf)
	case term == r.term && report.GetLeaderStoreId() != r.leader.ID:
		return object(contradictory, r, "its leader changed, but its leader_term is still %d", term)
	default:
		return nil
	}
}

// checkPlausible objects to a report that is unlikely to have grown out of its rivals.
func checkPlausible(report *pb.Region, rivals ...*region) *objection {
	var version, conf, term uint64
	from, involved := report.GetLeaderStoreId(), false
	for _, r := range rivals {
		version, conf, term = max(version, r.version), max(conf, r.conf), max(term, r.term)
		involved = involved || r.leader.ID == from || slices.ContainsFunc(r.peers, func(p peer) bool { return p.ID == from })
	}
	switch epoch := report.GetEpoch(); {
	case epoch.GetVersion() > version+maxLeap:
		return object(implausible, rivals[0], "its version leaps from %d to %d", version, epoch.GetVersion())
	case epoch.GetConfVersion() > conf+maxLeap:
		return object(implausible, rivals[0], "its conf_version leaps from %d to %d", conf, epoch.GetConfVersion())
	case report.GetLeaderTerm() > term+maxLeap:
		return object(implausible, rivals[0], "its leader_term leaps from %d to %d", term, report.GetLeaderTerm())
	case !involved:
		return object(implausible, rivals[0], "it would replace region %d, in which store %d has no peer", rivals[0].id, from)
	default:
		return nil
	}
}
