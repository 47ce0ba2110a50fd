package membership

import (
	"context"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
)

// perform makes the request that a describes.
func (j *joiner) perform(ctx context.Context, a action) (r result) {
	w, dir, id := j.state.round.world, j.cfg.DataDir, a.member.ID
	switch a.op {
	case opEndRound:

	case opReadDisk:
		r.world.data, r.err = readData(dir)
	case opListMembers:
		r.world.cluster, r.world.members, r.err = j.listMembers(ctx)
	case opReadIntents:
		r.world, r.err = j.readIntents(ctx, w)

	case opCheckClaims:
		r.held = j.holdsClaims()
	case opAcquireClaims:
		r.err = j.acquireClaims(ctx)
	case opTakeTurn:
		if r.held = j.holdsTurn(); !r.held {
			r.err = j.acquireTurn(ctx, j.turnKey())
		}
	case opReleaseTurn, opReleaseTurnAtEnd:
		r.err = j.releaseTurn(ctx)

	case opPreflight:
		r.err = preflight(ctx, j.cfg, w.members)
	case opRecordIntent:
		if r.err = j.writeIntent(ctx, j.claims[0], a.intent); r.err == nil {
			j.log.InfoContext(ctx, "recorded the intent to join")
		}
	case opAddLearner:
		r.err = j.addLearner(ctx, a.intent.PeerURLs)
	case opRecordMemberID:
		r.err = j.writeIntent(ctx, j.claims[0], a.intent)

	case opClaimOtherName:
		j.otherName, r.err = j.holder.TryAcquire(ctx, j.nameKey(a.intent.Name), nil)
	case opReleaseOtherName:
		r.err = j.otherName.Release(ctx)
	case opListMembersAgain:
		j.reportRemoval(ctx, a)
		j.removeBy = time.Now().Add(requestTimeout)
		r.world.cluster, r.world.members, r.err = j.listMembers(ctx)
	case opMarkDropped:
		r.err = j.write(ctx, a, clientv3.OpPut(j.droppedKey(id), `{"v":1}`))
	case opRemoveMember:
		r.err = j.removeMember(ctx, id)
	case opDeleteIntent:
		r.err = j.write(ctx, a, clientv3.OpDelete(j.intentKey(a.intent.Name)))

	case opStopEtcd:
		j.etcd.Stop()
	case opFindAbsentVoters:
		if r.absent = j.findAbsent(ctx); r.absent != "" {
			j.log.WarnContext(ctx, "etcd may be slow to start"+r.absent)
		}
	case opStartEtcd:
		r.err = j.startEtcd(ctx, a, w.members)
	case opCheckBoot, opCheckRunning, opCheckVoterRuns:
		r.exited = j.etcd.Exited()

	case opAskOwnPeerURL:
		_, r.err = askPeerVersions(ctx, j.cfg.PeerTLS, j.cfg.PeerURLs)
	case opFindLeader:
		r.leaderURL, r.err = j.leaderURL(ctx, w.members)
	case opCheckClaimInEtcd:
		r.err = j.write(ctx, a)
	case opPromote:
		requestCtx, cancel := requestContext(ctx)
		defer cancel()
		r.err = j.sendPromotion(requestCtx, id, a.leaderURL)
		r.timedOut = requestCtx.Err() != nil
	case opReadRole:
		r.role, r.err = readRole(dir, id)
	case opReadCurrentRole:
		r.role, r.err = j.currentRole(ctx, j.cfg, a.member)
	case opDeleteIntentAndMark:
		r.err = j.write(ctx, a, clientv3.OpDelete(j.intentKey(j.cfg.Name)), clientv3.OpDelete(j.droppedKey(id)))
	case opReadThroughMember:
		_, r.err = j.probe(ctx, id, j.cfg.ClientURLs)

	case opNoteLearner:
		r.err = writeNote(dir, id, learner)
	case opNotePromoting:
		if r.err = writeNote(dir, id, promoting); r.err == nil && a.member.Learner {
			j.log.InfoContext(ctx, "promoting")
		}
	case opNoteVoter:
		if r.err = writeNote(dir, id, voter); r.err == nil {
			j.log.InfoContext(ctx, "joined", "member", id)
		}
	case opSetDataAside:
		var aside string
		if aside, r.err = setAside(dir, id); r.err == nil {
			j.log.InfoContext(ctx, "the learner was removed before its promotion; joining again as a new member", "old_data", aside)
		}
	case opDeleteMark:
		r.err = j.write(ctx, a, clientv3.OpDelete(j.droppedKey(id)))
	}
	return r
}

// write commits ops under the claim on the joiner's own name. If a.underOtherName is set, it uses
// the claim on the other joiner's name instead.
func (j *joiner) write(ctx context.Context, a action, ops ...clientv3.Op) error {
	if a.underOtherName {
		return commit(ctx, j.otherName, ops...)
	}
	return commit(ctx, j.claims[0], ops...)
}

func (j *joiner) addLearner(ctx context.Context, peerURLs []string) error {
	requestCtx, cancel := requestContext(ctx)
	defer cancel()
	resp, err := j.client.MemberAddAsLearner(requestCtx, peerURLs)
	if err == nil {
		j.log.InfoContext(ctx, "added as a learner", "member", ID(resp.Member.ID))
	}
	return err
}

func (j *joiner) reportRemoval(ctx context.Context, a action) {
	if j.state.undoing {
		j.log.InfoContext(ctx, "undoing the add", "member", a.member.ID)
		return
	}
	j.log.InfoContext(ctx, "removing an abandoned learner", "joiner", a.intent.Name, "member", a.member.ID)
	j.recordRefusal(ctx, a.intent.Name, "abandoned", a.member)
}

// removeMember shares one time limit with the read that showed the member to be a learner, so
// that a joiner which was paused after that read does not send the removal.
func (j *joiner) removeMember(ctx context.Context, id ID) error {
	ctx, cancel := context.WithDeadline(clientv3.WithRequireLeader(ctx), j.removeBy)
	defer cancel()
	_, err := j.client.MemberRemove(ctx, uint64(id))
	return err
}

func (j *joiner) startEtcd(ctx context.Context, a action, members []Member) error {
	for _, m := range members {
		if m.Name == "" && m.ID != a.member.ID {
			j.recordRefusal(ctx, strings.Join(m.PeerURLs, ","), "unstarted", m)
		}
	}
	j.log.InfoContext(ctx, "starting etcd", "initial_cluster", a.initialCluster)
	return j.etcd.Start(ctx, a.initialCluster)
}

// sendPromotion sends one request: to url, or if that is empty to any endpoint.
func (j *joiner) sendPromotion(ctx context.Context, id ID, url string) error {
	if url == "" {
		_, err := j.client.MemberPromote(ctx, uint64(id))
		return err
	}
	return j.withDirectConn(ctx, url, func(conn *grpc.ClientConn) error {
		_, err := pb.NewClusterClient(conn).MemberPromote(ctx, &pb.MemberPromoteRequest{ID: uint64(id)})
		return err
	})
}
