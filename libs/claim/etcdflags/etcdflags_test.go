package etcdflags_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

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
