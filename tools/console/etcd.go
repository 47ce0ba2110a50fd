package console

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/api/hostkeys"
	"github.com/tenure/tenure/libs/claim/holders"
	"github.com/tenure/tenure/libs/claim/membership"
	"github.com/tenure/tenure/tools/internal/member"
)

// An etcdSource keeps a picture of etcd: its names from a watch, and its members from a poll.
type etcdSource struct {
	cfg     Config
	health  *health
	journal holders.Journal

	mu         sync.Mutex
	members    []membership.Health // as last read
	membersErr error               // of the last attempt
}

func (e *etcdSource) follow(ctx context.Context) error {
	client, err := e.cfg.Etcd.Dial(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	var polling sync.WaitGroup
	defer polling.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	polling.Go(func() { e.pollMembers(ctx, client) })

	switch err := e.journal.Run(ctx, client, e.cfg.Prefix); {
	case errors.Is(err, rpctypes.ErrPermissionDenied):
		return fmt.Errorf(`%w; give "tenure console" a PREFIX under which this user may read every key`, err)
	case errors.Is(err, rpctypes.ErrUserEmpty):
		return fmt.Errorf("%w; etcd has authentication on, so give --user", err)
	default:
		return err
	}
}

func (e *etcdSource) pollMembers(ctx context.Context, client *clientv3.Client) {
	for connected := time.Now(); ; {
		members, err := membership.Inspect(ctx, client, *e.cfg.Etcd, e.cfg.DialPeer)
		if ctx.Err() != nil {
			return
		}
		e.mu.Lock()
		if e.membersErr = err; err == nil {
			e.members = members
		}
		e.mu.Unlock()
		if e.journal.AsOf().After(connected) {
			e.health.answered()
		}
		pause(ctx, pollInterval)
	}
}

type memberRow struct {
	Name, Role, State string
	OK                bool
}

type instanceRow struct {
	Service, Name, Address, Version string
	Primary                         bool
}

// An etcdPicture is the part of a picture that is beside the timeline.
type etcdPicture struct {
	Members []memberRow
	// MembersProblem is set if Members is out of date.
	MembersProblem string
	// Joiners have claimed a member's name, and are not ordinary members yet.
	Joiners   []string
	instances []instanceRow
}

// addTo adds the source's names and panels to a picture.
func (e *etcdSource) addTo(p *picture) {
	s := e.health.status(e.journal.AsOf(), p.at)
	e.addMembers(&p.Etcd, &s)
	p.Sources = append(p.Sources, s)

	root, primaries, all := e.cfg.Etcd.Under(""), map[string]string{}, e.journal.Names()
	p.names = slices.Grow(p.names, len(all))
	for _, n := range all {
		named := name{id: nameID{key: n.Key}, last: n.Last, forgotten: n.Forgotten, source: &s}
		named.section, named.path = classify(root, n)
		for _, w := range n.Waits {
			named.refusals = append(named.refusals, refusal{w.At, fmt.Sprintf("%s asked for it while %s held it, and had to wait.", w.Waiter, w.HeldBy)})
		}
		p.names = append(p.names, named)

		switch joiner, isJoiner := strings.CutPrefix(n.Key, root+"membership/names/"); {
		case !n.Last.Current():
		case isJoiner:
			p.Etcd.Joiners = append(p.Etcd.Joiners, unescape(joiner))
		case named.section == services && !named.silent():
			primaries[named.path] = n.Last.Holder
		case named.section == addresses:
			var data struct{ Version string }
			_ = json.Unmarshal([]byte(n.Last.Data), &data) // A version that was cut short is left out.
			slash := strings.LastIndexByte(named.path, '/')
			p.Etcd.instances = append(p.Etcd.instances, instanceRow{Service: named.path[:max(slash, 0)], Name: n.Last.Holder, Address: named.path[slash+1:], Version: data.Version})
		}
	}
	for i, in := range p.Etcd.instances {
		p.Etcd.instances[i].Primary = primaries[in.Service] == in.Name
	}
	slices.Sort(p.Etcd.Joiners)
	slices.SortFunc(p.Etcd.instances, func(a, b instanceRow) int {
		return cmp.Or(byNumber(a.Service, b.Service), byNumber(a.Name, b.Name), byNumber(a.Address, b.Address))
	})
}

// addMembers also gives s a reason, if the members show one.
func (e *etcdSource) addMembers(p *etcdPicture, s *status) {
	e.mu.Lock()
	defer e.mu.Unlock()
	voters, answering, hasLeader := 0, 0, false
	for _, m := range e.members {
		state := member.State(m)
		p.Members = append(p.Members, memberRow{cmp.Or(m.Name, m.ID.String()), member.Role(m), state, state == "ok"})
		if hasLeader = hasLeader || m.Leader; !m.Learner {
			if voters++; m.URL != "" {
				answering++
			}
		}
	}
	slices.SortFunc(p.Members, func(a, b memberRow) int { return byNumber(a.Name, b.Name) })
	switch {
	case errors.Is(e.membersErr, membership.ErrProxy):
		p.MembersProblem = "The endpoint is an etcd grpc-proxy, which hides the members."
	case e.membersErr != nil && len(e.members) == 0:
		p.MembersProblem = "They cannot be listed: " + e.membersErr.Error()
	case e.membersErr != nil:
		p.MembersProblem, s.Reason = "No member answers. This is how they last were.", cmp.Or(s.Reason, "No member answers.")
	case answering > 0 && (!hasLeader || 2*answering <= voters):
		s.Reason = fmt.Sprintf("It has no quorum: %d of its %d voting members can be reached, and nothing can change hands.", answering, voters)
	}
}

// classify returns the section in which a name is shown, and what it is called there. root is the services' prefix.
func classify(root string, n holders.Name) (sectionID, string) {
	rest, ours := strings.CutPrefix(n.Key, root)
	service, ofService := hostkeys.ServiceOf(rest)
	job, ofJob := strings.CutPrefix(rest, "run/")
	job, jobKey, _ := strings.Cut(job, "/")
	switch {
	case n.Kind == holders.Registration && ours && ofService:
		return addresses, strings.Replace(rest, "/instances/", "/", 1)
	case n.Kind == holders.Registration:
		return addresses, n.Key
	case n.Kind == holders.Shard && ours && ofJob:
		return shards, unescape(job) + "/" + strings.TrimPrefix(jobKey, "fleet/shards/")
	case n.Kind == holders.Shard:
		folder := max(strings.LastIndex(n.Key, "/shards/"), 0)
		return shards, n.Key[:folder] + strings.TrimPrefix(n.Key[folder:], "/shards")
	case ours && ofJob && jobKey == "primary":
		return jobs, unescape(job)
	case ours && strings.HasPrefix(rest, "membership/"):
		return joins, strings.TrimPrefix(rest, "membership/")
	case ours && ofService && rest == hostkeys.Primary(service):
		return services, service
	default:
		return claims, n.Key
	}
}

func unescape(segment string) string {
	if text, err := url.PathUnescape(segment); err == nil {
		return text
	}
	return segment
}
