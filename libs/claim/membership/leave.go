package membership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// Leave removes the member with the given name or hexadecimal id, trying until ctx ends. It refuses
// to remove the last voter, or a voter without which too few healthy voters would be left for a
// quorum. If the member is the leader, Leave first moves leadership to another. It needs to reach
// the members at their advertised client URLs. log may be nil.
func Leave(ctx context.Context, cluster etcdflags.Config, nameOrID string, log *slog.Logger) (removed Member, err error) {
	ctx, span := tracer.Start(ctx, "membership.leave", trace.WithAttributes(attribute.String("member", nameOrID)))
	defer func() { endSpan(span, err) }()
	log = cmp.Or(log, slog.Default())
	client, err := dial(ctx, cluster, false, log)
	if err != nil {
		return Member{}, err
	}
	defer client.Close()
	l := &leaver{clusterClient: newClusterClient(client, cluster), wanted: nameOrID, log: log}
	if l.holder, err = claim.NewHolder(client, claim.Config{Name: "a removal", Logger: l.log}); err != nil {
		return Member{}, err
	}
	defer l.holder.Close() // If that fails, the turn expires.
	err = repeat(ctx, store.New(client), l.log, l.withAbsentVotersInError(l.releasingTurn(l.step)))
	return l.target, err
}

type leaver struct {
	clusterClient
	turnHolder
	wanted     string
	log        *slog.Logger
	target     Member // chosen once: another member with the same name may join meanwhile
	redirected bool   // the client's endpoints no longer include the target
}

func (l *leaver) step(ctx context.Context) error {
	w, err := l.observe(ctx, data{})
	if err != nil {
		return err
	}
	if l.target.ID == 0 {
		if l.target, err = pick(w.members, l.wanted); err != nil {
			return err
		}
	}
	target, listed := byID(w.members, l.target.ID)
	if !listed {
		l.log.InfoContext(ctx, "removed", "member", l.target.ID)
		return nil
	}

	if !target.Learner {
		if err := l.prepareVoterRemoval(ctx, w, target); err != nil {
			return err
		}
	} else if err := l.takeTurn(ctx, l.turnKey()); err != nil {
		return err
	}
	requestCtx, cancel := requestContext(ctx)
	defer cancel()
	_, err = l.client.MemberRemove(requestCtx, uint64(target.ID))
	return cmp.Or(err, errAgain)
}

func pick(members []Member, wanted string) (Member, error) {
	matches := slices.DeleteFunc(slices.Clone(members), func(m Member) bool {
		return wanted == "" || (m.Name != wanted && m.ID.String() != wanted)
	})
	switch len(matches) {
	case 0:
		return Member{}, refuse("no member has the name or id %.100q", wanted)
	case 1:
		return matches[0], nil
	default:
		return Member{}, refuse("%q could mean %v or %v: give an id", wanted, matches[0], matches[1])
	}
}

// prepareVoterRemoval returns nil once the voter can be removed without harm.
func (l *leaver) prepareVoterRemoval(ctx context.Context, w world, target Member) error {
	others := slices.DeleteFunc(slices.Clone(w.members), func(m Member) bool { return m.Learner || m.ID == target.ID })
	if len(others) == 0 {
		return refuse("%v is the last voting member", target)
	}
	healthy, endpoints, problems := l.findQuorum(ctx, w, others)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if len(healthy) <= len(others)/2 {
		for _, in := range w.intents {
			if in.live && slices.ContainsFunc(others, in.unconfirmed) {
				return waiting("waiting for " + in.Name + " to finish joining")
			}
		}
		return refuse("without %v, %d of %d voters would be healthy, which is not a quorum; %s", target, len(healthy), len(others), strings.Join(problems, "; "))
	}
	if !l.redirected {
		// Use only the other members from now on: one that is asked to remove itself stops before
		// it answers.
		l.client.SetEndpoints(endpoints...)
		l.redirected = true
	}
	if err := l.takeTurn(ctx, l.turnKey()); err != nil {
		return err
	}
	return l.moveLeadership(ctx, target, healthy[0])
}

var errUnconfirmedVoter = errors.New("no join has confirmed its promotion, so it may not vote: " +
	`run its join again, or if you know that it votes, use "etcdctl member remove"`)

// findQuorum probes the voters until a majority has answered, so it waits for a voter that hangs
// only if there is no majority without it.
func (l *leaver) findQuorum(ctx context.Context, w world, voters []Member) (healthy []Member, urls, problems []string) {
	var (
		probes sync.WaitGroup
		mu     sync.Mutex
	)
	ctx, enough := context.WithCancel(ctx)
	defer enough()
	for _, m := range voters {
		probes.Go(func() {
			url, err := "", errUnconfirmedVoter
			if !slices.ContainsFunc(w.intents, func(in intent) bool { return in.unconfirmed(m) }) {
				url, err = l.probe(ctx, m.ID, m.ClientURLs)
			}
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				problems = append(problems, fmt.Sprintf("%v does not count as healthy: %v", m, err))
			} else if healthy, urls = append(healthy, m), append(urls, url); len(healthy) > len(voters)/2 {
				enough()
			}
		})
	}
	probes.Wait()
	return healthy, urls, problems
}

func (l *leaver) moveLeadership(ctx context.Context, from, to Member) error {
	if id, err := l.leaderID(ctx); err != nil || id != from.ID {
		return err
	}
	l.log.InfoContext(ctx, "moving leadership", "to", to.Name)
	// Only the leader takes this request.
	url, err := l.leaderURL(ctx, []Member{from})
	if err != nil {
		return err
	}
	ctx, cancel := requestContext(ctx)
	defer cancel()
	return cmp.Or(l.withDirectConn(ctx, url, func(conn *grpc.ClientConn) error {
		_, err := pb.NewMaintenanceClient(conn).MoveLeader(ctx, &pb.MoveLeaderRequest{TargetID: uint64(to.ID)})
		return err
	}), errAgain)
}
