package candidate

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// The causes with which a work's context ends, beside that of Run's own.
var (
	// ErrLost means that a successor may start at any moment.
	ErrLost = errors.New("the term is over")
	// ErrPreferred means that another candidate is waiting for the work to stop.
	ErrPreferred = errors.New("another candidate is preferred")

	errExpired  = fmt.Errorf("%w: the Lease was not renewed in time", ErrLost)
	errRevoked  = fmt.Errorf("%w: %w", ErrLost, errTaken)
	errReleased = fmt.Errorf("%w: the Lease was released", ErrLost)
)

// A Token tells the terms of one Lease apart. It is a resourceVersion, so do not compare
// it as text or as a number.
type Token string

// Compare returns -1, 0 or +1 as t is of an earlier, the same or a later term than other.
// It fails if either is not a token.
func (t Token) Compare(other Token) (int, error) {
	return resourceversion.CompareResourceVersion(string(t), string(other))
}

// A Term is one process's time as the holder. It is safe for concurrent use.
type Term struct {
	token Token

	mu       sync.Mutex
	deadline time.Time
	lost     error
}

// Token returns the term's token.
func (t *Term) Token() Token { return t.token }

// Check returns nil if no successor can have started yet, and otherwise an error wrapping
// [ErrLost]. It reads the clock, so after a pause it knows before the context does.
func (t *Term) Check() error { return t.extend(time.Time{}, nil) }

// extend moves the deadline of a term that is not over, or ends it with a cause.
func (t *Term) extend(deadline time.Time, cause error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.lost != nil:
	case !time.Now().Before(t.deadline):
		t.lost = errExpired
	case cause != nil:
		t.lost = cause
	case deadline.After(t.deadline):
		t.deadline = deadline
	}
	return t.lost
}

type termKey struct{}

// TermFrom returns the term of a work's context, or nil.
func TermFrom(ctx context.Context) *Term {
	term, _ := ctx.Value(termKey{}).(*Term)
	return term
}
