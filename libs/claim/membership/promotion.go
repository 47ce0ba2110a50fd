package membership

import (
	"context"
	"fmt"
)

// The member list is no proof of a promotion. In older versions of etcd, "member update" clears a
// learner's IsLearner flag in the list, but leaves it a learner in Raft. Nothing can promote it
// after that.

// judgePromotion checks a member that is listed as a voter, although etcd has not confirmed a
// promotion to this join. It returns nil only if the note n and the role r show that a join
// promoted it.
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
func (c clusterClient) currentRole(ctx context.Context, cfg Config, self Member) (role, error) {
	// Read through the member twice. After the first linearizable read it has applied every
	// committed entry, but might not have written them all to its log yet. It writes them before it
	// serves the second read.
	for range 2 {
		if _, err := c.probe(ctx, self.ID, cfg.ClientURLs); err != nil {
			return roleUnknown, waiting("waiting for the promoted member to serve: " + err.Error())
		}
	}
	return readRole(cfg.DataDir, self.ID)
}

// checkVotes refuses a member that is listed as a voter if its own log shows that it is a learner.
func (c clusterClient) checkVotes(ctx context.Context, cfg Config, self Member) error {
	if self.Learner {
		return nil
	}
	r, err := readRole(cfg.DataDir, self.ID)
	if err == nil && r == roleLearner {
		r, err = c.currentRole(ctx, cfg, self)
	}
	if err != nil || r != roleLearner {
		return err
	}
	return judgePromotion(self, note{}, r)
}
