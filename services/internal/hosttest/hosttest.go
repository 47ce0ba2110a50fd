// Package hosttest runs hosts inside a test, on an embedded etcd.
package hosttest

import (
	"context"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/services/host"
)

// A Fixture is a parallel test with its own etcd.
type Fixture struct {
	*testing.T
	// Ctx ends when the test ends or times out.
	Ctx  context.Context
	Etcd *claimtest.Cluster
}

// New starts etcd.
func New(t *testing.T, cfg claimtest.Config) *Fixture {
	t.Helper()
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	t.Cleanup(cancel)
	return &Fixture{T: t, Ctx: ctx, Etcd: claimtest.Start(t, cfg)}
}

// OK fails the test on an error.
func (f *Fixture) OK(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// Fails requires an error whose text contains want.
func (f *Fixture) Fails(err error, want string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		f.Fatalf("got error %v, want one with %q", err, want)
	}
}

// Until waits for cond.
func (f *Fixture) Until(what string, cond func() bool) {
	f.Helper()
	for ; !cond(); time.Sleep(2 * time.Millisecond) {
		if f.Ctx.Err() != nil {
			f.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Link returns a link to etcd, and the flag that makes a host use it.
func (f *Fixture) Link() (*claimtest.Link, string) {
	link, _ := f.Etcd.Link(f)
	return link, "--endpoints=" + link.Endpoint()
}

// A Host is one call of host.Run.
type Host struct {
	f *Fixture
	// Stop shuts the host down, as SIGTERM would.
	Stop context.CancelFunc

	done chan struct{}
	err  error

	mu  sync.Mutex
	log strings.Builder
}

// Config parses flags as the program would.
func Config(tb testing.TB, flags ...string) host.Config {
	tb.Helper()
	var cfg host.Config
	fs := pflag.NewFlagSet("test", pflag.ContinueOnError)
	cfg.AddFlags(fs, 0)
	if err := fs.Parse(flags); err != nil {
		tb.Fatal(err)
	}
	return cfg
}

// Start runs a host on a free port until the end of the test.
func (f *Fixture) Start(spec host.Spec, name string, flags ...string) *Host {
	f.Helper()
	cfg := Config(f, append([]string{"--name=" + name, "--dial-timeout=1m", "--http-addr=127.0.0.1:0"}, flags...)...)
	if !strings.Contains(strings.Join(flags, " "), "--endpoints") {
		cfg.Etcd.Endpoints = f.Etcd.Endpoints()
	}
	if login := f.Etcd.ClientConfig(); cfg.Etcd.User == "" {
		cfg.Etcd.User, cfg.Etcd.Password = login.User, login.Password
	}
	ctx, stop := context.WithCancel(f.Ctx)
	h := &Host{f: f, Stop: stop, done: make(chan struct{})}
	cfg.Logger = slog.New(slog.NewTextHandler(h, nil))
	go func() {
		defer close(h.done)
		h.err = host.Run(ctx, spec, cfg)
	}()
	f.Cleanup(func() {
		stop()
		<-h.done
	})
	return h
}

// Write receives a line of the host's log.
func (h *Host) Write(line []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.log.Write(line)
	return h.f.Output().Write(line)
}

// Log returns the log so far.
func (h *Host) Log() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.log.String()
}

// Await waits for the log to match pattern, and returns the last group of the match.
func (h *Host) Await(pattern string) string {
	h.f.Helper()
	var match []string
	h.f.Until("the log matches "+pattern, func() bool {
		exited := h.Exited()
		if match = regexp.MustCompile(pattern).FindStringSubmatch(h.Log()); match == nil && exited {
			h.f.Fatalf("the host ended with %v before logging %s", h.err, pattern)
		}
		return match != nil
	})
	return match[len(match)-1]
}

// Address waits until the host serves gRPC, and returns where.
func (h *Host) Address() string { return h.Await(`listen_addr=(\S+)`) }

// Dial returns a connection to the host, in plaintext unless opts say otherwise.
func (h *Host) Dial(opts ...grpc.DialOption) *grpc.ClientConn {
	h.f.Helper()
	conn, err := grpc.NewClient(h.Address(), append([]grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials())}, opts...)...)
	h.f.OK(err)
	h.f.Cleanup(func() { _ = conn.Close() })
	return conn
}

// Exited reports whether Run has returned.
func (h *Host) Exited() bool {
	select {
	case <-h.done:
		return true
	default:
		return false
	}
}

// Wait returns the result of Run.
func (h *Host) Wait() error {
	h.f.Helper()
	h.f.Until("the host ends", h.Exited)
	return h.err
}
