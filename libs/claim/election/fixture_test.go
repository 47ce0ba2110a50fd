package election_test

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

func TestMain(m *testing.M) { Main(m) }

const (
	key     = "/test/primary"
	dataKey = "/test/data"
	// A test that passes with longTerm did not wait for a term to run out.
	longTerm  = time.Hour
	shortTerm = 2 * time.Second
)

// A fixture is one election. It fails the test if two terms are ever valid at
// once, or a token does not grow.
type fixture struct {
	*testing.T
	ctx   context.Context
	etcd  *claimtest.Cluster
	began chan wonTerm

	mu   sync.Mutex
	last *election.Term
}

// A wonTerm is a term with its work's context and its candidate.
type wonTerm struct {
	*election.Term
	ctx context.Context
	by  *runner
}

func newFixture(t *testing.T, cfg claimtest.Config) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{T: t, ctx: Context(t), etcd: claimtest.Start(t, cfg), began: make(chan wonTerm, 100)}
	// Start with a released pulse, so that the first candidate need not wait out a vacant one.
	Put(t, f.etcd.Client(), key, `{"v":1,"state":"released","term_ms":100}`)
	return f
}

type runner struct {
	*election.Candidate
	stop   context.CancelFunc
	result <-chan error

	mu  sync.Mutex
	log bytes.Buffer
}

func (r *runner) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

func (f *fixture) awaitLog(r *runner, text string) {
	f.Helper()
	Eventually(f, "the log has "+text, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return strings.Contains(r.log.String(), text)
	})
}

// run starts a candidate whose work waits to be cancelled, and then runs finish.
func (f *fixture) run(client *clientv3.Client, cfg election.Config, finish ...func(*election.Term)) *runner {
	f.Helper()
	r := new(runner)
	cfg.Logger = slog.New(slog.NewTextHandler(io.MultiWriter(r, f.Output()), nil)).With("name", cfg.Name)
	candidate, err := election.New(client, key, cfg)
	OK(f, err)
	ctx, stop := context.WithCancel(f.ctx)
	r.Candidate, r.stop = candidate, stop
	r.result = Go(f, func() error {
		return candidate.Run(ctx, func(ctx context.Context, term *election.Term) error {
			f.record(term)
			f.began <- wonTerm{term, ctx, r}
			<-ctx.Done()
			for _, fn := range finish {
				fn(term)
			}
			return ctx.Err()
		})
	})
	return r
}

func (f *fixture) record(term *election.Term) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.last != nil && f.last.Check() == nil {
		f.Errorf("term %d began while term %d was valid", term.Token(), f.last.Token())
	}
	if f.last != nil && term.Token() <= f.last.Token() {
		f.Errorf("token %d after %d", term.Token(), f.last.Token())
	}
	f.last = term
}

// next waits for a term, which must be r's.
func (f *fixture) next(r *runner) wonTerm {
	f.Helper()
	got := Next(f, f.began)
	if got.by != r {
		f.Fatalf("term %d went to the wrong candidate", got.Token())
	}
	return got
}

// awaitPulses returns once the pulse has been written n more times.
func (f *fixture) awaitPulses(n int) {
	f.Helper()
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	for events := f.etcd.Client().Watch(ctx, key); n > 0; {
		resp := Next(f, events)
		OK(f, cmp.Or(resp.Err(), ctx.Err()))
		n -= len(resp.Events)
	}
}
