package steer

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/balancer"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

type picker struct {
	*steerer
	roundRobin balancer.Picker
}

// mayAnswerLocally reports whether a member without a quorum can answer the method.
// Such an answer says nothing of its health, and such a request never waits for a probe.
func mayAnswerLocally(method string) bool {
	return method == "/etcdserverpb.KV/Range" || method == memberList || strings.HasPrefix(method, "/etcdserverpb.Maintenance/")
}

func (p picker) Pick(info balancer.PickInfo) (balancer.PickResult, error) {
	local := mayAnswerLocally(info.FullMethodName)
	needsFresh := !local && !CallerResends(info.Ctx)

	p.mu.Lock()
	if len(p.members) < 2 {
		p.mu.Unlock()
		return p.roundRobin.Pick(info)
	}
	defer p.mu.Unlock()
	now := time.Now()
	best, rank := p.choose(now, needsFresh)
	for _, m := range p.members {
		if rank != rankReady || m.condition != serving || (needsFresh && m.leftOut(now)) {
			p.probe(m, now)
		}
	}
	if needsFresh && p.mustWait(info.Ctx, rank) {
		p.waiting = true
		p.recheck.Reset(recheckDelay)
		return balancer.PickResult{}, balancer.ErrNoSubConnAvailable
	}
	return balancer.PickResult{SubConn: best.subConn, Done: p.track(info.Ctx, best, local)}, nil
}

// mustWait reports whether a write waits for a probe's answer, given the best rank.
func (s *steerer) mustWait(ctx context.Context, best rank) bool {
	if best != rankRefusing {
		return best != rankReady
	}
	// A member without a leader refuses at once only if the request requires a leader. Otherwise it
	// holds the write until it times out, so it is better to wait for a quiet member to answer.
	md, _ := metadata.FromOutgoingContext(ctx)
	return len(md.Get(rpctypes.MetadataRequireLeaderKey)) == 0 &&
		slices.ContainsFunc(s.members, func(m *member) bool { return m.condition == quiet })
}

// choose returns a member with the best rank, round-robin among equals.
func (s *steerer) choose(now time.Time, needsFresh bool) (*member, rank) {
	best, bestRank := 0, rankQuiet+1
	for i := range s.members {
		n := (s.next + i) % len(s.members)
		if r := s.members[n].rank(now, needsFresh); r < bestRank {
			best, bestRank = n, r
		}
	}
	s.next = best + 1
	return s.members[best], bestRank
}

// track updates m's health from one request that is sent to it. It returns the function that gRPC
// calls when the request ends. The caller holds s.mu.
func (s *steerer) track(ctx context.Context, m *member, local bool) func(balancer.DoneInfo) {
	var (
		timer *time.Timer
		done  bool
		sent  = time.Now()
	)
	timer = time.AfterFunc(m.quietAfter(), func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if done {
			return
		}
		now := time.Now()
		if m.recordUnanswered(now) {
			// Probe the others too: if this one was the leader, they cannot serve either.
			for _, other := range s.members {
				if other == m || now.Sub(other.lastServed) >= other.quietAfter() {
					s.probe(other, now)
				}
			}
		}
		switch abandon := abandonFunc(ctx); {
		case abandon == nil:
		case slices.ContainsFunc(s.members, func(other *member) bool { return m.quietWhileOtherAnswers(&other.health, now) }):
			abandon()
		default:
			timer.Reset(m.quietAfter() / 2)
		}
	})
	return func(info balancer.DoneInfo) {
		s.mu.Lock()
		done = true
		timer.Stop()
		now, recovered := time.Now(), false
		if info.BytesReceived && info.Err == nil {
			m.recordRoundTrip(now.Sub(sent))
			if !local {
				recovered = !m.fresh(now)
				m.recordServed(now)
			}
		} else if m.condition == serving && isRefusal(info.Err) {
			m.condition = refusing
		}
		s.mu.Unlock()
		if recovered {
			s.wake()
		}
	}
}

// isRefusal reports whether err says that the member cannot serve anyone, rather than
// that something is wrong with one request.
func isRefusal(err error) bool {
	return status.Code(err) == codes.Unavailable || errors.Is(err, rpctypes.ErrGRPCNotSupportedForLearner)
}

const memberList = "/etcdserverpb.Cluster/MemberList"

// probe asks m whether it can serve, unless mayProbe forbids that. The caller holds s.mu.
func (s *steerer) probe(m *member, start time.Time) {
	if !m.mayProbe(start) {
		return
	}
	m.probing = true
	var silence *time.Timer
	silence = time.AfterFunc(m.quietAfter(), func() {
		s.mu.Lock()
		if m.probing && m.condition != quiet && !m.recordUnanswered(time.Now()) {
			silence.Reset(m.quietAfter())
		}
		s.mu.Unlock()
		s.wake()
	})
	go func() {
		// No time limit: when a frozen member resumes, this answer puts it back in use.
		err := m.direct.Invoke(clientv3.WithRequireLeader(s.ctx), memberList, &pb.MemberListRequest{Linearizable: true}, &pb.MemberListResponse{})
		s.mu.Lock()
		silence.Stop()
		now := time.Now()
		m.probing, m.lastProbeEnd = false, now
		if isRefusal(err) || s.ctx.Err() != nil {
			m.condition = refusing
		} else {
			m.recordServed(now) // Even an auth error counts: etcd reaches a quorum before it checks the token.
			m.recordRoundTrip(now.Sub(start))
		}
		s.mu.Unlock()
		s.wake()
	}()
}
