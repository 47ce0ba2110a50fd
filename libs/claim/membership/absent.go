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

// blameTime is how long the result of a search for absent voters is used again.
const blameTime = 5 * time.Second

// namingAbsent adds the voters that are absent to etcd's reasons for waiting, which name
// nobody. A search can wait for a silent member, so step must have given up its turn.
func (l ledger) namingAbsent(step func(context.Context) error) func(context.Context) error {
	var (
		absent   string
		searched time.Time
	)
	return func(ctx context.Context) error {
		err := step(ctx)
		reason, passes := passing(store.New(l.client), err)
		if !passes || ctx.Err() != nil || errors.As(err, new(waiting)) || errors.Is(err, rpctypes.ErrMemberLearnerNotReady) {
			return err
		}
		if time.Since(searched) > blameTime {
			absent = l.findAbsent(ctx)
			searched = time.Now()
		}
		return reason + waiting(absent)
	}
}

// findAbsent returns a clause for each voter that is down or cut off, to append to a message.
// It returns "" if there is none, or if the members cannot be listed.
func (l ledger) findAbsent(ctx context.Context) string {
	voters, err := l.inspect(ctx, min(l.cluster.DialTimeout, requestTime), nil, func(m Member) bool { return !m.Learner })
	if err != nil {
		return ""
	}
	return describeAbsent(voters)
}

// describeAbsent goes by the peer URLs where it can, since those are what etcd needs.
func describeAbsent(voters []Health) (text string) {
	hasLeader := slices.ContainsFunc(voters, func(h Health) bool { return h.Leader })
	for _, h := range voters {
		switch {
		case h.Name == "":
			text += fmt.Sprintf("; %v counts as a voter", h.Member)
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
