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

type running struct{ Etcd }

func (running) Exited() error { return nil }

func TestNewVoterClearsTheMarkOfARemovalThatNeverCame(t *testing.T) {
	j, ctx := claimedJoiner(t), Context(t)
	_, members, err := j.listMembers(ctx)
	OK(t, err)
	self := members[0]
	j.etcd, j.cfg.DataDir, j.cfg.ClientURLs = running{}, t.TempDir(), j.client.Endpoints()
	Put(t, j.client, j.droppedKey(self.ID), `{"v":1}`)
	OK(t, persist(ctx, store.New(j.client), j.log, func(ctx context.Context) error { return j.finish(ctx, data{}, self) }))
	if Value(t, j.client, j.droppedKey(self.ID)) != "" {
		t.Error("its data would pass for an abandoned learner's")
	}
}

// Validate spares a member that has data, which may yet be set aside for a new add.
func TestNoAddIsMadeWithoutFitCertificates(t *testing.T) {
	j, ctx := claimedJoiner(t), Context(t)
	w, err := j.observe(ctx, data{})
	OK(t, err)
	j.cfg.ClientURLs = []string{"https://localhost:2379"}
	if err := j.add(ctx, w); err == nil || !strings.Contains(err.Error(), "needs --cert-file") {
		t.Errorf("got %v", err)
	}
}
