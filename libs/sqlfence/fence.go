package sqlfence

import (
	"context"
	"database/sql"

	"github.com/tenure/tenure/libs/sqlfence/internal/protocol"
)

// Schema creates the table tenure_fences. [Raise] runs it if the table is missing. Put it in a
// migration if holders may not create tables.
const Schema = protocol.Schema

// A StaleError reports that a newer holder has raised the fence. Nothing was committed, and the caller
// should stop. Its fields are Name, the refused Token, and the Newest token that the fence has seen.
type StaleError = protocol.StaleError

// ErrNotRaised reports that the database has forgotten the raise: the fence's row was deleted, or lost
// in a failover. Nothing was committed. Call [Raise] again, but only if you still hold the name.
var ErrNotRaised = protocol.ErrNotRaised

// A Fence runs the transactions of one holder of one name. [Raise] returns one. It is safe for
// concurrent use, and needs no closing.
type Fence struct {
	db     *sql.DB
	raised *protocol.Fence
}

// Raise shuts out all holders of name whose tokens are older than token, and returns once none of their
// transactions can commit. If the fence has seen a newer token, it returns a [*StaleError].
//
// The name is any text of up to 2,000 bytes, such as the etcd key that is held. Tokens are positive.
func Raise[Token ~int64](ctx context.Context, db *sql.DB, name string, token Token) (*Fence, error) {
	raised, err := protocol.Raise(ctx, pool{db}, name, int64(token))
	if err != nil {
		return nil, err
	}
	return &Fence{db, raised}, nil
}

// Do runs work in a fenced transaction. It commits if work returns nil, and rolls back if work fails or
// panics. It never runs work twice. If the fence refuses the transaction, work does not run, and the
// error is a [*StaleError] or [ErrNotRaised].
//
// If the connection breaks or ctx ends during the commit, the outcome is unknown, as for any transaction.
func (f *Fence) Do(ctx context.Context, work func(*sql.Tx) error) error {
	return f.DoWith(ctx, sql.TxOptions{}, work)
}

// DoWith is [Fence.Do] with an isolation level, or for a read-only transaction.
func (f *Fence) DoWith(ctx context.Context, opts sql.TxOptions, work func(*sql.Tx) error) error {
	return f.raised.Do(ctx, opts.ReadOnly, func() (protocol.Tx, error) {
		tx, err := f.db.BeginTx(ctx, &sql.TxOptions{Isolation: opts.Isolation})
		return transaction{tx, work}, err
	})
}

type pool struct{ db *sql.DB }

func (p pool) Exec(ctx context.Context, query string, args ...any) error {
	_, err := p.db.ExecContext(ctx, query, args...)
	return err
}

func (p pool) QueryRow(ctx context.Context, query string, args ...any) protocol.Row {
	return p.db.QueryRowContext(ctx, query, args...)
}

type transaction struct {
	tx   *sql.Tx
	work func(*sql.Tx) error
}

func (t transaction) Count(ctx context.Context, query string) (int64, error) {
	result, err := t.tx.ExecContext(ctx, query)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (t transaction) Work() error                    { return t.work(t.tx) }
func (t transaction) Commit(context.Context) error   { return t.tx.Commit() }
func (t transaction) Rollback(context.Context) error { return t.tx.Rollback() }
func (transaction) Release()                         {} // database/sql releases the connection itself.
