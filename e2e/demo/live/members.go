package live

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/claim/membership"
)

// voters returns the names of the members that vote and have started, in order.
func (d *demo) voters(s *harness.Scope) (names []string) {
	list, err := claim.Retry(s.Ctx, d.client, func(ctx context.Context) (*clientv3.MemberListResponse, error) { return d.client.MemberList(ctx) })
	s.Must(err)
	for _, m := range list.Members {
		if !m.IsLearner && m.Name != "" {
			names = append(names, m.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (d *demo) addOrRemoveMembers(s *harness.Scope, _ form) string {
	load, began, voters := d.meter.read(), time.Now(), d.voters(s)
	if len(voters) <= 3 {
		d.say("Two etcd members are joining at the same moment, and must take turns")
		d.resizeEtcd(s, 5)
		s.Until("etcd has five voters", func() bool { return len(d.voters(s)) == 5 })
		return fmt.Sprintf("Two members joined at once, and etcd had 5 voters after %s; %s.", seconds(time.Since(began)), d.loadSince(s, load))
	}
	for _, name := range slices.Backward(voters[3:]) {
		d.say("%s is leaving", name)
		_, err := membership.Leave(s.Ctx, etcdflags.Config{Endpoints: d.etcd}, name, quiet)
		s.Must(err)
	}
	d.resizeEtcd(s, 3)
	return fmt.Sprintf("%s left, and etcd had %d voters after %s; %s.", strings.Join(voters[3:], " and "), len(d.voters(s)), seconds(time.Since(began)), d.loadSince(s, load))
}

// loseQuorum leaves the first member running, so that the console can still ask one what is wrong.
func (d *demo) loseQuorum(s *harness.Scope, _ form) string {
	const outage = 8 * time.Second
	load, before, voters := d.meter.read(), d.primary(s, "tso"), d.voters(s)
	frozen := voters[len(voters)/2:]
	var resumes []func()
	for _, name := range frozen {
		resumes = append(resumes, d.freeze(s, name))
	}
	d.say("%d of etcd’s %d members are frozen, so no term can be renewed", len(frozen), len(voters))
	began := time.Now()
	harness.Sleep(s.Ctx, outage)
	for _, resume := range resumes {
		resume()
	}
	resumed, now := time.Now(), before
	s.Until("tso has a new term", func() bool { now = d.primary(s, "tso"); return now.Token != before.Token })
	return fmt.Sprintf("%d of etcd’s %d members were frozen for %s, and %s began a new term %s after they resumed; %s.",
		len(frozen), len(voters), seconds(resumed.Sub(began)), now.Name, seconds(time.Since(resumed)), d.loadSince(s, load))
}
