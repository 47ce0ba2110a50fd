package protocol

import (
	"context"
	"errors"
	"fmt"
)

// A Tx is an open transaction that may write, with the user's function.
type Tx interface {
	// Count runs a query in one round trip, and returns how many rows it selected.
	Count(ctx context.Context, query string) (int64, error)
	// Work runs the user's function.
	Work() error
	Commit(ctx context.Context) error
	// Rollback sends nothing if the transaction has already ended.
	Rollback(ctx context.Context) error
	// Release returns the connection to its pool.
	Release()
}

var errRefused = errors.New("the transaction was refused")

// Do begins a transaction and, if the guard lets it, runs its work and commits.
func (f *Fence) Do(ctx context.Context, readOnly bool, begin func() (Tx, error)) error {
	ctx, span := f.startSpan(ctx, "sqlfence.transaction")
	defer span.End()
	suspect, err := f.run(ctx, readOnly, begin)
	// Ask only now that the connection is back in the pool, which may have no other.
	if suspect {
		err = f.explain(ctx, err)
	}
	err = withCause(ctx, err)
	recordOutcome(span, "committed", err)
	return err
}

// run reports as suspect an error that a successor may have caused, and after which nothing was committed.
func (f *Fence) run(ctx context.Context, readOnly bool, begin func() (Tx, error)) (suspect bool, _ error) {
	tx, err := begin()
	if err != nil {
		return false, fmt.Errorf("fence %q: begin: %w", f.name, err)
	}
	defer tx.Release()
	defer func() { _ = tx.Rollback(ctx) }()

	// Above READ COMMITTED, a row that was deleted after the snapshot gives an error instead of no row.
	n, err := tx.Count(ctx, guard(f.id, readOnly))
	if err != nil {
		return true, fmt.Errorf("fence %q: lock its row: %w", f.name, err)
	}
	if n != 1 {
		return true, errRefused
	}
	if err := tx.Work(); err != nil {
		// If the rollback fails too, the backend is gone.
		return tx.Rollback(ctx) != nil, err
	}
	if err := tx.Commit(ctx); err != nil {
		return false, fmt.Errorf("fence %q: commit: %w", f.name, err)
	}
	return false, nil
}

// explain reads the fence, to say whether it is the reason for a failure.
func (f *Fence) explain(ctx context.Context, failure error) error {
	found, err := f.read(ctx)
	refused := errors.Is(failure, errRefused)
	switch {
	case err != nil && refused:
		return fmt.Errorf("fence %q refused token %d, and reading why failed: %w", f.name, f.token, err)
	case err != nil:
		return failure
	case found.newest > f.token && refused:
		return &StaleError{f.name, f.token, found.newest}
	case found.newest > f.token:
		// Do not wrap the failure: if it is a serialization failure, callers would retry.
		return fmt.Errorf("%w (%s)", &StaleError{f.name, f.token, found.newest}, failure.Error())
	case refused || found.ownID != f.id:
		return fmt.Errorf("fence %q, token %d: %w", f.name, f.token, ErrNotRaised)
	}
	return failure
}
