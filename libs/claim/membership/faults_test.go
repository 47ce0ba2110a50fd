package membership_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/etcdflags"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
	"github.com/tenure/tenure/libs/claim/membership"
)

// count counts the calls of a method that clients with these settings make.
func count(cfg *etcdflags.Config, method string) *atomic.Int64 {
	calls := new(atomic.Int64)
	cfg.DialOptions = append(cfg.DialOptions, grpc.WithChainUnaryInterceptor(
		func(ctx context.Context, name string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			if strings.HasSuffix(name, "/"+method) {
				calls.Add(1)
			}
			return invoke(ctx, name, req, reply, conn, opts...)
		}))
	return calls
}

func TestJoinThatADeadMemberBlocksNamesIt(t *testing.T) {
	t.Parallel()
	// With two members, the dead one also costs the quorum.
	for _, size := range []int{2, 3} {
		t.Run(fmt.Sprint(size, " members"), func(t *testing.T) {
			t.Parallel()
			etcd := claimtest.Start(t, claimtest.Config{Members: size})
			if size == 2 && etcd.ClientConfig().User != "" {
				t.Skip("nobody can log in to list the members: see TestJoinWithAPasswordWaitsForAQuorum")
			}
			dead := members(t, etcd)[1]
			etcd.Stop(1)
			cfg, log := config(t, "a", etcd.ClientConfig(0))
			ctx, giveUp := context.WithCancel(Context(t))
			result := Go(t, func() error { return membership.Join(ctx, cfg, newIdle()) })
			log.await(t, dead.String()+" does not answer")
			giveUp()
			err := Next(t, result)
			if wantText(t, err, dead.String()); strings.Contains(err.Error(), "member etcd-0") {
				t.Errorf("it blames a live member: %v", err)
			}
		})
	}
}

func TestJoinWithAPasswordWaitsForAQuorum(t *testing.T) {
	t.Parallel()
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{Members: 2, TokenTTL: 2 * time.Second})
	cfg, log := config(t, "a", etcd.ClientConfig(0))
	cfg.Cluster.DialTimeout = 3 * time.Second
	thaw, e := etcd.Freeze(1), newIdle()
	Go(t, func() error { return membership.Join(ctx, cfg, e) })
	log.await(t, "waiting for etcd to have a quorum")
	thaw()
	Next(t, e.starts)
}

func TestWaitingLeaveDoesNotLogInAgain(t *testing.T) {
	t.Parallel()
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{Members: 3, TokenTTL: time.Hour})
	cfg, log := config(t, "-", etcd.ClientConfig())
	logins, lists := count(&cfg.Cluster, "Authenticate"), count(&cfg.Cluster, "MemberList")
	Put(t, etcd.Client(), "/test/membership/turn", "somebody else's")
	result := Go(t, func() error { _, err := membership.Leave(ctx, cfg.Cluster, "etcd-2", cfg.Logger); return err })
	log.await(t, "whose turn it is")
	before, first := logins.Load(), lists.Load()
	Eventually(t, "it has looked many times", func() bool { return lists.Load() > first+60 })
	// A lease's stream may be opened late, or again after a slow answer.
	if more := logins.Load() - before; more > 3 {
		t.Errorf("it logged in %d more times", more)
	}
	Delete(t, etcd.Client(), "/test/membership/turn")
	OK(t, Next(t, result))
}

func TestLeaveDoesNotWaitForASilentMemberThatItDoesNotNeed(t *testing.T) {
	t.Parallel()
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{Members: 5})
	leader, err := etcd.Leader(ctx)
	OK(t, err)
	cfg, _ := config(t, "-", etcd.ClientConfig())
	// If Leave waited for the silent member at all, the test would time out.
	cfg.Cluster.DialTimeout = time.Hour
	cfg.Cluster.DialOptions = []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{MinConnectTimeout: time.Hour})}
	defer etcd.Silence((leader + 1) % 5)()
	_, err = membership.Leave(ctx, cfg.Cluster, fmt.Sprint("etcd-", (leader+2)%5), Logger(t))
	OK(t, err)
}

func TestReadThatGetsNoAnswerIsSentAgainButAChangeIsNot(t *testing.T) {
	t.Parallel()
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{})
	link, _ := etcd.Link(t)
	hold := func(method string) *claimtest.Trap {
		return link.Hold(func(r claimtest.Request) bool { return strings.HasSuffix(r.Method, "/"+method) })
	}
	hold("MemberList")
	add := hold("MemberAdd")
	cfg, _ := config(t, "a", through(link, etcd))
	var (
		mu       sync.Mutex
		underWay = map[string]int{}
		overlaps = map[string]bool{}
	)
	cfg.Cluster.DialOptions = []grpc.DialOption{grpc.WithChainUnaryInterceptor(
		func(ctx context.Context, name string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			track := func(change int) {
				mu.Lock()
				defer mu.Unlock()
				if underWay[name] += change; underWay[name] > 1 {
					overlaps[path.Base(name)] = true
				}
			}
			track(1)
			defer track(-1)
			return invoke(ctx, name, req, reply, conn, opts...)
		})}
	e := newIdle()
	Go(t, func() error { return membership.Join(ctx, cfg, e) })
	OK(t, add.Wait(ctx))
	Next(t, e.starts)
	mu.Lock()
	defer mu.Unlock()
	if !overlaps["MemberList"] || overlaps["MemberAdd"] {
		t.Errorf("these overlapped: %v", overlaps)
	}
}

func TestVoterWhoseJoinIsUnconfirmedCountsForNoQuorum(t *testing.T) {
	t.Parallel()
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{Members: 2})
	cfg, log := config(t, "-", etcd.ClientConfig())
	Put(t, etcd.Client(), "/test/membership/intents/etcd-1", fmt.Sprintf(`{"v":1,"name":"etcd-1","member":"%v"}`, members(t, etcd)[1].ID))
	leave := func() error { _, err := membership.Leave(ctx, cfg.Cluster, "etcd-0", cfg.Logger); return err }
	err := leave()
	Is(t, err, membership.ErrRefused)
	wantText(t, err, "no join has confirmed its promotion")

	// A joiner that is alive is about to confirm it.
	Put(t, etcd.Client(), "/test/membership/names/etcd-1", "alive")
	result := Go(t, leave)
	log.await(t, "waiting for etcd-1 to finish joining")
	Delete(t, etcd.Client(), "/test/membership/intents/etcd-1")
	OK(t, Next(t, result))
}

func TestMembershipHasNoDefaultEndpointButTheDefaultPrefix(t *testing.T) {
	t.Parallel()
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{})
	// Should it try the default after all, the connection is never made.
	nowhere := grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return nil, errors.New("not dialled") })
	_, err := membership.Leave(ctx, etcdflags.Config{DialOptions: []grpc.DialOption{nowhere}}, "a", nil)
	wantText(t, err, "--endpoints must not be empty")

	cfg, _ := config(t, "a", etcd.ClientConfig())
	cfg.Cluster.Prefix = ""
	e := newIdle()
	Go(t, func() error { return membership.Join(ctx, cfg, e) })
	if Next(t, e.starts); Value(t, etcd.Client(), "/tenure/membership/intents/a") == "" {
		t.Error("joiners that use the flag's default would not see its intent")
	}
}

func TestBadInputGetsAShortErrorThatNamesIt(t *testing.T) {
	t.Parallel()
	ctx, etcd, huge := Context(t), claimtest.Start(t, claimtest.Config{}), strings.Repeat("x", 10<<20)
	good, _ := config(t, "a", etcd.ClientConfig())
	check := func(want string, err error) {
		t.Helper()
		if err == nil || len(err.Error()) > 500 || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %.500v", want, err)
		}
	}
	for want, change := range map[string]func(*membership.Config){
		"--prefix":                      func(c *membership.Config) { c.Cluster.Prefix = "/" + huge },
		"--endpoints":                   func(c *membership.Config) { c.Cluster.Endpoints = []string{huge} },
		"member name":                   func(c *membership.Config) { c.Name = huge + "," },
		"--initial-advertise-peer-urls": func(c *membership.Config) { c.PeerURLs = []string{huge} },
		"--advertise-client-urls":       func(c *membership.Config) { c.ClientURLs = []string{"http://" + huge + ":1"} },
	} {
		cfg := good
		change(&cfg)
		check(want, membership.Join(ctx, cfg, newIdle()))
	}
	_, err := membership.Leave(ctx, good.Cluster, huge, good.Logger)
	check("no member has the name", err)
	check("is nil", membership.Join(ctx, good, nil))
	_, err = membership.Inspect(ctx, nil, good.Cluster, nil)
	check("client is nil", err)
}
