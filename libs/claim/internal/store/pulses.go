package store

import (
	"context"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// sharedPulses sends the pulses of all the terms of one client, several in each transaction.
type sharedPulses struct {
	mu      sync.Mutex
	queue   pulseQueue[*Guard]
	waiting map[*Guard]*pulse
	timer   *time.Timer
	terms   int // how many have ever asked for a pulse
}

// A pulse is one write of a term's key. All the calls that asked for it before it was sent share it.
type pulse struct {
	guard  *Guard
	value  string
	length time.Duration
	calls  int // how many wait for it; guarded by sharedPulses.mu

	done  chan struct{} // closed once the fields below are set
	floor int64         // the newest revision that the guard's store had seen when it was sent
	resp  *clientv3.TxnResponse
	err   error
	alone bool // it had a transaction to itself
}

// op is a transaction of its own, so that a failed guard ends only its own term.
func (p *pulse) op() clientv3.Op {
	g := p.guard
	return clientv3.OpTxn(g.Cmps, []clientv3.Op{clientv3.OpPut(g.Key, p.value)}, []clientv3.Op{clientv3.OpGet(g.Key)})
}

// Pulse writes value at the guard's own key, which no other transaction may do. length is the term's.
func (g *Guard) Pulse(ctx context.Context, value string, length time.Duration) error {
	shared := &g.Store.state.pulses
	p := shared.add(g, value, length)
	select {
	case <-p.done:
	case <-ctx.Done():
		shared.giveUp(p)
		return context.Cause(ctx)
	}
	if p.err != nil && !p.alone && !g.Store.TransientOrFull(p.err) {
		// The refusal may be for another term's key, or for the size of the transaction.
		p = &pulse{guard: g, value: value}
		sendPulses(ctx, []*pulse{p})
	}
	if p.err != nil {
		return p.err
	}
	err := g.Store.checkRevision(ctx, p.floor, p.resp.Header.Revision, g.Key)
	if err == nil && !p.resp.Succeeded {
		err = g.failed(ctx, p.resp.Responses[0])
	}
	return g.endIfLost(err)
}

func (s *sharedPulses) add(g *Guard, value string, length time.Duration) *pulse {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g.rank == 0 {
		s.terms++
		g.rank = s.terms
	}
	p := s.waiting[g]
	if p == nil {
		p = &pulse{guard: g, value: value, length: length, done: make(chan struct{})}
		s.waiting[g] = p
		s.queue.add(waitingPulse[*Guard]{term: g, rank: g.rank, length: length, deadline: g.Hold.Deadline()})
	}
	p.calls++
	s.sendDue()
	return p
}

func (s *sharedPulses) giveUp(p *pulse) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.calls--; p.calls == 0 && s.waiting[p.guard] == p {
		delete(s.waiting, p.guard)
		s.queue.remove(p.guard)
	}
}

// sendDue starts the transactions that are due, and sets the timer for the next. The caller holds s.mu.
func (s *sharedPulses) sendDue() {
	terms, wait := s.queue.next(time.Now())
	for ; len(terms) > 0; terms, wait = s.queue.next(time.Now()) {
		pulses := make([]*pulse, len(terms))
		for i, g := range terms {
			pulses[i] = s.waiting[g]
			delete(s.waiting, g)
		}
		go s.send(s.queue.newest, terms, pulses)
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	if wait > 0 {
		s.timer = time.AfterFunc(wait, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.sendDue()
		})
	}
}

func (s *sharedPulses) send(txn int, terms []*Guard, pulses []*pulse) {
	// The transaction is of use until all its terms have ended, and for one term length at most.
	var longest time.Duration
	for _, p := range pulses {
		longest = max(longest, p.length)
	}
	ctx, cancel := context.WithTimeout(context.Background(), longest)
	defer cancel()
	go func() {
		defer cancel()
		for _, g := range terms {
			select {
			case <-g.Hold.Context().Done():
			case <-ctx.Done():
			}
		}
	}()

	succeeded := sendPulses(ctx, pulses)
	s.mu.Lock()
	s.queue.finish(txn, succeeded, time.Now())
	s.sendDue()
	s.mu.Unlock()
	for _, p := range pulses {
		close(p.done)
	}
}

// sendPulses sends one transaction, and sets the result of each pulse.
func sendPulses(ctx context.Context, all []*pulse) (succeeded bool) {
	var (
		pulses []*pulse
		ops    []clientv3.Op
	)
	for _, p := range all {
		// A pulse that follows the end of its term would only keep the successor waiting.
		if p.err = p.guard.Hold.Check(); p.err == nil {
			p.floor = p.guard.Store.newest.Load()
			pulses, ops = append(pulses, p), append(ops, p.op())
		}
	}
	if len(pulses) == 0 {
		return false
	}
	cmps, then, otherwise := ops[0].Txn()
	if len(pulses) > 1 {
		// etcd 3.6.0 does not count nested puts towards its quota, so it would accept these even when
		// it is full. But it charges for the larger branch. So add a plain put as the Else branch,
		// which never runs, because there is no comparison.
		cmps, then, otherwise = nil, ops, then
	}
	var resp *clientv3.TxnResponse
	s := pulses[0].guard.Store
	err := s.SendResendable(ctx, func(ctx context.Context) (err error) {
		resp, err = s.commit(ctx, cmps, then, otherwise)
		return err
	})
	for i, p := range pulses {
		p.resp, p.err, p.alone = resp, err, len(pulses) == 1
		if err == nil && !p.alone {
			own := resp.Responses[i].GetResponseTxn()
			p.resp = &clientv3.TxnResponse{Header: resp.Header, Succeeded: own.Succeeded, Responses: own.Responses}
		}
	}
	return err == nil
}
