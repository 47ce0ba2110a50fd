//go:build postgres

package postgres_test

import (
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

var rounds = flag.Int("rounds", 1, "how often to apply each fault")

func TestFleetKeepsItsLedgerWholeUnderFaults(t *testing.T) {
	timeout := time.Duration(2+2**rounds) * time.Minute
	b := harness.NewTestbed(t, harness.Build(harness.NewScope(t, 10*time.Minute+timeout), "-tags=postgres", "./e2e/tests/postgres/worker"), timeout)
	b.PollInterval = 50 * time.Millisecond
	b.StartEmbeddedEtcd(claimtest.Config{})
	url := b.StartPostgres()
	db, err := sql.Open("pgx", url)
	b.Must(err)
	defer db.Close()
	_, err = db.ExecContext(b.Ctx, "CREATE TABLE ledger (shard text, number bigint, token bigint, worker text, id bigserial)")
	b.Must(err)
	count := func(query string, args ...any) (n int) {
		b.Must(db.QueryRowContext(b.Ctx, query, args...).Scan(&n))
		return n
	}
	// awaitWrites waits until each of some workers has written, and they have together written to every shard.
	awaitWrites := func(workers int, except string) {
		since := count("SELECT coalesce(max(id), 0) FROM ledger")
		b.Until(fmt.Sprintf("%d workers write to all shards", workers), func() bool {
			return count("SELECT (count(DISTINCT shard) = 6 AND count(DISTINCT worker) = $3)::int FROM ledger WHERE id > $1 AND worker <> $2", since, except, workers) == 1
		})
	}

	workers, links := make([]*harness.Process, 3), []*claimtest.Link{b.Link(), b.Link(), b.Link()}
	start := func(i int) {
		name := fmt.Sprint("worker-", i)
		workers[i] = b.Start(name, "worker", name, links[i].Endpoint(), url)
	}
	for i := range workers {
		start(i)
	}
	faults := map[string]func(i int) (undo func()){
		"frozen": func(i int) func() {
			b.Must(workers[i].Freeze())
			return func() { b.Must(workers[i].Resume()) }
		},
		"killed": func(i int) func() {
			workers[i].Kill()
			return func() { start(i) }
		},
		"stopped": func(i int) func() {
			workers[i].Terminate()
			return func() { start(i) }
		},
		"cut off from etcd, whose keys are deleted": func(i int) func() {
			links[i].Cut()
			_, err := b.Client.Delete(b.Ctx, "/ledger", clientv3.WithPrefix())
			b.Must(err)
			return links[i].Heal
		},
	}
	for range *rounds {
		for name, apply := range faults {
			awaitWrites(3, "")
			i := rand.IntN(len(workers)) //nolint:gosec // It is not a secret.
			t.Logf("%s is %s", workers[i].Name, name)
			undo := apply(i)
			awaitWrites(2, workers[i].Name)
			undo()
		}
	}
	awaitWrites(3, "")

	if n := count("SELECT count(*) - count(DISTINCT (shard, number)) FROM ledger"); n > 0 {
		t.Errorf("%d numbers were booked twice", n)
	}
	if n := count("SELECT count(*) FROM (SELECT token < lag(token) OVER (PARTITION BY shard ORDER BY id) AS stale FROM ledger) rows WHERE stale"); n > 0 {
		t.Errorf("%d writes of a former owner landed", n)
	}
	t.Logf("%d entries were booked in %d tenures", count("SELECT count(*) FROM ledger"), count("SELECT count(DISTINCT (shard, token)) FROM ledger"))
}
