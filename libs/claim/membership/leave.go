package membership

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// Leave removes the member with the given name or hexadecimal id, trying until
// ctx ends. It refuses to remove the last voter, or one without which the healthy
// voters would be no quorum, and first moves leadership away from it. It needs to
// reach the members at their advertised client URLs. log may be nil.
func Leave(ctx context.Context, cluster etcdflags.Config, nameOrID string, log *slog.Logger) (removed Member, err error) {
	ctx, span := tracer.Start(ctx, "membership.leave", trace.WithAttributes(attribute.String("member", nameOrID)))
	defer func() { endSpan(span, err) }()
	client, err := cluster.Dial(ctx)
	if err != nil {
		return Member{}, err
	}
	defer client.Close()
	l := &leaver{ledger: newLedger(client, cluster), cluster: cluster, wanted: nameOrID, log: cmp.Or(log, slog.Default())}
	if l.holder, err = claim.NewHolder(client, claim.Config{Name: "a removal", Logger: l.log}); err != nil {
		return Member{}, err
	}
	defer l.holder.Close() // If that fails, the turn expires.
	err = persist(ctx, store.New(client), l.log, l.fairly(l.step))
	return l.target, err
}

type leaver struct {
	ledger
	turns
	cluster etcdflags.Config
	wanted  string
	log     *slog.Logger
	target  Member // fixed at the first look: a namesake may join meanwhile
}

func (l *leaver) step(ctx context.Context) error {
	requestCtx, cancel := request(ctx)
	defer cancel()
	_, members, err := l.listMembers(requestCtx)
	if err != nil {
		return err
	}
	if l.target.ID == 0 {
		if l.target, err = pick(members, l.wanted); err != nil {
			return err
		}
	}
	target, listed := byID(members, l.target.ID)
	if !listed {
		l.log.InfoContext(ctx, "removed", "member", l.target.ID)
		return nil
	}

	if !target.Learner {
		if err := l.prepare(ctx, members, target); err != nil {
			return err
		}
	} else if err := l.takeTurn(ctx, l.turnKey()); err != nil {
		return err
	}
	requestCtx, cancel = request(ctx)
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
		return Member{}, refuse("no member has the name or id %q", wanted)
	case 1:
		return matches[0], nil
	default:
		return Member{}, refuse("%q could mean %v or %v: give an id", wanted, matches[0], matches[1])
	}
}

// prepare returns nil once the voter can be removed without harm.
func (l *leaver) prepare(ctx context.Context, members []Member, target Member) error {
	others := slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return m.Learner || m.ID == target.ID })
	if len(others) == 0 {
		return refuse("%v is the last voting member", target)
	}
	problems := make([]error, len(others))
	var probes sync.WaitGroup
	for i, m := range others {
		probes.Go(func() { problems[i] = probe(ctx, l.cluster, m.ID, m.ClientURLs) })
	}
	probes.Wait()
	var (
		healthy   []Member
		endpoints []string
		problem   error
	)
	for i, m := range others {
		if problems[i] == nil {
			healthy, endpoints = append(healthy, m), append(endpoints, m.ClientURLs...)
		} else {
			problem = fmt.Errorf("%v is not: %w", m, problems[i])
		}
	}
	if len(healthy) <= len(others)/2 {
		return refuse("without %v, %d of %d voters would be healthy, which is no quorum; %v", target, len(healthy), len(others), problem)
	}
	// A member that removes itself stops before it answers.
	l.client.SetEndpoints(endpoints...)
	if err := l.takeTurn(ctx, l.turnKey()); err != nil {
		return err
	}
	return l.moveLeadership(ctx, target, healthy[0])
}

func (l *leaver) moveLeadership(ctx context.Context, from, to Member) error {
	ctx, cancel := request(ctx)
	defer cancel()
	if id, err := leaderID(ctx, l.client); err != nil || id != from.ID {
		return err
	}
	l.log.InfoContext(ctx, "moving leadership", "to", to.Name)
	// Only the leader takes this request.
	leader, err := dialLeader(ctx, l.client, l.cluster, []Member{from})
	if err != nil {
		return err
	}
	defer leader.Close()
	_, err = leader.MoveLeader(ctx, uint64(to.ID))
	return cmp.Or(err, errAgain)
}
