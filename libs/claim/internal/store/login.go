package store

import (
	"context"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// MarkSharesLogins records that the client lets concurrent requests share one login, so
// that its requests need no [loginQueue].
func MarkSharesLogins(client *clientv3.Client) { stateOf(client).sharesLogins.Store(true) }

const (
	// tokenValidFor is how long the client's auth token is assumed to stay valid after etcd has
	// answered a request.
	tokenValidFor = 50 * time.Millisecond
	// loginWait is how long the queue waits for a request to log in before it lets the next one
	// through.
	loginWait = 250 * time.Millisecond
)

// A loginQueue keeps a burst of requests from logging in all at once. When its auth token has
// expired, etcd's client logs in once for each request that is rejected. That can keep etcd busy
// for longer than a lease lasts, and resends would add to it. So unless a request has just been
// answered, one goes first and the others wait for its answer.
type loginQueue struct {
	mu         sync.Mutex
	trustUntil time.Time
	since      time.Time     // when the first request without an answer was let through
	nextTurn   time.Time     // when the next is let through, in case that one is stuck
	opened     chan struct{} // closed at the next answer
}

func (q *loginQueue) enter(ctx context.Context) error {
	for {
		wait, opened := q.takeTurn(time.Now())
		if wait <= 0 {
			return nil
		}
		select {
		case <-opened:
			return nil
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (q *loginQueue) takeTurn(now time.Time) (wait time.Duration, opened <-chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case now.Before(q.trustUntil):
		return 0, nil
	case now.Before(q.nextTurn):
		return q.nextTurn.Sub(now), q.opened
	case q.opened == nil:
		q.since, q.opened = now, make(chan struct{})
	}
	q.nextTurn = now.Add(min(max(loginWait, now.Sub(q.since)/2), time.Second))
	return 0, nil
}

func (q *loginQueue) answered() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.opened != nil {
		close(q.opened)
	}
	q.trustUntil, q.nextTurn, q.opened = time.Now().Add(tokenValidFor), time.Time{}, nil
}
