package membership

import (
	"context"
	"fmt"
)

// The member list is no proof of a promotion. In older versions of etcd, "member update"
// drops a learner's flag and leaves it a learner in Raft, and nothing can promote it then.

// judgePromotion is for a member that is listed as a voter although this join has no reply to a
// promotion. It returns nil only if the note n and the role r show that a join promoted it.
func judgePromotion(self Member, n note, r role) error {
	const remedy = `run "tenure leave %[1]v", and join again`
	switch {
	case r == roleLearner:
		return refuse(`%[2]v is listed as a voter but does not vote, as happens after "etcdctl member update" on a learner: `+remedy, self.ID, self)
	case n == note{noteVersion, self.ID, learner}:
		return fmt.Errorf("%w (%w)", refuse("%[2]v is listed as a voter, but no join promoted it: "+remedy, self.ID, self), ErrUnconfirmed)
	case r == roleUnknown:
		return fmt.Errorf("%w (%w)", refuse("%[2]v is listed as a voter, but its log does not show that it votes: "+remedy, self.ID, self), ErrUnconfirmed)
	default:
		return nil
	}
}

// currentRole reads the member's role once its data is up to date.
func (l ledger) currentRole(ctx context.Context, cfg Config, self Member) (role, error) {
	// Read through the member twice. After one linearizable read it has applied every committed
	// entry. It may write an entry to its log only after applying it, but does so before it serves
	// the next read.
	for range 2 {
		if _, err := l.probe(ctx, self.ID, cfg.ClientURLs); err != nil {
			return roleUnknown, waiting("waiting for the promoted member to serve: " + err.Error())
		}
	}
	return readRole(cfg.DataDir, self.ID)
}

// checkVotes refuses a member that is listed as a voter if its own log shows that it is a learner.
func (l ledger) checkVotes(ctx context.Context, cfg Config, self Member) error {
	if self.Learner {
		return nil
	}
	r, err := readRole(cfg.DataDir, self.ID)
	if err == nil && r == roleLearner {
		r, err = l.currentRole(ctx, cfg, self)
	}
	if err != nil || r != roleLearner {
		return err
	}
	return judgePromotion(self, note{}, r)
}
