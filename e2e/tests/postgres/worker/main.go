//go:build postgres

// Command worker is a whole worker of a fleet that writes to PostgreSQL. Its arguments are its name, an
// etcd endpoint and the database's URL.
package main

import (
	"context"
	"database/sql"
	"errors"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/claim/shard"
	"github.com/tenure/tenure/libs/sqlfence"
)

func main() {
	if err := run(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func run(name, endpoint, url string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	etcd, etcdErr := etcdflags.NewClient(clientv3.Config{Endpoints: []string{endpoint}})
	db, dbErr := sql.Open("pgx", url)
	if err := errors.Join(etcdErr, dbErr); err != nil {
		return err
	}
	return shard.Run(ctx, etcd, "/ledger", shard.Config{Name: name, Shards: shard.Numbered(6), Term: 3 * time.Second}, func(ctx context.Context, s *shard.Shard) error {
		fence, err := sqlfence.Raise(ctx, db, s.Key(), s.Token())
		for err == nil {
			// The transaction ignores ctx, so that only the fence can stop it.
			err = errors.Join(fence.Do(context.WithoutCancel(ctx), func(tx *sql.Tx) error { return book(context.WithoutCancel(ctx), tx, name, s) }), ctx.Err())
		}
		return err
	})
}

// book reads a number and writes the next, without a lock. It is slow, so that most faults find it at work.
func book(ctx context.Context, tx *sql.Tx, worker string, s *shard.Shard) error {
	var last int64
	if err := tx.QueryRowContext(ctx, "SELECT count(*) FROM ledger WHERE shard = $1", s.Name()).Scan(&last); err != nil {
		return err
	}
	time.Sleep(100 * time.Millisecond)
	_, err := tx.ExecContext(ctx, "INSERT INTO ledger VALUES ($1, $2, $3, $4)", s.Name(), last+1, int64(s.Token()), worker)
	return err
}
