package member

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/tenure/tenure/libs/claim/membership"
)

// Role is leader, follower or learner, or "voter" for a voting member that does not answer.
func Role(m membership.Health) string {
	switch {
	case m.Leader:
		return "leader"
	case m.Learner:
		return "learner"
	case m.URL != "":
		return "follower"
	default:
		return "voter"
	}
}

// State is ok, unstarted, unreachable, or what is wrong with a member that answers.
func State(m membership.Health) string {
	switch {
	case errors.Is(m.Err, rpctypes.ErrPermissionDenied):
		return "unknown: only root may ask"
	case m.Err != nil:
		return "unreachable"
	case m.URL == "":
		return "unstarted"
	}
	problems := slices.Clone(m.Complaints)
	if m.PeerErr != nil {
		problems = append(problems, "not at its peer URL "+strings.Join(m.PeerURLs, ","))
	}
	if m.Unconfirmed {
		problems = append(problems, "no join has confirmed its promotion")
	}
	return cmp.Or(strings.Join(problems, "; "), "ok")
}
