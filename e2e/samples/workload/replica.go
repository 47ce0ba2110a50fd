package workload

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/tenure/tenure/libs/candidate"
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
	terms    []Term
	replicas []*Replica
}

// Terms returns the terms in the order that they began.
func (g *Group) Terms() []Term {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.terms)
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

	cancel, disconnect context.CancelFunc
	running            sync.WaitGroup
	err                error
}

// Stop shuts the replica down cleanly, and waits for it.
func (r *Replica) Stop() error {
	r.cancel()
	r.running.Wait()
	return r.err
}

// Crash stops the replica and drops its further requests, so it does not release the Lease.
func (r *Replica) Crash() {
	r.disconnect()
	_ = r.Stop()
}

// Start starts a replica. Start and Close must not be called concurrently.
func (g *Group) Start(ctx context.Context, server *rest.Config, election Election, cfg candidate.Config) *Replica {
	connected, disconnect := context.WithCancel(context.WithoutCancel(ctx))
	server, cfg.Logger = rest.CopyConfig(server), slog.New(slog.DiscardHandler)
	server.Wrap(transport.ContextCanceller(connected, errors.New("crashed")))

	ctx, cancel := context.WithCancel(ctx)
	replica := &Replica{cancel: cancel, disconnect: disconnect}
	g.replicas = append(g.replicas, replica)
	replica.running.Go(func() {
		replica.err = election.run(ctx, server, cfg, func(ctx context.Context, term *candidate.Term) {
			g.mu.Lock()
			i := len(g.terms)
			g.terms = append(g.terms, Term{Name: cfg.Name, Token: tokenOf(term), Start: time.Now()})
			g.mu.Unlock()
			<-ctx.Done()
			replica.Busy.Lock()
			defer replica.Busy.Unlock()
			g.mu.Lock()
			defer g.mu.Unlock()
			g.terms[i].End = time.Now()
		})
	})
	return replica
}
