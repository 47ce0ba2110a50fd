package sqlfence_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/tenure/tenure/libs/sqlfence"
)

func Example() {
	db, err := sql.Open("pgx", "postgres:///billing")
	if err != nil {
		log.Print(err)
		return
	}
	defer db.Close()

	// The context, the key and the token are those of a claim, a term or a shard.
	work := func(ctx context.Context, key string, token int64) error {
		fence, err := sqlfence.Raise(ctx, db, key, token)
		if err != nil {
			return err
		}
		return fence.Do(ctx, func(tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, "UPDATE invoices SET closed = true WHERE due < now()")
			return err
		})
	}

	var stale *sqlfence.StaleError
	if err := work(context.Background(), "/billing/primary", 42); errors.As(err, &stale) {
		log.Printf("token %d has taken over", stale.Newest)
	} else if err != nil {
		log.Print(err)
	}
}

// If holders may not create tables, a migration creates this one and lets them use it.
func ExampleSchema() {
	fmt.Println(sqlfence.Schema + ";\nGRANT SELECT, INSERT, UPDATE, DELETE ON tenure_fences TO billing;")
	// Output:
	// CREATE TABLE IF NOT EXISTS tenure_fences (
	// 	name  text   NOT NULL,
	// 	token bigint NOT NULL,
	// 	id    bigint NOT NULL UNIQUE,
	// 	PRIMARY KEY (name, token)
	// );
	// GRANT SELECT, INSERT, UPDATE, DELETE ON tenure_fences TO billing;
}
