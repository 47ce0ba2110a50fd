package holders

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// A Renewal says whether a holder shows signs of life. It is for people: only a takeover can prove that
// a holder has stopped.
type Renewal int

const (
	// Unchecked means that it is too early to tell.
	Unchecked Renewal = iota
	// Renewed means that it has renewed within half of its TTL or term length. A new etcd leader
	// extends all leases, which looks the same for a claim.
	Renewed
	// Stopped means that it has not, so it has missed two renewals.
	Stopped
	// Over means that the term has ended since it was read.
	Over
)

// parallelChecks limits the requests that a monitor has in flight.
const parallelChecks = 16

// A Monitor finds out whether holders still renew. One request tells for all the claims of a holder. A
// term must be watched for up to half its length. A Monitor is not safe for concurrent use.
type Monitor struct {
	client *clientv3.Client
	terms  map[renewer]pulseSighting
}

// A renewer is what keeps a holding alive: a lease, or the pulse at a key.
type renewer struct {
	lease clientv3.LeaseID
	key   string
	token claim.Token // zero for a shard's worker, whose key has only one term
}

func (h Holding) renewer() renewer {
	if h.Kind == Term {
		return renewer{key: h.Key, token: h.Token}
	}
	return renewer{lease: h.lease, key: h.worker}
}

// A pulseSighting is when a revision of a pulse was first seen, and whether it followed another.
type pulseSighting struct {
	revision int64
	at       time.Time
	changed  bool
}

// NewMonitor returns a monitor that has seen nothing yet.
func NewMonitor(client *clientv3.Client) *Monitor { return &Monitor{client: client} }

// Check looks once at each holding whose Renewal is Unchecked, and sets it if it can tell by now. The
// monitor remembers those terms until its next call. A term needs only its Key, Kind and Token.
func (m *Monitor) Check(ctx context.Context, holdings []Holding) error {
	var (
		requests sync.WaitGroup
		slots    = make(chan struct{}, parallelChecks)
		errs     = make([]error, len(holdings))
		pulses   = make([]pulseSighting, len(holdings))
		shared   = map[renewer]func() (Renewal, error){}
	)
	for i := range holdings {
		h := &holdings[i]
		if h.Renewal != Unchecked || h.Token == 0 {
			continue
		}
		id := h.renewer()
		if shared[id] == nil {
			shared[id] = sync.OnceValues(func() (r Renewal, err error) {
				if id.key == "" {
					return m.checkLease(ctx, id.lease)
				}
				r, pulses[i], err = m.checkTerm(ctx, *h)
				return r, err
			})
		}
		check := shared[id]
		slots <- struct{}{}
		requests.Go(func() {
			defer func() { <-slots }()
			h.Renewal, errs[i] = check()
		})
	}
	requests.Wait()
	m.terms = map[renewer]pulseSighting{}
	for i, h := range holdings {
		if pulses[i].revision != 0 {
			m.terms[h.renewer()] = pulses[i]
		}
	}
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return fmt.Errorf("check whether %s is renewed: %w", holdings[i].Key, errs[i])
	}
	return nil
}

// Await calls Check until it can tell for all the holdings, or for as long as limit.
func (m *Monitor) Await(ctx context.Context, holdings []Holding, limit time.Duration) error {
	for end := time.Now().Add(limit); ; {
		err := m.Check(ctx, holdings)
		if err != nil || !time.Now().Before(end) || !slices.ContainsFunc(holdings, func(h Holding) bool { return h.Renewal == Unchecked && h.Token != 0 }) {
			return err
		}
		if err := store.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}

func (m *Monitor) checkTerm(ctx context.Context, h Holding) (Renewal, pulseSighting, error) {
	asked := time.Now()
	now, err := Get(ctx, m.client, h.renewer().key)
	last, known := m.terms[h.renewer()]
	if h.Kind == Shard {
		h = Holding{Token: max(now.Token, 1)} // Its worker's term, or one that is over.
	}
	switch {
	case err != nil:
		return Unchecked, last, err
	case now.Token != h.Token:
		return Over, last, nil
	case !known || now.revision != last.revision:
		last = pulseSighting{now.revision, time.Now(), known || (h.revision != 0 && now.revision != h.revision)}
	case asked.Sub(last.at) >= max(now.TermLength/2, time.Second):
		return Stopped, last, nil
	}
	if last.changed {
		return Renewed, last, nil
	}
	return Unchecked, last, nil
}

func (m *Monitor) checkLease(ctx context.Context, id clientv3.LeaseID) (Renewal, error) {
	resp, err := store.Hedge(ctx, store.New(m.client), func(ctx context.Context) (*clientv3.LeaseTimeToLiveResponse, error) {
		return m.client.TimeToLive(ctx, id)
	})
	switch {
	case err != nil:
		return Unchecked, err
	case 2*(resp.TTL+1) <= resp.GrantedTTL: // etcd rounds the TTL down, and gives -1 for a lease that is gone.
		return Stopped, nil
	default:
		return Renewed, nil
	}
}
