package membership

import (
	"testing"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/claim/internal/store"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

// claimedJoiner returns a joiner that holds its claims in a cluster of one.
func claimedJoiner(t *testing.T) *joiner {
	t.Helper()
	t.Parallel()
	client := claimtest.Start(t, claimtest.Config{}).Client()
	nowhere, err := claimtest.NewProxy("")
	OK(t, err)
	t.Cleanup(nowhere.Close)
	j := &joiner{cfg: Config{Name: "a", PeerURLs: []string{"http://" + nowhere.Addr()}}, log: Logger(t), ledger: newLedger(client, etcdflags.Config{Prefix: "/test"})}
	j.holder, err = claim.NewHolder(client, claim.Config{Name: "a", Logger: j.log})
	OK(t, err)
	t.Cleanup(func() { OK(t, j.holder.Close()) })
	OK(t, j.acquireClaims(Context(t)))
	return j
}

func TestMemberThatIsAVoterByNowIsNotDropped(t *testing.T) {
	j, ctx := claimedJoiner(t), Context(t)
	_, members, err := j.listMembers(ctx)
	OK(t, err)
	voter := members[0].ID
	OK(t, j.drop(ctx, j.claims[0], "a", voter))
	if Value(t, j.client, j.droppedKey(voter)) != "" {
		t.Fatal("the voter was marked as a dropped learner")
	}
}

func TestAddIsNotUndoneWhileAPromotionMayLand(t *testing.T) {
	j, ctx := claimedJoiner(t), Context(t)
	OK(t, j.record(ctx, j.claims[0], intent{Name: "a", PeerURLs: j.cfg.PeerURLs}))
	added, err := j.client.MemberAddAsLearner(ctx, j.cfg.PeerURLs)
	OK(t, err)
	for _, j.doubtful = range []bool{true, false} {
		OK(t, persist(ctx, store.New(j.client), j.log, j.undo))
		_, members, err := j.listMembers(ctx)
		OK(t, err)
		if _, kept := byID(members, ID(added.Member.ID)); kept != j.doubtful {
			t.Fatalf("with a promotion in doubt: %v, the learner was kept: %v", j.doubtful, kept)
		}
	}
}
