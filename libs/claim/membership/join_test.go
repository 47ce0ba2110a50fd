package membership_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/etcdflags"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
	"github.com/tenure/tenure/libs/claim/membership"
)

// These tests stop short of a first boot. The e2e module has whole joins.

// idle is an etcd that is told to start, and never does.
type idle struct {
	starts chan string
	err    error
}

func newIdle() *idle { return &idle{starts: make(chan string, 100)} }

func (e *idle) Start(_ context.Context, initialCluster string) error {
	e.starts <- initialCluster
	return e.err
}
func (*idle) Exited() error { return nil }
func (*idle) Stop()         {}

// A logLines is a log that a test can wait on.
type logLines chan string

func (j logLines) Write(line []byte) (int, error) {
	j <- string(line)
	return len(line), nil
}

func (j logLines) await(t *testing.T, text string) {
	t.Helper()
	for !strings.Contains(Next(t, j), text) { //nolint:revive // Next does the work.
	}
}

// config returns a joiner's settings and its log. The URLs are ports that this process holds, with
// no etcd behind them.
func config(t *testing.T, name string, cluster etcdflags.Config) (membership.Config, logLines) {
	t.Helper()
	url := func() []string {
		proxy, err := claimtest.NewProxy("")
		OK(t, err)
		t.Cleanup(proxy.Close)
		return []string{"http://" + proxy.Addr()}
	}
	log := make(logLines, 1000)
	cluster.DialTimeout, cluster.Prefix = time.Minute, "/test"
	return membership.Config{
		Cluster: cluster, Name: name, DataDir: t.TempDir(), PeerURLs: url(), ClientURLs: url(), Logger: slog.New(slog.NewTextHandler(log, nil)),
	}, log
}

func through(link *claimtest.Link, etcd *claimtest.Cluster) etcdflags.Config {
	cfg := etcd.ClientConfig()
	cfg.Endpoints = []string{link.Endpoint()}
	return cfg
}

func members(t *testing.T, etcd *claimtest.Cluster) []membership.Member {
	t.Helper()
	list, err := etcd.Client().MemberList(Context(t))
	OK(t, err)
	return membership.Members(list)
}

func wantText(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want %q", err, text)
	}
}

func TestInterruptedJoinUndoesItsAddEvenAfterALostReply(t *testing.T) {
	t.Parallel()
	etcd := claimtest.Start(t, claimtest.Config{})
	link, _ := etcd.Link(t)
	lost := link.LoseReply(func(r claimtest.Request) bool { return strings.HasSuffix(r.Method, "/MemberAdd") })
	cfg, _ := config(t, "a", through(link, etcd))
	ctx, interrupt := context.WithCancel(Context(t))
	e := newIdle()
	result := Go(t, func() error { return membership.Join(ctx, cfg, e) })
	Next(t, e.starts)
	OK(t, lost.Wait(ctx))

	interrupt()
	Is(t, Next(t, result), context.Canceled)
	if left := members(t, etcd); len(left) != 1 || Value(t, etcd.Client(), "/test/membership/intents/a") != "" {
		t.Fatalf("it left its intent, or the members %v", left)
	}
}

func TestEtcdThatCannotStartFailsTheJoin(t *testing.T) {
	t.Parallel()
	etcd := claimtest.Start(t, claimtest.Config{})
	cfg, _ := config(t, "a", etcd.ClientConfig())
	e := newIdle()
	e.err = errors.New("address already in use")
	wantText(t, membership.Join(Context(t), cfg, e), "etcd did not start: address already in use")
	if left := members(t, etcd); len(left) != 1 {
		t.Fatalf("it left %v", left)
	}
}

func TestLiveJoinerKeepsItsNameURLAndLearner(t *testing.T) {
	t.Parallel()
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{})
	first, _ := config(t, "a", etcd.ClientConfig())
	e := newIdle()
	Go(t, func() error { return membership.Join(ctx, first, e) })
	Next(t, e.starts)
	before := members(t, etcd)

	next, log := config(t, "next", etcd.ClientConfig())
	Go(t, func() error { return membership.Join(ctx, next, newIdle()) })
	log.await(t, "waiting for a to finish joining")

	namesake, _ := config(t, "a", etcd.ClientConfig())
	squatter, _ := config(t, "b", etcd.ClientConfig())
	squatter.PeerURLs = first.PeerURLs
	for _, cfg := range []membership.Config{namesake, squatter} {
		var held *claim.HeldError
		if err := membership.Join(ctx, cfg, newIdle()); !errors.As(err, &held) || held.Entry.Holder != "a" {
			t.Errorf("got error %v, want one that names a", err)
		}
	}
	if after := members(t, etcd); len(after) != 2 || after[0].ID != before[0].ID {
		t.Fatalf("the members went from %v to %v", before, after)
	}
}

func TestLearnerAddedByHandIsWaitedForUntilItLeaves(t *testing.T) {
	t.Parallel()
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{})
	other, _ := config(t, "other", etcd.ClientConfig())
	added, err := etcd.Client().MemberAddAsLearner(ctx, other.PeerURLs)
	OK(t, err)
	id := membership.ID(added.Member.ID).String()
	wantText(t, membership.Join(ctx, other, newIdle()), "belongs to unstarted member "+id)

	cfg, log := config(t, "a", etcd.ClientConfig())
	e := newIdle()
	Go(t, func() error { return membership.Join(ctx, cfg, e) })
	log.await(t, "waiting for unstarted member "+id)
	_, err = membership.Leave(ctx, cfg.Cluster, id, Logger(t))
	OK(t, err)
	Next(t, e.starts)
}

func TestSettingsAreRenderedAgainWhenTheListChanges(t *testing.T) {
	t.Parallel()
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{Members: 3})
	cfg, _ := config(t, "a", etcd.ClientConfig(0))
	e := newIdle()
	Go(t, func() error { return membership.Join(ctx, cfg, e) })
	if got := Next(t, e.starts); !strings.Contains(got, "etcd-2=") {
		t.Fatalf("first rendered %q", got)
	}
	_, err := membership.Leave(ctx, cfg.Cluster, "etcd-2", Logger(t))
	OK(t, err)
	if got := Next(t, e.starts); strings.Contains(got, "etcd-2=") {
		t.Fatalf("then rendered %q", got)
	}
}

func TestWaitingJoinerLetsTheDeadMemberItReplacesLeave(t *testing.T) {
	t.Parallel()
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{Members: 3})
	etcd.Stop(2)
	cfg, log := config(t, "replacement", etcd.ClientConfig(0))
	cfg.Cluster.DialTimeout = 3 * time.Second
	e := newIdle()
	Go(t, func() error { return membership.Join(ctx, cfg, e) })
	log.await(t, "if one is down for good")
	_, err := membership.Leave(ctx, cfg.Cluster, "etcd-2", Logger(t))
	OK(t, err)
	Next(t, e.starts)
}

func TestDataIsStartedBeforeAnyRequestAndExplainedIfForeign(t *testing.T) {
	t.Parallel()
	ctx, dir := Context(t), t.TempDir()
	foreign, err := claimtest.NewCluster(ctx, dir, claimtest.Config{})
	OK(t, err)
	founder := members(t, foreign)[0]
	cfg, _ := config(t, "a", foreign.ClientConfig())
	cfg.Name, cfg.DataDir = "etcd-0", filepath.Join(dir, "etcd-0")
	self, err := membership.Verify(ctx, cfg)
	foreign.Close()
	if err != nil || self.ID != founder.ID {
		t.Fatalf("the data is of %v, %v; want %v", self, err, founder)
	}

	e := newIdle()
	OK(t, membership.Join(ctx, cfg, e)) // Nothing answers at its endpoint now.
	Next(t, e.starts)

	certs, unfit := claimtest.NewCerts(t), cfg
	unfit.ClientURLs, unfit.ClientTLS = []string{"https://elsewhere.example:2379"}, transport.TLSInfo{CertFile: certs.Cert, KeyFile: certs.Key}
	OK(t, membership.Join(ctx, unfit, e)) // It can still vote.
	Next(t, e.starts)
	note := filepath.Join(cfg.DataDir, "tenure.json")
	OK(t, os.WriteFile(note, []byte(`{"v":1,"member":"`+founder.ID.String()+`","stage":"learner"}`), 0o600))
	wantText(t, membership.Join(ctx, unfit, e), "not elsewhere.example") // A learner cannot.
	OK(t, os.Remove(note))

	cfg.Cluster.Endpoints = claimtest.Start(t, claimtest.Config{}).Endpoints()
	_, err = membership.Verify(ctx, cfg)
	Is(t, err, membership.ErrRefused)
	wantText(t, err, "belongs to cluster")
}

func TestPlanChangesNothing(t *testing.T) {
	t.Parallel()
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{Private: true})
	cfg, _ := config(t, "a", etcd.ClientConfig())
	before := Put(t, etcd.Client(), "/mark", "")
	got, err := membership.Plan(ctx, cfg)
	OK(t, err)
	files, _ := os.ReadDir(cfg.DataDir)
	if want := "a=" + cfg.PeerURLs[0] + ",etcd-0=" + members(t, etcd)[0].PeerURLs[0]; got != want {
		t.Errorf("planned %q, want %q", got, want)
	}
	if len(files) > 0 || len(members(t, etcd)) != 1 || Put(t, etcd.Client(), "/mark", "") != before+1 {
		t.Error("the plan changed something")
	}

	cfg.Version = "3.2.0"
	wantText(t, membership.Join(ctx, cfg, newIdle()), "etcd 3.2.0 cannot join a cluster of version 3.")
}

func TestPlanLeavesOutALearnerOnlyIfItIsAbandoned(t *testing.T) {
	t.Parallel()
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{})
	dead, _ := config(t, "dead", etcd.ClientConfig())
	Put(t, etcd.Client(), "/test/membership/intents/dead", `{"v":1,"name":"dead","peer_urls":["`+dead.PeerURLs[0]+`"],"member":"0"}`)
	_, err := etcd.Client().MemberAddAsLearner(ctx, dead.PeerURLs)
	OK(t, err)
	cfg, _ := config(t, "a", etcd.ClientConfig())
	if got, err := membership.Plan(ctx, cfg); err != nil || strings.Contains(got, dead.PeerURLs[0]) {
		t.Errorf("planned %q, %v", got, err)
	}
	Put(t, etcd.Client(), "/test/membership/names/dead", "back again")
	if got, err := membership.Plan(ctx, cfg); err != nil || !strings.Contains(got, dead.PeerURLs[0]) {
		t.Errorf("with a live joiner it planned %q, %v", got, err)
	}
}

func TestBadConfigIsRefused(t *testing.T) {
	t.Parallel()
	certs := claimtest.NewCerts(t)
	for want, change := range map[string]func(*membership.Config){
		`must not contain ","`:   func(c *membership.Config) { c.Name = "a,b=http://elsewhere:1" },
		"with no path":           func(c *membership.Config) { c.PeerURLs = []string{"host:2380"} },
		"it names no host":       func(c *membership.Config) { c.ClientURLs = []string{"http://0.0.0.0:2379"} },
		"has an address twice":   func(c *membership.Config) { c.PeerURLs = []string{"http://a:1", "http://A:1"} },
		"needs --peer-cert-file": func(c *membership.Config) { c.PeerURLs = []string{"https://localhost:2380"} },
		"not elsewhere.example": func(c *membership.Config) {
			c.PeerURLs, c.PeerTLS = []string{"https://elsewhere.example:2380"}, transport.TLSInfo{CertFile: certs.Cert, KeyFile: certs.Key}
		},
	} {
		cfg, _ := config(t, "a", etcdflags.Config{})
		change(&cfg)
		wantText(t, cfg.Validate(), want)
	}
}

func TestLeaveKeepsAQuorumAndMovesLeadershipFirst(t *testing.T) {
	t.Parallel()
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{Members: 3})
	cfg, log := config(t, "-", etcd.ClientConfig())
	cfg.Cluster.DialTimeout = 3 * time.Second
	leader, err := etcd.Leader(ctx)
	OK(t, err)
	leave := func(member int) error {
		_, err := membership.Leave(ctx, cfg.Cluster, "etcd-"+string(rune('0'+member%3)), cfg.Logger)
		return err
	}

	etcd.Stop((leader + 1) % 3)
	wantText(t, leave(leader), "1 of 2 voters would be healthy")
	OK(t, leave(leader+1))
	OK(t, leave(leader))
	log.await(t, "moving leadership")
	etcd.Stop(leader)
	wantText(t, leave(leader+2), "is the last voting member")
	wantText(t, leave(leader), "no member has the name")
}
