//go:build postgres

package sqlfence_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenure/tenure/libs/sqlfence"
	"github.com/tenure/tenure/libs/sqlfence/pgtest"
)

var (
	server    *pgtest.Server
	superuser *sql.DB
	databases atomic.Int64
)

func TestMain(m *testing.M) {
	var err error
	if server, err = pgtest.Start(context.Background()); err != nil {
		log.Fatal(err)
	}
	if superuser, err = sql.Open("pgx", server.URL("postgres", "postgres")); err == nil {
		_, err = superuser.ExecContext(context.Background(), `CREATE ROLE app LOGIN; CREATE ROLE other LOGIN;
			CREATE ROLE signaller LOGIN IN ROLE pg_signal_backend`)
	}
	if err == nil {
		m.Run()
		err = superuser.Close()
	}
	if err := errors.Join(err, server.Close()); err != nil {
		log.Fatal(err)
	}
}

// A bed is one test's database. It has a table of writes, and the role app may create tables in it.
type bed struct {
	*testing.T
	ctx      context.Context
	driver   driver
	database string
	admin    *sql.DB
}

// eachDriver runs a test through database/sql and through pgx.
func eachDriver(t *testing.T, test func(*bed)) {
	t.Parallel()
	for name, d := range drivers {
		t.Run(name, func(t *testing.T) { test(newBed(t, d, "read committed")) })
	}
}

// eachLevel is eachDriver with each isolation level as the database's default, so that the level also
// applies to the statements of a raise.
func eachLevel(t *testing.T, test func(*bed)) {
	t.Parallel()
	for name, d := range drivers {
		for _, level := range levels {
			t.Run(name+"/"+level.name, func(t *testing.T) { test(newBed(t, d, level.name)) })
		}
	}
}

func newBed(t *testing.T, d driver, level string) *bed {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	b := &bed{T: t, ctx: ctx, driver: d, database: fmt.Sprint("test", databases.Add(1))}
	_, err := superuser.ExecContext(ctx, "CREATE DATABASE "+b.database)
	b.must(err)
	b.admin, err = sql.Open("pgx", server.URL("postgres", b.database)+"&default_transaction_isolation=read%20committed")
	b.must(err)
	t.Cleanup(func() { _ = b.admin.Close() })
	b.exec(fmt.Sprintf(`ALTER DATABASE %s SET default_transaction_isolation = '%s';
		CREATE TABLE writes (token bigint, n bigserial); GRANT ALL ON writes, writes_n_seq TO PUBLIC;
		REVOKE CREATE ON SCHEMA public FROM PUBLIC; GRANT CREATE ON SCHEMA public TO app`, b.database, level))
	return b
}

func (b *bed) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bed) exec(query string) {
	b.Helper()
	_, err := b.admin.ExecContext(b.ctx, query)
	b.must(err)
}

func (b *bed) number(query string) (n int) {
	b.Helper()
	b.must(b.admin.QueryRowContext(b.ctx, query).Scan(&n))
	return n
}

// until waits until a query returns at least n.
func (b *bed) until(n int, query string) {
	b.Helper()
	for tick := time.Tick(2 * time.Millisecond); b.number(query) < n; {
		<-tick
	}
}

// backends returns a query that counts this database's backends for which a condition holds.
func backends(condition string) string {
	return "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND " + condition
}

func (b *bed) wantWrites(want string) {
	b.Helper()
	var got string
	b.must(b.admin.QueryRowContext(b.ctx, "SELECT coalesce(string_agg(token::text, ' ' ORDER BY n), '') FROM writes").Scan(&got))
	if got != want {
		b.Fatalf("the tokens of the committed writes are %q, want %q", got, want)
	}
}

func (b *bed) wantStale(err error, token, newest int64) {
	b.Helper()
	var stale *sqlfence.StaleError
	if !errors.As(err, &stale) || stale.Token != token || stale.Newest != newest {
		b.Fatalf("got %v, want token %d to be stale because of %d", err, token, newest)
	}
}

// begin opens a superuser's transaction that is not fenced, and runs a query in it.
func (b *bed) begin(query string) *sql.Tx {
	b.Helper()
	tx, err := b.admin.BeginTx(b.ctx, nil)
	b.must(err)
	_, err = tx.ExecContext(b.ctx, query)
	b.must(err)
	return tx
}

// start runs a call in the background, and returns a function that waits for its result.
func (b *bed) start(call func() error) (wait func() error) {
	result := make(chan error, 1)
	go func() { result <- call() }()
	wait = sync.OnceValue(func() error { return <-result })
	b.Cleanup(func() { _ = wait() })
	return wait
}

// A holder is a raised fence.
type holder struct {
	do
	bed   *bed
	token int64
}

func (b *bed) raise(p pool, name string, token int64) holder {
	b.Helper()
	do, err := p(b.ctx, name, token)
	b.must(err)
	return holder{do, b, token}
}

func (h holder) insert(tx tx) error {
	return tx.exec(fmt.Sprintf("INSERT INTO writes VALUES (%d)", h.token))
}

func (h holder) write() error { return h.do(h.bed.ctx, options{}, h.insert) }

// freeze returns once the holder has written in a transaction that stays open, whatever happens to ctx.
// Thaw lets the transaction go on to one more statement and its commit, and returns the result.
func (h holder) freeze(ctx context.Context, opts options) (thaw func() error) {
	h.bed.Helper()
	inside, resume := make(chan error, 2), make(chan struct{})
	wait := h.bed.start(func() error {
		err := h.do(ctx, opts, func(tx tx) (err error) {
			if !opts.readOnly {
				err = h.insert(tx)
			}
			inside <- err
			<-resume
			return tx.exec("SELECT")
		})
		inside <- err
		return err
	})
	thaw = sync.OnceValue(func() error { close(resume); return wait() })
	h.bed.Cleanup(func() { _ = thaw() })
	h.bed.must(<-inside)
	return thaw
}

func (b *bed) parallel(n int, call func(i int) error) {
	b.Helper()
	var calls sync.WaitGroup
	errs := make([]error, n)
	for i := range n {
		calls.Go(func() { errs[i] = call(i) })
	}
	calls.Wait()
	b.must(errors.Join(errs...))
}
