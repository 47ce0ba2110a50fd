package membership

import (
	"context"
	"strings"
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
	j := &joiner{cfg: Config{Name: "a", PeerURLs: []string{"http://" + nowhere.Addr()}}, log: Logger(t), clusterClient: newClusterClient(client, etcdflags.Config{Prefix: "/test"})}
	j.holder, err = claim.NewHolder(client, claim.Config{Name: "a", Logger: j.log})
	OK(t, err)
	t.Cleanup(func() { OK(t, j.holder.Close()) })
	OK(t, j.acquireClaims(Context(t)))
	j.state = newState(j.cfg, data{})
	return j
}

func TestMemberThatIsAVoterByNowIsNotDropped(t *testing.T) {
	j, ctx := claimedJoiner(t), Context(t)
	_, members, err := j.listMembers(ctx)
	OK(t, err)
	voter := members[0].ID
	OK(t, j.acquireTurn(ctx, j.turnKey()))
	// The joiner's first read still showed the member as a learner.
	j.state = afterReading(j.state, world{
		members: []Member{{ID: voter, Name: "a", Learner: true}},
		intents: []intent{{Name: "a", Member: voter}},
	})
	Is(t, j.runRound(ctx), errAgain)
	if Value(t, j.client, j.droppedKey(voter)) != "" {
		t.Fatal("the voter was marked as a dropped learner")
	}
}

func TestAddIsNotUndoneWhileAPromotionMayLand(t *testing.T) {
	j, ctx := claimedJoiner(t), Context(t)
	OK(t, j.writeIntent(ctx, j.claims[0], intent{Name: "a", PeerURLs: j.cfg.PeerURLs}))
	added, err := j.client.MemberAddAsLearner(ctx, j.cfg.PeerURLs)
	OK(t, err)
	j.state = j.state.failed(true)
	for _, j.state.mayBeVoter = range []bool{true, false} {
		OK(t, repeat(ctx, store.New(j.client), j.log, j.runRound))
		_, members, err := j.listMembers(ctx)
		OK(t, err)
		if _, kept := byID(members, ID(added.Member.ID)); kept != j.state.mayBeVoter {
			t.Fatalf("with a promotion in doubt: %v, the learner was kept: %v", j.state.mayBeVoter, kept)
		}
	}
}

type running struct{ Etcd }

func (running) Exited() error { return nil }

func TestNewVoterClearsTheMarkOfARemovalThatNeverCame(t *testing.T) {
	j, ctx := claimedJoiner(t), Context(t)
	_, members, err := j.listMembers(ctx)
	OK(t, err)
	self := members[0]
	j.etcd, j.cfg.DataDir, j.cfg.ClientURLs = running{}, t.TempDir(), j.client.Endpoints()
	Put(t, j.client, j.droppedKey(self.ID), `{"v":1}`)
	j.state.cfg.PeerURLs, j.state.promoted = self.PeerURLs, self.ID
	OK(t, repeat(ctx, store.New(j.client), j.log, func(ctx context.Context) error {
		j.state = afterReading(j.state, world{members: members, data: data{member: self.ID}})
		return j.runRound(ctx)
	}))
	if Value(t, j.client, j.droppedKey(self.ID)) != "" {
		t.Error("its data would pass for an abandoned learner's")
	}
}

// Validate skips the certificates of a member that has data. That data may yet be set aside, and a
// new learner added.
func TestNoAddIsMadeWithoutFitCertificates(t *testing.T) {
	j, ctx := claimedJoiner(t), Context(t)
	j.cfg.DataDir, j.cfg.ClientURLs = t.TempDir(), []string{"https://localhost:2379"}
	if err := j.runRound(ctx); err == nil || !strings.Contains(err.Error(), "needs --cert-file") {
		t.Errorf("got %v", err)
	}
}
