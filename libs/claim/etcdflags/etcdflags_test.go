package etcdflags_test

import (
	"context"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/etcdflags"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

func parse(t *testing.T, args ...string) (etcdflags.Config, error) {
	t.Helper()
	var cfg etcdflags.Config
	fs := pflag.NewFlagSet("test", pflag.ContinueOnError)
	cfg.AddFlags(fs)
	OK(t, fs.Parse(args))
	err := etcdflags.ApplyEnv(fs)
	return cfg, err
}

func dial(t *testing.T, args ...string) error {
	t.Helper()
	cfg, err := parse(t, args...)
	OK(t, err)
	client, err := cfg.Dial(Context(t))
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = client.Get(Context(t), "key")
	return err
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %v, want one line with %q", err, want)
	}
}

func TestFlagWinsOverVariable(t *testing.T) {
	t.Setenv("ETCDCTL_ENDPOINTS", "a:1,b:2")
	t.Setenv("ETCDCTL_DIAL_TIMEOUT", "7s")
	t.Setenv("ETCDCTL_PASSWORD", "another user's")
	cfg, err := parse(t, "--dial-timeout=3s", "--user=root:secret")
	OK(t, err)
	if !slices.Equal(cfg.Endpoints, []string{"a:1", "b:2"}) || cfg.DialTimeout != 3*time.Second || cfg.Password != "" {
		t.Errorf("got %+v", cfg)
	}
	t.Setenv("ETCDCTL_DIAL_TIMEOUT", "soon")
	_, err = parse(t)
	wantError(t, err, "ETCDCTL_DIAL_TIMEOUT")
}

func TestBadSettingsNameTheFlag(t *testing.T) {
	for args, want := range map[string]string{
		"--endpoints=host":                          `--endpoints: "host"`,
		"--endpoints=ftp://host:1":                  "--endpoints",
		"--endpoints=":                              "--endpoints",
		"--endpoints=http://host:1 --cacert=ca.pem": "plain http",
		"--cert=c.pem":                              "--cert and --key",
		"--cacert=missing.pem":                      "missing.pem",
		"--user=root":                               "--password",
		"--dial-timeout=0":                          "--dial-timeout",
		"--prefix=":                                 "--prefix",
		"--prefix=tenure":                           "--prefix",
	} {
		cfg, err := parse(t, strings.Fields(args)...)
		OK(t, err)
		if want == "missing.pem" {
			_, err = cfg.Dial(t.Context())
		} else {
			err = cfg.Validate()
		}
		wantError(t, err, want)
	}
}

func TestDialNamesWhyItCannotConnect(t *testing.T) {
	t.Setenv("CLAIMTEST_TOKEN_TTL", "") // The certificate's user has no role.
	certs := claimtest.NewCerts(t)
	etcd := claimtest.Start(t, claimtest.Config{Certs: certs})
	endpoints := "--endpoints=" + etcd.Endpoints()[0]
	OK(t, dial(t, endpoints, "--dial-timeout=1m", "--cacert", certs.CA, "--cert", certs.Cert, "--key", certs.Key))

	wantError(t, dial(t, endpoints, "--cacert", claimtest.NewCerts(t).CA), "unknown authority")
	wantError(t, dial(t, endpoints, "--cacert", certs.CA), "connect to etcd at")
	etcd.Close()
	wantError(t, dial(t, endpoints, "--user=root:secret"), "connection refused")
}

func TestDialLogsIn(t *testing.T) {
	t.Setenv("CLAIMTEST_TOKEN_TTL", "") // This test turns authentication on itself.
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{})
	_, err := etcd.Client().UserAdd(ctx, "root", "se:cret")
	OK(t, err)
	_, err = etcd.Client().UserGrantRole(ctx, "root", "root")
	OK(t, err)
	_, err = etcd.Client().AuthEnable(ctx)
	OK(t, err)

	endpoints := "--endpoints=" + etcd.Endpoints()[0]
	OK(t, dial(t, endpoints, "--user=root:se:cret"))
	OK(t, dial(t, endpoints, "--user=root", "--password=se:cret"))
	Is(t, dial(t, endpoints, "--user=root:wrong"), rpctypes.ErrAuthFailed)
}

func TestLoginThatMeetsAnElectionIsTriedAgain(t *testing.T) {
	cfg := claimtest.Start(t, claimtest.Config{TokenTTL: time.Hour}).ClientConfig()
	var logins atomic.Int64
	failures := []error{rpctypes.ErrLeaderChanged, status.Error(codes.Unavailable, "the member went quiet")}
	cfg.DialOptions = []grpc.DialOption{grpc.WithChainUnaryInterceptor(
		func(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			if strings.HasSuffix(method, "/Authenticate") {
				if n := int(logins.Add(1)); n <= len(failures) {
					return failures[n-1]
				}
			}
			return invoke(ctx, method, req, reply, conn, opts...)
		})}
	client, err := cfg.Dial(Context(t))
	OK(t, err)
	defer client.Close()
	Put(t, client, "key", "value")
}

func TestCancelledDialIsNotAnUnreachableEtcd(t *testing.T) {
	nowhere, err := claimtest.NewProxy("")
	OK(t, err)
	defer nowhere.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = etcdflags.Config{Endpoints: []string{nowhere.Addr()}, DialTimeout: time.Minute, Prefix: "/"}.Dial(ctx)
	if !errors.Is(err, context.Canceled) || etcdflags.Unreachable(err) {
		t.Errorf("got %v", err)
	}
}

func TestEndpointsAreReadAsEtcdctlReadsThem(t *testing.T) {
	const list = " http://a:1, b:2 ,\thttp://c:3/, "
	want := []string{"http://a:1", "b:2", "http://c:3/"}
	fromFlag, err := parse(t, "--endpoints="+list)
	OK(t, err)
	t.Setenv("ETCDCTL_ENDPOINTS", list)
	fromVariable, err := parse(t)
	OK(t, err)
	for _, cfg := range []etcdflags.Config{fromFlag, fromVariable} {
		if OK(t, cfg.Validate()); !slices.Equal(cfg.Endpoints, want) {
			t.Errorf("got %q", cfg.Endpoints)
		}
	}
	for endpoint, works := range map[string]bool{
		"a:1/": false, "a:1/v3": false, "a:1?x": false, "a:1#x": false, "me@a:1": false, "a:0": false, "a:65536": false,
		"http://a:65536": false, "a b:1": false, "a:1 b:2": false, "unix://": false, " ": false,
		"[::1]:1": true, "[fe80::1%lo]:1": true, ":1": true, "HTTP://a:1": true, "https://a:1/v3": true, "unix:///run/etcd": true, "unixs://a:1": true,
	} {
		cfg, err := parse(t, "--endpoints="+endpoint)
		OK(t, err)
		if err := cfg.Validate(); (err == nil) != works {
			t.Errorf("%q: got error %v", endpoint, err)
		}
	}
}

func TestConfigBuiltByHandNeedsOnlyEndpoints(t *testing.T) {
	etcd := claimtest.Start(t, claimtest.Config{})
	login := etcd.ClientConfig()
	client, err := etcdflags.Config{Endpoints: []string{" " + etcd.Endpoints()[0]}, User: login.User, Password: login.Password}.Dial(Context(t))
	OK(t, err)
	defer client.Close()
	Put(t, client, "key", "value")
}

func TestOnlyARefusedHandshakeIsNotWorthWaitingFor(t *testing.T) {
	certs := claimtest.NewCerts(t)
	secure := claimtest.Start(t, claimtest.Config{Certs: certs}).Endpoints()[0]
	down, stranger := "unixs://"+filepath.Join(t.TempDir(), "certificates"), claimtest.NewCerts(t)
	// This is how "tenure node" answers until its etcd has started.
	blank := httptest.NewUnstartedServer(nil)
	blank.Config.ErrorLog = log.New(io.Discard, "", 0)
	blank.StartTLS()
	t.Cleanup(blank.Close)

	for name, tc := range map[string]struct {
		cfg  etcdflags.Config
		want bool
	}{
		"an address with the word in it": {etcdflags.Config{Endpoints: []string{down}}, true},
		"a server that lacks HTTP/2":     {etcdflags.Config{Endpoints: []string{blank.URL}, CACert: certs.CA}, true},
		"one refuses, and one is down":   {etcdflags.Config{Endpoints: []string{secure, down}, CACert: stranger.CA}, true},
		"another authority":              {etcdflags.Config{Endpoints: []string{secure, "https://" + secure}, CACert: stranger.CA}, false},
		"the system's authorities":       {etcdflags.Config{Endpoints: []string{"https://" + secure}}, false},
		"no client certificate":          {etcdflags.Config{Endpoints: []string{secure}, CACert: certs.CA}, false},
		"a stranger's certificate":       {etcdflags.Config{Endpoints: []string{secure}, CACert: certs.CA, Cert: stranger.Cert, Key: stranger.Key}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tc.cfg.DialTimeout, tc.cfg.Prefix = 2*time.Second, "/"
			if !tc.want {
				tc.cfg.DialTimeout = time.Minute // A refusal ends the wait.
			}
			if _, err := tc.cfg.Dial(Context(t)); err == nil || etcdflags.Unreachable(err) != tc.want {
				t.Errorf("got %v", err)
			}
		})
	}
}

// Nothing here dials: the default endpoint may be somebody's etcd.
func TestZeroConfigHasTheFlagsDefaults(t *testing.T) {
	var zero, flags etcdflags.Config
	flags.AddFlags(pflag.NewFlagSet("test", pflag.ContinueOnError))
	OK(t, zero.Validate())
	if got := zero.WithDefaults(); !slices.Equal(got.Endpoints, flags.Endpoints) || got.DialTimeout != flags.DialTimeout || got.Prefix != flags.Prefix {
		t.Errorf("got %+v, want %+v", got, flags)
	}
	if got := zero.Under("a"); got != flags.Under("a") {
		t.Errorf("a program with the default flags would not see %s", got)
	}
	wantError(t, etcdflags.Config{Endpoints: []string{" "}}.WithDefaults().Validate(), "--endpoints")
	wantError(t, etcdflags.Config{DialTimeout: -1}.Validate(), "--dial-timeout")
}

func TestChosenURLsSuitTheSettings(t *testing.T) {
	plain, secure, both := []string{"http://a:1"}, []string{"https://a:2"}, []string{"http://a:1", "https://a:2"}
	for _, tc := range []struct {
		cfg        etcdflags.Config
		urls, want []string
	}{
		{etcdflags.Config{}, both, plain},
		{etcdflags.Config{}, secure, secure},
		{etcdflags.Config{CACert: "ca.pem"}, both, secure},
		{etcdflags.Config{Endpoints: secure}, both, secure},
		{etcdflags.Config{CACert: "ca.pem"}, plain, plain},
		{etcdflags.Config{CACert: "ca.pem", User: "root:secret"}, plain, nil},
	} {
		if got := tc.cfg.Choose(tc.urls); !slices.Equal(got, tc.want) {
			t.Errorf("%+v chose %q of %q", tc.cfg, got, tc.urls)
		}
	}
}
