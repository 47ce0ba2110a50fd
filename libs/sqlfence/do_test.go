//go:build postgres

package sqlfence_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tenure/tenure/libs/sqlfence"
)

func TestFormerHolderCannotWrite(t *testing.T) {
	eachLevel(t, func(b *bed) {
		p := b.pool(1)
		former := b.raise(p, "a", 1)
		b.must(former.write())
		successor := b.raise(p, "a", 2)
		for _, readOnly := range []bool{false, true} {
			b.wantStale(former.do(b.ctx, options{readOnly: readOnly}, func(tx) error { b.Error("the work ran"); return nil }), 1, 2)
		}
		_, err := p(b.ctx, "a", 1)
		b.wantStale(err, 1, 2)
		b.must(successor.write())
		b.wantWrites("1 2")
		if n := b.number("SELECT count(*) FROM tenure_fences"); n != 1 {
			b.Fatalf("the name has %d rows", n)
		}
	})
}

func TestHolderRunsTransactionsSideBySide(t *testing.T) {
	eachLevel(t, func(b *bed) {
		h := b.raise(b.pool(2), "a", 1)
		thaw := h.freeze(b.ctx, options{})
		b.must(h.write())
		b.wantWrites("1")
		b.must(thaw())
		b.wantWrites("1 1")
	})
}

func TestSnapshotFromBeforeTheRaiseIsRefused(t *testing.T) {
	eachLevel(t, func(b *bed) {
		former := b.raise(b.pool(1), "a", 1)
		// This is a raise that stops in the middle, so that the guard takes its snapshot and then waits.
		raise := b.begin("INSERT INTO tenure_fences VALUES ('a', 2, 2); DELETE FROM tenure_fences WHERE token = 1")
		write := b.start(former.write)
		b.until(1, backends("wait_event_type = 'Lock'"))
		b.must(raise.Commit())
		b.wantStale(write(), 1, 2)
		b.wantWrites("")
	})
}

func TestOptionsApplyAndDoNotOutliveTheTransaction(t *testing.T) {
	eachDriver(t, func(b *bed) {
		h := b.raise(b.pool(1), "a", 1)
		for _, level := range levels {
			var got string
			err := h.do(b.ctx, options{level, true}, func(tx tx) error {
				return errors.Join(tx.scan("SHOW transaction_isolation", &got), h.insert(tx))
			})
			if got != level.name || !strings.Contains(fmt.Sprint(err), "read-only transaction") {
				b.Fatalf("a read-only transaction at %s ran at %s, and its write returned %v", level.name, got, err)
			}
			b.must(h.do(b.ctx, options{level, true}, func(tx tx) error { return tx.exec("SELECT FROM writes") }))
			b.must(h.do(b.ctx, options{level, false}, h.insert))
		}
		b.wantWrites("1 1 1 1")
	})
}

func TestFailedWorkIsRolledBack(t *testing.T) {
	eachDriver(t, func(b *bed) {
		h, failure := b.raise(b.pool(1), "a", 1), errors.New("no")
		if err := h.do(b.ctx, options{}, func(tx tx) error { b.must(h.insert(tx)); return failure }); !errors.Is(err, failure) {
			b.Fatalf("got %v", err)
		}
		func() {
			defer func() {
				if value := recover(); value != "no" {
					b.Errorf("recovered %v", value)
				}
			}()
			_ = h.do(b.ctx, options{}, func(tx tx) error { b.must(h.insert(tx)); panic("no") })
		}()
		if h.do(b.ctx, options{}, func(tx tx) error { b.must(h.insert(tx)); _ = tx.exec("SELECT 1/0"); return nil }) == nil {
			b.Fatal("a transaction with a failed statement was reported as committed")
		}
		b.must(h.write())
		b.wantWrites("1")
	})
}

func TestDeletedRowRefusesEveryoneUntilTheNextRaise(t *testing.T) {
	eachLevel(t, func(b *bed) {
		p := b.pool(1)
		former, current := b.raise(p, "a", 1), b.raise(p, "a", 2)
		b.exec("DELETE FROM tenure_fences")
		for _, h := range []holder{former, current} {
			if err := h.write(); !errors.Is(err, sqlfence.ErrNotRaised) {
				b.Fatalf("token %d: got %v", h.token, err)
			}
		}
		b.must(b.raise(p, "a", 2).write())
		b.wantStale(former.write(), 1, 2)
		b.wantWrites("2")
	})
}

func TestEndedContextFreesAnExhaustedPoolAndIsTheCause(t *testing.T) {
	eachDriver(t, func(b *bed) {
		p, lost := b.pool(2), errors.New("the term is over")
		former := b.raise(p, "a", 1)
		term, end := context.WithCancelCause(b.ctx)
		thaws := []func() error{former.freeze(term, options{}), former.freeze(term, options{})}
		end(lost)
		b.must(b.raise(p, "a", 2).write())
		for _, thaw := range thaws {
			if err := thaw(); !errors.Is(err, lost) {
				b.Fatalf("got %v", err)
			}
		}
		b.wantWrites("2")
	})
}

// A countingConn counts requests: the client waits for an answer after each write.
type countingConn struct {
	net.Conn
	trips *atomic.Int64
}

func (c countingConn) Write(p []byte) (int, error) {
	if !bytes.Contains(p, []byte("-- ping")) { // Pools check a connection that has been idle.
		c.trips.Add(1)
	}
	return c.Conn.Write(p)
}

func TestFenceCostsOneRoundTrip(t *testing.T) {
	eachDriver(t, func(b *bed) {
		modes := []pgx.QueryExecMode{
			pgx.QueryExecModeCacheStatement, pgx.QueryExecModeCacheDescribe, pgx.QueryExecModeDescribeExec,
			pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol,
		}
		for i, mode := range modes {
			var trips atomic.Int64
			cfg := b.config("app", 1)
			cfg.ConnConfig.DefaultQueryExecMode = mode
			cfg.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := new(net.Dialer).DialContext(ctx, network, address)
				return countingConn{conn, &trips}, err
			}
			h := b.raise(b.driver(b, cfg), "a", int64(i+1))
			for _, level := range levels {
				for _, readOnly := range []bool{false, true} {
					for _, result := range []error{nil, errors.New("roll back")} {
						trips.Store(0)
						err := h.do(b.ctx, options{level, readOnly}, func(tx tx) error { b.must(tx.exec("SELECT")); return result })
						if n := trips.Load(); n != 4 || !errors.Is(err, result) {
							b.Fatalf("%v, %s, read-only %v: %v after %d round trips, want BEGIN, the guard, the work and the end",
								mode, level.name, readOnly, err, n)
						}
					}
				}
			}
		}
	})
}

// This is what a pooler in transaction mode needs.
func TestNothingIsLeftInTheSession(t *testing.T) {
	eachDriver(t, func(b *bed) {
		cfg := b.config("app", 1)
		cfg.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec
		b.raise(b.pool(1), "a", 1).freeze(b.ctx, options{})
		h := b.raise(b.driver(b, cfg), "a", 2)
		b.must(h.do(b.ctx, options{readOnly: true}, func(tx) error { return nil }))
		locks := b.number("SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE usename = 'app' AND state = 'idle' AND datname = current_database()")
		var kept int
		b.must(h.do(b.ctx, options{}, func(tx tx) error {
			return tx.scan(`SELECT (SELECT count(*) FROM pg_prepared_statements) +
				(SELECT count(*) FROM pg_settings WHERE source = 'session' AND name NOT LIKE 'transaction\_%')`, &kept)
		}))
		if locks != 0 || kept != 0 {
			b.Fatalf("the session kept %d locks, and %d statements and settings", locks, kept)
		}
	})
}

func TestThousandCallersCommitInTheOrderOfTheirTokens(t *testing.T) {
	eachLevel(t, func(b *bed) {
		p := b.pool(8)
		first := b.raise(p, "a", 1)
		b.parallel(1000, func(int) error { return first.write() })

		// Now every twentieth caller is a successor, with a pool that the others cannot fill.
		successors, last := b.pool(8), b.pool(1)
		b.parallel(1000, func(i int) error {
			h, own, err := first, successors, error(nil)
			if i == 999 {
				own = last
			}
			if i%20 == 19 {
				h.token = int64(i)
				h.do, err = own(b.ctx, "a", h.token)
			}
			if err == nil {
				err = h.write()
			}
			if h.token == 999 {
				return err
			}
			return nil // Anyone else may be refused, or ended.
		})
		if n := b.number("SELECT count(*) FROM (SELECT token < lag(token) OVER (ORDER BY n) AS late FROM writes) w WHERE late"); n != 0 {
			b.Fatalf("%d writes came after a successor's", n)
		}
		if n := b.number("SELECT count(*) FROM writes"); n < 1001 {
			b.Fatalf("only %d writes were committed", n)
		}
	})
}
