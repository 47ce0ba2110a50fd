// Package pgxfence is package sqlfence for a pgx pool. That package states the guarantees, their
// limits and the privileges that they need, and defines the errors.
package pgxfence

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tenure/tenure/libs/sqlfence/internal/protocol"
)

// A Fence runs the transactions of one holder of one name. [Raise] returns one. It is safe for
// concurrent use, and needs no closing.
type Fence struct {
	db     *pgxpool.Pool
	raised *protocol.Fence
}

// Raise shuts out all holders of name whose tokens are older than token, and returns once none of their
// transactions can commit. If the fence has seen a newer token, it returns a *sqlfence.StaleError.
//
// The name is any text of up to 2,000 bytes, such as the etcd key that is held. Tokens are positive.
func Raise[Token ~int64](ctx context.Context, db *pgxpool.Pool, name string, token Token) (*Fence, error) {
	raised, err := protocol.Raise(ctx, pool{db}, name, int64(token))
	if err != nil {
		return nil, err
	}
	return &Fence{db, raised}, nil
}

// Do runs work in a fenced transaction. It commits if work returns nil, and rolls back if work fails or
// panics. It never runs work twice. If the fence refuses the transaction, work does not run, and the
// error is a *sqlfence.StaleError or sqlfence.ErrNotRaised.
//
// If the connection breaks or ctx ends during the commit, the outcome is unknown, as for any transaction.
func (f *Fence) Do(ctx context.Context, work func(pgx.Tx) error) error {
	return f.DoWith(ctx, pgx.TxOptions{}, work)
}

// DoWith is [Fence.Do] with an isolation level, or for a read-only transaction. DeferrableMode has no
// effect, because the transaction turns read-only only after it has locked the fence's row.
func (f *Fence) DoWith(ctx context.Context, opts pgx.TxOptions, work func(pgx.Tx) error) error {
	readOnly := opts.AccessMode == pgx.ReadOnly
	if readOnly {
		opts.AccessMode = pgx.ReadWrite
	}
	return f.raised.Do(ctx, readOnly, func() (protocol.Tx, error) {
		conn, release, err := acquire(ctx, f.db)
		if err != nil {
			return nil, err
		}
		tx, err := conn.BeginTx(ctx, opts)
		if err != nil {
			release()
			return nil, err
		}
		return transaction{tx, work, release}, nil
	})
}

// acquire takes a connection from the pool until release is called or ctx ends. By itself pgx notices
// the end of a context only during a call, so work that is stuck elsewhere would keep its locks, and the
// place in the pool that a successor in this process needs.
func acquire(ctx context.Context, db *pgxpool.Pool) (_ *pgx.Conn, release func(), _ error) {
	pooled, err := db.Acquire(ctx)
	if err != nil {
		return nil, nil, err
	}
	conn, socket, dropped := pooled.Conn(), pooled.Conn().PgConn().Conn(), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(dropped)
		pooled.Hijack()
		_ = socket.Close() // The work may be using conn. Only its socket is safe for concurrent use.
	})
	return conn, func() {
		if stop() {
			pooled.Release()
			return
		}
		<-dropped
		_ = conn.Close(ctx)
	}, nil
}

type pool struct{ db *pgxpool.Pool }

func (p pool) Exec(ctx context.Context, query string, args ...any) error {
	_, err := p.db.Exec(ctx, query, args...)
	return err
}

func (p pool) QueryRow(ctx context.Context, query string, args ...any) protocol.Row {
	return p.db.QueryRow(ctx, query, args...)
}

type transaction struct {
	pgx.Tx
	work    func(pgx.Tx) error
	release func()
}

func (t transaction) Count(ctx context.Context, query string) (int64, error) {
	tag, err := t.Exec(ctx, query)
	return tag.RowsAffected(), err
}

func (t transaction) Work() error { return t.work(t.Tx) }
func (t transaction) Release()    { t.release() }
