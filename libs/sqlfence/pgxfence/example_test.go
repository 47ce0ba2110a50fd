package pgxfence_test

import (
	"context"
	"log"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tenure/tenure/libs/sqlfence/pgxfence"
)

func Example() {
	pool, err := pgxpool.New(context.Background(), "postgres:///billing")
	if err != nil {
		log.Print(err)
		return
	}
	defer pool.Close()

	// The context, the key and the token are those of a claim, a term or a shard.
	work := func(ctx context.Context, key string, token int64) error {
		fence, err := pgxfence.Raise(ctx, pool, key, token)
		if err != nil {
			return err
		}
		return fence.Do(ctx, func(tx pgx.Tx) error {
			_, err := tx.Exec(ctx, "UPDATE invoices SET closed = true WHERE due < now()")
			return err
		})
	}
	if err := work(context.Background(), "/billing/primary", 42); err != nil {
		log.Print(err)
	}
}
