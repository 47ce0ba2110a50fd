package membership

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/tenure/tenure/libs/claim/internal/store"
)

// absentCacheTime is how long the result of a search for absent voters is reused.
const absentCacheTime = 5 * time.Second

// withAbsentVotersInError wraps step. When step fails with a temporary error from etcd, which names
// no member, the wrapper adds to that error the voters that do not answer. Finding them can be
// slow, so step must release the turn (see [turnHolder]) before it returns such an error.
func (c clusterClient) withAbsentVotersInError(step func(context.Context) error) func(context.Context) error {
	var (
		absent   string
		searched time.Time
	)
	return func(ctx context.Context) error {
		err := step(ctx)
		reason, temporary := reasonToWait(store.New(c.client), err)
		if !temporary || ctx.Err() != nil || errors.As(err, new(waiting)) || errors.Is(err, rpctypes.ErrMemberLearnerNotReady) {
			return err
		}
		if time.Since(searched) > absentCacheTime {
			absent = c.findAbsent(ctx)
			searched = time.Now()
		}
		return reason + waiting(absent)
	}
}

// findAbsent returns a clause for each voter that is down or cut off, to append to a message.
// It returns "" if there is none, or if the members cannot be listed.
func (c clusterClient) findAbsent(ctx context.Context) string {
	voters, err := c.inspect(ctx, min(c.cluster.DialTimeout, requestTimeout), nil, func(m Member) bool { return !m.Learner })
	if err != nil {
		return ""
	}
	return describeAbsent(voters)
}

// describeAbsent returns the text for findAbsent. It judges each voter by its peer URLs where those
// were checked, since they are what Raft uses, and otherwise by its client URLs.
func describeAbsent(voters []Health) (text string) {
	hasLeader := slices.ContainsFunc(voters, func(h Health) bool { return h.Leader })
	for _, h := range voters {
		switch {
		case h.Name == "":
			text += fmt.Sprintf("; %v counts as a voter although it has never run", h.Member)
		case h.PeerErr != nil:
			text += fmt.Sprintf("; %v does not answer at %s", h.Member, strings.Join(h.PeerURLs, ","))
		case h.Err != nil && !h.PeerChecked:
			text += fmt.Sprintf("; %v does not answer at %s", h.Member, strings.Join(h.ClientURLs, ","))
		case hasLeader && slices.Contains(h.Complaints, rpctypes.ErrNoLeader.Error()):
			text += fmt.Sprintf("; %v is cut off from the leader", h.Member)
		}
	}
	return text
}
