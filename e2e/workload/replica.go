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

// An Election is the library that a [Replica] stands with.
type Election int

// All but the first are client-go's.
const (
	Tenure Election = iota
	Native
	Plain
)

// A Shift is one term's work. End is zero while it lasts.
type Shift struct {
	Name       string
	Token      candidate.Token
	Start, End time.Time
}

// A Roster runs replicas of one election in this process, and notes when each works.
type Roster struct {
	mu       sync.Mutex
	shifts   []*Shift
	replicas []*Replica
}

// Shifts returns the shifts in the order that they began.
func (r *Roster) Shifts() (shifts []Shift) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.shifts {
		shifts = append(shifts, *s)
	}
	return shifts
}

// Working returns the last shift, if it is not over.
func (r *Roster) Working() Shift {
	if shifts := r.Shifts(); len(shifts) > 0 && shifts[len(shifts)-1].End.IsZero() {
		return shifts[len(shifts)-1]
	}
	return Shift{}
}

// Overlaps counts the shifts that began before the last had ended.
func (r *Roster) Overlaps() (n int) {
	shifts := r.Shifts()
	for i := 1; i < len(shifts); i++ {
		if end := shifts[i-1].End; end.IsZero() || end.After(shifts[i].Start) {
			n++
		}
	}
	return n
}

// Close stops the replicas, and returns their errors.
func (r *Roster) Close() (err error) {
	for _, replica := range r.replicas {
		replica.cancel()
	}
	for _, replica := range slices.Backward(r.replicas) {
		err = errors.Join(err, replica.Stop())
	}
	return err
}

// A Replica is one candidate.
type Replica struct {
	// Busy can be locked to keep its work from stopping.
	Busy sync.Mutex

	cancel  context.CancelFunc
	running sync.WaitGroup
	err     error
	crashed atomic.Bool
}

// Stop shuts it down, and waits for that.
func (r *Replica) Stop() error {
	r.cancel()
	r.running.Wait()
	return r.err
}

// Crash stops it without another word to the server.
func (r *Replica) Crash() {
	r.crashed.Store(true)
	_ = r.Stop()
}

type route struct {
	*Replica
	next http.RoundTripper
}

func (r route) RoundTrip(req *http.Request) (*http.Response, error) {
	if r.crashed.Load() {
		return nil, errors.New("crashed")
	}
	return r.next.RoundTrip(req)
}

// Start starts a replica. Start and Close are for one goroutine.
func (r *Roster) Start(ctx context.Context, server *rest.Config, election Election, cfg candidate.Config) *Replica {
	replica := &Replica{}
	ctx, replica.cancel = context.WithCancel(ctx)
	r.replicas = append(r.replicas, replica)
	server, cfg.Logger = rest.CopyConfig(server), slog.New(slog.DiscardHandler)
	server.Wrap(func(next http.RoundTripper) http.RoundTripper { return route{replica, next} })

	work := func(ctx context.Context, token candidate.Token) {
		shift := &Shift{Name: cfg.Name, Token: token, Start: time.Now()}
		r.mu.Lock()
		r.shifts = append(r.shifts, shift)
		r.mu.Unlock()
		<-ctx.Done()
		replica.Busy.Lock()
		defer replica.Busy.Unlock()
		r.mu.Lock()
		defer r.mu.Unlock()
		shift.End = time.Now()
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
