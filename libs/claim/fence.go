package claim

import (
	"fmt"
	"sync"
)

// A Fence protects a resource outside etcd from former holders of one name. The zero value is ready
// to use. A Fence keeps its state only in memory, so a receiver that can restart must store the
// token with each effect, and pass the newest to [NewFence] when it starts.
type Fence struct {
	mu     sync.Mutex
	newest Token
}

// NewFence returns a fence that refuses tokens older than newest.
func NewFence(newest Token) *Fence { return &Fence{newest: newest} }

// Do runs effect and returns its error, unless a newer token has been seen: then it returns a
// [*StaleError]. Effects run one at a time, so that a former holder's effect cannot finish after
// its successor's has begun.
func (f *Fence) Do(token Token, effect func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if token <= 0 {
		return fmt.Errorf("token %d is not valid: tokens are positive", token)
	}
	if token < f.newest {
		return &StaleError{Token: token, Newest: f.newest}
	}
	f.newest = token
	return effect()
}

// A StaleError reports a token older than one that a [Fence] has seen. It wraps
// [ErrLost]: the sender should stop.
type StaleError struct {
	Token, Newest Token
}

func (e *StaleError) Error() string {
	return fmt.Sprintf("token %d is stale: %d has been seen", e.Token, e.Newest)
}

// Unwrap returns [ErrLost].
func (e *StaleError) Unwrap() error { return ErrLost }
