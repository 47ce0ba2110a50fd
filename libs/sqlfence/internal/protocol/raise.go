package protocol

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"
	"unicode/utf8"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

const (
	// grace is the age up to which a former holder's transaction may finish by itself.
	grace = 100 * time.Millisecond
	// A raise looks again after a pause that doubles between these two.
	shortestPause, longestPause = 2 * time.Millisecond, 50 * time.Millisecond
	// maxName keeps a name within the size of an index entry.
	maxName = 2000
)

// A Pool runs statements that commit by themselves.
type Pool interface {
	Exec(ctx context.Context, query string, args ...any) error
	QueryRow(ctx context.Context, query string, args ...any) Row
}

// A Row is the result of a query.
type Row interface{ Scan(into ...any) error }

// A Fence is one holder's row.
type Fence struct {
	pool      Pool
	name      string
	token, id int64
}

// rows summarises a name's rows. Each field is zero if there is no such row.
type rows struct{ oldest, newest, ownID int64 }

// Raise makes the row for token the only one of its name.
func Raise(ctx context.Context, pool Pool, name string, token int64) (*Fence, error) {
	switch {
	case len(name) > maxName:
		return nil, fmt.Errorf("raise a fence: the name has %d bytes, and may have at most %d", len(name), maxName)
	case name == "" || !utf8.ValidString(name) || strings.ContainsRune(name, 0):
		return nil, fmt.Errorf("raise fence %q: a name must be UTF-8 text that is not empty and has no NUL", name)
	case token <= 0:
		return nil, fmt.Errorf("raise fence %q: token %d is not valid: tokens are positive", name, token)
	}
	f := &Fence{pool: pool, name: name, token: token}
	ctx, span := f.startSpan(ctx, "sqlfence.raise")
	defer span.End()
	err := f.insert(ctx)
	if err == nil {
		err = f.removeFormer(ctx)
	}
	if err != nil && !errors.As(err, new(*StaleError)) {
		err = fmt.Errorf("raise fence %q to token %d: %w", name, token, withCause(ctx, err))
	}
	recordOutcome(span, "raised", err)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// insert commits the holder's row, unless it exists or there is a newer one.
func (f *Fence) insert(ctx context.Context) error {
	id := 1 + rand.Int64N(math.MaxInt64) //nolint:gosec // It must be unique, and is no secret.
	insert := func() error { return f.pool.Exec(ctx, insertOwn, f.name, f.token, id) }
	if err := retry(ctx, insert); sqlState(err) != undefinedTable {
		return err
	}
	err := f.pool.Exec(ctx, Schema)
	// IF NOT EXISTS still fails, with one of these codes, if another session is creating the table too.
	if code := sqlState(err); err != nil && code != uniqueViolation && code != duplicateTable && code != duplicateObject {
		return fmt.Errorf("the table tenure_fences is missing; create it with sqlfence.Schema: %w", err)
	}
	return retry(ctx, insert)
}

// removeFormer deletes the older rows, and ends the former holders' transactions that prevent it.
func (f *Fence) removeFormer(ctx context.Context) error {
	began, ended := time.Now(), int64(0)
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		if err := retry(ctx, func() error { return f.pool.Exec(ctx, deleteOlder, f.name, f.token) }); err != nil {
			return err
		}
		found, err := f.read(ctx)
		switch {
		case err != nil:
			return err
		case found.newest > f.token:
			return &StaleError{f.name, f.token, found.newest}
		case found.ownID == 0:
			return ErrNotRaised
		case found.oldest == f.token:
			f.id = found.ownID
			return nil
		}

		var n int64
		err = retry(ctx, func() error {
			return f.pool.QueryRow(ctx, endFormer, f.name, f.token, grace.Milliseconds(), time.Since(began) >= grace).Scan(&n)
		})
		if sqlState(err) == insufficientPrivilege {
			return fmt.Errorf("token %d has an open transaction, and this role may not end its backend: "+
				"give all holders one role, or grant this one pg_signal_backend (only a superuser can end a superuser's): %w", found.oldest, err)
		}
		if err == nil && n > 0 {
			if ended == 0 {
				pause = shortestPause // A backend exits within milliseconds.
			}
			ended += n
			trace.SpanFromContext(ctx).SetAttributes(attribute.Int64("terminations", ended))
		}
		if err == nil {
			err = sleep(ctx, pause)
		}
		if err != nil {
			return fmt.Errorf("the row of token %d is still locked: %w", found.oldest, err)
		}
	}
}

func (f *Fence) read(ctx context.Context) (r rows, err error) {
	err = retry(ctx, func() error {
		return f.pool.QueryRow(ctx, readRows, f.name, f.token).Scan(&r.oldest, &r.newest, &r.ownID)
	})
	return r, err
}

// retry repeats a statement after a serialization failure, which it can meet if the database's default
// isolation level is above READ COMMITTED.
func retry(ctx context.Context, statement func() error) error {
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		if err := statement(); sqlState(err) != serializationFailure {
			return err
		}
		if err := sleep(ctx, rand.N(pause)); err != nil { //nolint:gosec // It is jitter.
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
