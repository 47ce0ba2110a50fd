package workload

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/libs/candidate"
)

// An Election is the leader election library that a [Replica] uses.
type Election int

// Tenure is libs/candidate. Native is client-go's coordinated election, and Plain its ordinary one.
const (
	Tenure Election = iota
	Native
	Plain
)

// A Term is a period in which one replica worked. End is zero while it lasts.
type Term struct {
	Name       string
	Token      candidate.Token
	Start, End time.Time
}

// A Group runs replicas of one election in this process, and records when each works.
type Group struct {
	mu       sync.Mutex
	terms    []*Term
	replicas []*Replica
}

// Terms returns the terms in the order that they began.
func (g *Group) Terms() (terms []Term) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, s := range g.terms {
		terms = append(terms, *s)
	}
	return terms
}

// Working returns the term that is in progress, or the zero Term.
func (g *Group) Working() Term {
	if terms := g.Terms(); len(terms) > 0 && terms[len(terms)-1].End.IsZero() {
		return terms[len(terms)-1]
	}
	return Term{}
}

// Overlaps counts the terms that began before the previous one had ended.
func (g *Group) Overlaps() (n int) {
	terms := g.Terms()
	for i := 1; i < len(terms); i++ {
		if end := terms[i-1].End; end.IsZero() || end.After(terms[i].Start) {
			n++
		}
	}
	return n
}

// Close stops the replicas, and returns their errors.
func (g *Group) Close() (err error) {
	for _, replica := range g.replicas {
		replica.cancel()
	}
	for _, replica := range slices.Backward(g.replicas) {
		err = errors.Join(err, replica.Stop())
	}
	return err
}

// A Replica is one candidate.
type Replica struct {
	// Busy can be locked to keep the replica's work from stopping when its term ends.
	Busy sync.Mutex

	cancel  context.CancelFunc
	running sync.WaitGroup
	err     error
	crashed atomic.Bool
}

// Stop shuts the replica down cleanly, and waits for it.
func (r *Replica) Stop() error {
	r.cancel()
	r.running.Wait()
	return r.err
}

// Crash stops the replica and drops its further requests, so it does not release the Lease.
func (r *Replica) Crash() {
	r.crashed.Store(true)
	_ = r.Stop()
}

// A crashableTransport fails every request once its replica has crashed.
type crashableTransport struct {
	*Replica
	next http.RoundTripper
}

func (r crashableTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if r.crashed.Load() {
		return nil, errors.New("crashed")
	}
	return r.next.RoundTrip(req)
}

// Start starts a replica. Start and Close must not be called concurrently.
func (g *Group) Start(ctx context.Context, server *rest.Config, election Election, cfg candidate.Config) *Replica {
	replica := &Replica{}
	ctx, replica.cancel = context.WithCancel(ctx)
	g.replicas = append(g.replicas, replica)
	server, cfg.Logger = rest.CopyConfig(server), slog.New(slog.DiscardHandler)
	server.Wrap(func(next http.RoundTripper) http.RoundTripper { return crashableTransport{replica, next} })

	work := func(ctx context.Context, token candidate.Token) {
		term := &Term{Name: cfg.Name, Token: token, Start: time.Now()}
		g.mu.Lock()
		g.terms = append(g.terms, term)
		g.mu.Unlock()
		<-ctx.Done()
		replica.Busy.Lock()
		defer replica.Busy.Unlock()
		g.mu.Lock()
		defer g.mu.Unlock()
		term.End = time.Now()
	}
	replica.running.Go(func() {
		if election != Tenure {
			replica.err = clientGo(ctx, server, cfg, election == Native, func(ctx context.Context) { work(ctx, "") })
			return
		}
		var c *candidate.Candidate
		if c, replica.err = candidate.New(server, cfg); replica.err == nil {
			replica.err = c.Run(ctx, func(ctx context.Context, term *candidate.Term) error {
				work(ctx, term.Token())
				return nil
			})
		}
	})
	return replica
}
