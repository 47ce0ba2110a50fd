package protocol

import (
	"context"
	"errors"
	"fmt"
)

// A StaleError reports a token older than one that the fence has seen.
type StaleError struct {
	Name          string
	Token, Newest int64
}

func (e *StaleError) Error() string {
	return fmt.Sprintf("fence %q: token %d is stale: %d has been seen", e.Name, e.Token, e.Newest)
}

// ErrNotRaised reports that the holder's row is gone, although no newer holder has replaced it.
var ErrNotRaised = errors.New("its row in tenure_fences was deleted or lost: raise it again if you still hold the name")

// PostgreSQL's error codes.
const (
	uniqueViolation       = "23505"
	serializationFailure  = "40001"
	insufficientPrivilege = "42501"
	duplicateObject       = "42710"
	undefinedTable        = "42P01"
	duplicateTable        = "42P07"
)

// sqlState returns the code of an error from the server. Both pgx and lib/pq have this method.
func sqlState(err error) string {
	var coded interface{ SQLState() string }
	if errors.As(err, &coded) {
		return coded.SQLState()
	}
	return ""
}

// withCause adds the reason why ctx ended to an error, because drivers report at most that it did.
func withCause(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); err != nil && cause != nil && !errors.Is(err, cause) {
		return fmt.Errorf("%w: %w", cause, err)
	}
	return err
}
