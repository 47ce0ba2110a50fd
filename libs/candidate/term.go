package candidate

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/tenure/tenure/libs/candidate/internal/elector"
)

// When the work's context ends, [context.Cause] wraps one of these errors, unless the context
// passed to Run has ended.
var (
	// ErrLost means that a successor may start at any moment.
	ErrLost = errors.New("the term is over")
	// ErrPreferred means that another candidate is waiting for the work to stop.
	ErrPreferred = errors.New("another candidate is preferred")
)

// lostErrors has the error for each way in which a term can be over.
var lostErrors = map[elector.Cause]error{
	elector.Expired:  fmt.Errorf("%w: the Lease was not renewed in time", ErrLost),
	elector.Revoked:  fmt.Errorf("%w: the Lease was deleted, or has another holder", ErrLost),
	elector.Released: fmt.Errorf("%w: the Lease was released", ErrLost),
}

// A Token identifies and orders the terms of one Lease. It is a resourceVersion: use
// [Token.Compare], and do not compare it as text or as a number.
type Token string

// Compare returns -1 if t is from an earlier term than other, 0 if from the same term, and +1 if
// from a later one. It fails if either is not a valid token.
func (t Token) Compare(other Token) (int, error) {
	return resourceversion.CompareResourceVersion(string(t), string(other))
}

// A Term is one process's time as the holder. It is safe for concurrent use.
type Term struct {
	token Token
	// These are for a fence. account is empty unless the term's clients name the term.
	account, name string
	refused       chan struct{}                  // a write has been refused
	reads         mailbox[*coordinationv1.Lease] // what was read after that

	mu    sync.Mutex
	state elector.Term // a copy that the loop keeps up to date
}

// Token returns the term's token.
func (t *Term) Token() Token { return t.token }

// Check returns nil if no successor can have started yet, and otherwise an error wrapping
// [ErrLost]. It reads the clock, so after the process was paused it reports the loss even before
// the work's context is cancelled.
func (t *Term) Check() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return lostErrors[t.state.EndedBy(time.Now())]
}

type termKey struct{}

// TermFrom returns the term that ctx belongs to, or nil if ctx is not derived from a work's
// context.
func TermFrom(ctx context.Context) *Term {
	term, _ := ctx.Value(termKey{}).(*Term)
	return term
}
