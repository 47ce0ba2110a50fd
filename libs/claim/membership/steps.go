package membership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/tenure/tenure/libs/claim"
)

// maxBoots is how often a first boot is tried with one member list. A peer may
// not have applied the add yet; a port in use stays in use.
const maxBoots = 3

func (j *joiner) add(ctx context.Context, w world) error {
	if !j.announced {
		if err := preflight(ctx, j.cfg, w.members); err != nil {
			return err
		}
	}
	if err := j.takeTurn(ctx, j.turnKey()); err != nil {
		return err
	}
	if !j.announced {
		if err := j.record(ctx, j.claims[0], intent{Name: j.cfg.Name, PeerURLs: j.cfg.PeerURLs}); err != nil {
			return err
		}
		j.announced = true
		j.log.InfoContext(ctx, "recorded the intent to join")
	}

	requestCtx, cancel := request(ctx)
	defer cancel()
	resp, err := j.client.MemberAddAsLearner(requestCtx, j.cfg.PeerURLs)
	j.adding = j.adding || (err != nil && !refused(err))
	if other, ok := find(w.members, func(m Member) bool { return m.Learner }); ok && errors.Is(err, rpctypes.ErrTooManyLearners) {
		return waiting(fmt.Sprintf("waiting for %v, a learner that Tenure did not add, to be promoted or removed", other))
	}
	if err != nil {
		return err
	}
	j.log.InfoContext(ctx, "added as a learner", "member", ID(resp.Member.ID))
	return errAgain
}

func (j *joiner) reap(ctx context.Context, a action) error {
	name := j.claims[0]
	if a.intent.Name != j.cfg.Name {
		var err error
		if name, err = j.holder.TryAcquire(ctx, j.nameKey(a.intent.Name), nil); errors.As(err, new(*claim.HeldError)) {
			return waiting("waiting for " + a.intent.Name + " to finish joining")
		} else if err != nil {
			return err
		}
		defer name.Release(ctx) //nolint:errcheck // The holder keeps trying.
	}
	if err := j.takeTurn(ctx, j.turnKey()); err != nil {
		return err
	}
	j.log.InfoContext(ctx, "removing an abandoned learner", "joiner", a.intent.Name, "member", a.member.ID)
	j.recordRefusal(ctx, a.intent.Name, "abandoned", a.member)
	j.announced = false
	return cmp.Or(j.drop(ctx, name, a.intent.Name, a.member.ID), errAgain)
}

// boot is the step until etcd has written its log, and so has accepted the list.
func (j *joiner) boot(ctx context.Context, w world, a action) error {
	if a.intent.Member == 0 {
		// The note comes first: with the id recorded and no note, a second run
		// could not tell that this learner has never run.
		if err := writeNote(j.cfg.DataDir, a.member.ID, learner); err != nil {
			return err
		}
		a.intent.Member, j.announced, j.adding, j.rendered = a.member.ID, false, false, ""
		return cmp.Or(j.record(ctx, j.claims[0], a.intent), errAgain)
	}
	rendered, err := InitialCluster(w.members, a.member.ID, j.cfg.Name)
	if err != nil {
		return err
	}
	if rendered != j.rendered {
		j.failures = 0
	} else if j.bootErr = cmp.Or(j.bootErr, j.etcd.Exited()); j.bootErr == nil {
		return waiting("waiting for etcd to start" + j.absent)
	} else if j.failures++; j.failures == maxBoots {
		return fmt.Errorf("etcd did not start: %s", j.bootErr.Error())
	}
	for _, m := range w.members {
		if m.Name == "" && m.ID != a.member.ID {
			j.recordRefusal(ctx, strings.Join(m.PeerURLs, ","), "unstarted", m)
		}
	}
	j.etcd.Stop()
	// etcd may accept an add while a voter is frozen. The new member then waits for that voter as it boots.
	if j.absent = j.findAbsent(ctx); j.absent != "" {
		j.log.WarnContext(ctx, "etcd may be slow to start"+j.absent)
	}
	j.log.InfoContext(ctx, "starting etcd", "initial_cluster", rendered)
	if j.rendered, j.bootErr = rendered, j.etcd.Start(ctx, rendered); j.bootErr != nil {
		return waiting("trying again after: " + j.bootErr.Error())
	}
	return errAgain
}

func (j *joiner) promote(ctx context.Context, w world, self Member) error {
	// A boot that failed after writing its log is not repeated by boot.
	if err := cmp.Or(j.bootErr, j.etcd.Exited()); err != nil {
		return fmt.Errorf("etcd stopped before it was promoted: %s", err.Error())
	}
	if self.Name == "" {
		return waiting("waiting for etcd to start")
	}
	// etcd would promote a learner that caught up and has died since.
	if _, err := askPeer(ctx, j.cfg.PeerTLS, j.cfg.PeerURLs); err != nil {
		return err
	}
	if err := j.takeTurn(ctx, j.turnKey()); err != nil {
		return err
	}
	if w.data.note != (note{noteVersion, self.ID, promoting}) {
		if err := writeNote(j.cfg.DataDir, self.ID, promoting); err != nil {
			return err
		}
		j.log.InfoContext(ctx, "promoting")
	}
	// A follower forwards a promotion without the caller's credentials, or some of
	// them, depending on its version. With authentication on, that only times out.
	// etcd's proxy does not forward one at all.
	var leader string
	if j.viaLeader {
		var err error
		leader, err = j.leaderURL(ctx, w.members)
		if j.viaLeader = false; err != nil {
			return err
		}
	}
	// The promotion cannot carry the guard, so this transaction just before it does.
	if err := commit(ctx, j.claims[0]); err != nil {
		return err
	}
	requestCtx, cancel := request(ctx)
	defer cancel()
	err := j.sendPromotion(requestCtx, self.ID, leader)
	j.viaLeader = requestCtx.Err() != nil || proxyCannotPromote(err) || (leader != "" && refused(err))
	j.doubtful = j.doubtful || !refused(err)
	switch {
	case err == nil:
		j.promoted = self.ID
		return errAgain
	case proxyCannotPromote(err):
		return waiting("etcd grpc-proxy cannot promote, so asking the leader at its own client URL")
	default:
		return err
	}
}

// sendPromotion sends one request: to url, or if that is empty to any endpoint.
func (j *joiner) sendPromotion(ctx context.Context, id ID, url string) error {
	if url == "" {
		_, err := j.client.MemberPromote(ctx, uint64(id))
		return err
	}
	return j.direct(ctx, url, func(conn *grpc.ClientConn) error {
		_, err := pb.NewClusterClient(conn).MemberPromote(ctx, &pb.MemberPromoteRequest{ID: uint64(id)})
		return err
	})
}

func (j *joiner) finish(ctx context.Context, d data, self Member) error {
	if self.Learner {
		return refuse("%s belongs to %v, a learner that this join did not add: promote or remove it by hand", j.cfg.DataDir, self)
	}
	j.doubtful = true
	if d.note.Stage != promoting { // The note is of an earlier learner in this folder.
		if err := writeNote(j.cfg.DataDir, self.ID, promoting); err != nil {
			return err
		}
	}
	// A removal that was begun and never made must not make this voter's data look abandoned.
	if err := commit(ctx, j.claims[0], clientv3.OpDelete(j.intentKey(j.cfg.Name)), clientv3.OpDelete(j.droppedKey(self.ID))); err != nil {
		return err
	}
	if err := j.yieldTurn(ctx); err != nil {
		return err
	}
	if err := j.etcd.Exited(); err != nil {
		return fmt.Errorf("etcd stopped after it was promoted: %s", err.Error())
	}
	if _, err := j.probe(ctx, self.ID, j.cfg.ClientURLs); err != nil {
		return waiting("waiting for the promoted member to serve: " + err.Error())
	}
	// Last of all: a join that finds this note makes no request.
	if err := writeNote(j.cfg.DataDir, self.ID, voter); err != nil {
		return err
	}
	j.log.InfoContext(ctx, "joined", "member", self.ID)
	return nil
}

func (j *joiner) restart(ctx context.Context, d data) error {
	j.etcd.Stop()
	j.announced, j.doubtful, j.rendered, j.bootErr = false, false, "", nil
	aside, err := setAside(j.cfg.DataDir, d.member)
	if err != nil {
		return err
	}
	j.log.InfoContext(ctx, "the learner was removed before its promotion; joining afresh", "old_data", aside)
	// If this is lost, a few bytes stay.
	_ = commit(ctx, j.claims[0], clientv3.OpDelete(j.droppedKey(d.member)))
	return errAgain
}

// undo removes the joiner's learner, unless a promotion may be on its way.
func (j *joiner) undo(ctx context.Context) error {
	if j.doubtful {
		return nil
	}
	w, err := j.observe(ctx, data{})
	i := slices.IndexFunc(w.intents, func(in intent) bool { return in.Name == j.cfg.Name })
	if err != nil || i < 0 {
		return err
	}
	self, added := find(w.members, w.intents[i].covers)
	switch {
	case added:
		if err := j.takeTurn(ctx, j.turnKey()); err != nil {
			return err
		}
		j.log.InfoContext(ctx, "undoing the add", "member", self.ID)
		return j.drop(ctx, j.claims[0], j.cfg.Name, self.ID)
	case slices.ContainsFunc(w.members, w.intents[i].unconfirmed):
		return nil // The intent marks a voter that may not vote.
	case j.adding:
		return nil // The intent must be there if the add lands.
	default:
		return commit(ctx, j.claims[0], clientv3.OpDelete(j.intentKey(j.cfg.Name)))
	}
}
