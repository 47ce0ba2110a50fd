//go:build postgres

package sqlfence_test

import (
	"context"
	"database/sql"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/tenure/tenure/libs/sqlfence"
	"github.com/tenure/tenure/libs/sqlfence/pgxfence"
)

// These types give both packages one shape, so that each test runs on both.
type (
	driver  func(b *bed, cfg *pgxpool.Config) pool
	pool    func(ctx context.Context, name string, token int64) (do, error)
	do      func(ctx context.Context, opts options, work func(tx) error) error
	options struct {
		level    level
		readOnly bool
	}
	level struct {
		name string
		sql  sql.IsolationLevel
	}
	tx struct {
		exec func(query string) error
		scan func(query string, into any) error
	}
)

// namedToken stands for claim.Token.
type namedToken int64

var (
	drivers = map[string]driver{"sql": openSQL, "pgx": openPgx}
	levels  = []level{
		{"read uncommitted", sql.LevelReadUncommitted}, {"read committed", sql.LevelReadCommitted},
		{"repeatable read", sql.LevelRepeatableRead}, {"serializable", sql.LevelSerializable},
	}
)

func (b *bed) config(role string, size int32) *pgxpool.Config {
	cfg, err := pgxpool.ParseConfig(server.URL(role, b.database))
	b.must(err)
	cfg.MaxConns = size
	return cfg
}

func (b *bed) pool(size int32) pool { return b.poolAs("app", size) }

func (b *bed) poolAs(role string, size int32) pool { return b.driver(b, b.config(role, size)) }

func openSQL(b *bed, cfg *pgxpool.Config) pool {
	db := stdlib.OpenDB(*cfg.ConnConfig)
	db.SetMaxOpenConns(int(cfg.MaxConns))
	db.SetMaxIdleConns(int(cfg.MaxConns))
	b.Cleanup(func() { _ = db.Close() })
	return func(ctx context.Context, name string, token int64) (do, error) {
		fence, err := sqlfence.Raise(ctx, db, name, namedToken(token))
		return func(ctx context.Context, opts options, work func(tx) error) error {
			adapted := func(t *sql.Tx) error {
				return work(tx{
					exec: func(query string) error { _, err := t.ExecContext(ctx, query); return err },
					scan: func(query string, into any) error { return t.QueryRowContext(ctx, query).Scan(into) },
				})
			}
			if opts == (options{}) {
				return fence.Do(ctx, adapted)
			}
			return fence.DoWith(ctx, sql.TxOptions{Isolation: opts.level.sql, ReadOnly: opts.readOnly}, adapted)
		}, err
	}
}

func openPgx(b *bed, cfg *pgxpool.Config) pool {
	db, err := pgxpool.NewWithConfig(b.ctx, cfg)
	b.must(err)
	b.Cleanup(db.Close)
	return func(ctx context.Context, name string, token int64) (do, error) {
		fence, err := pgxfence.Raise(ctx, db, name, namedToken(token))
		return func(ctx context.Context, opts options, work func(tx) error) error {
			adapted := func(t pgx.Tx) error {
				return work(tx{
					exec: func(query string) error { _, err := t.Exec(ctx, query); return err },
					scan: func(query string, into any) error { return t.QueryRow(ctx, query).Scan(into) },
				})
			}
			if opts == (options{}) {
				return fence.Do(ctx, adapted)
			}
			converted := pgx.TxOptions{IsoLevel: pgx.TxIsoLevel(opts.level.name)}
			if opts.readOnly {
				converted.AccessMode = pgx.ReadOnly
			}
			return fence.DoWith(ctx, converted, adapted)
		}, err
	}
}
