//go:build postgres

package sqlfence_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/tenure/tenure/libs/sqlfence"
)

func (b *bed) startRaise(ctx context.Context, p pool, name string, token int64) (wait func() error) {
	wait = b.start(func() error { _, err := p(ctx, name, token); return err })
	b.until(1, fmt.Sprint("SELECT count(*) FROM tenure_fences WHERE token = ", token))
	return wait
}

func TestFrozenHolderIsEndedAndCommitsNothing(t *testing.T) {
	eachLevel(t, func(b *bed) {
		former := b.raise(b.pool(2), "a", 1)
		writer, reader := former.freeze(b.ctx, options{}), former.freeze(b.ctx, options{readOnly: true})
		b.must(b.raise(b.pool(1), "a", 2).write())
		b.wantStale(writer(), 1, 2)
		b.wantStale(reader(), 1, 2)
		b.wantWrites("2")
	})
}

func TestBusyHolderWithAQueueDoesNotBlockTheRaise(t *testing.T) {
	eachLevel(t, func(b *bed) {
		former := b.raise(b.pool(4), "a", 1)
		var queue []func() error
		for range 200 {
			queue = append(queue, b.start(func() error {
				return former.do(b.ctx, options{}, func(tx tx) error {
					return errors.Join(former.insert(tx), tx.exec("SELECT pg_sleep(3600)"))
				})
			}))
		}
		b.until(4, backends("wait_event = 'PgSleep'"))
		b.must(b.raise(b.pool(1), "a", 2).write())
		for _, wait := range queue {
			b.wantStale(wait(), 1, 2)
		}
		b.wantWrites("2")
	})
}

func TestRaiseEndsNoBystander(t *testing.T) {
	eachDriver(t, func(b *bed) {
		p := b.pool(8)
		former := b.raise(p, "a", 1)
		bystanders := []func() error{
			b.raise(p, "b", 1).freeze(b.ctx, options{}),
			b.begin("SELECT FROM tenure_fences, writes").Commit,
		}
		// A copy of the database has the same name, token and id.
		copied := newBed(b.T, b.driver, "read committed")
		copied.exec(sqlfence.Schema + fmt.Sprintf("; GRANT ALL ON tenure_fences TO app; INSERT INTO tenure_fences VALUES ('a', 1, %d)",
			b.number("SELECT id FROM tenure_fences WHERE name = 'a'")))
		bystanders = append(bystanders, copied.raise(copied.pool(1), "a", 1).freeze(b.ctx, options{}))

		frozen := former.freeze(b.ctx, options{})
		b.raise(b.poolAs("postgres", 1), "a", 2)
		b.wantStale(frozen(), 1, 2)
		for _, commit := range bystanders {
			b.must(commit())
		}
	})
}

func TestRaiseWaitsForALockThatIsNotAFormerHolders(t *testing.T) {
	eachLevel(t, func(b *bed) {
		p := b.pool(2)
		former := b.raise(p, "a", 1)
		bystander := b.begin("SELECT FROM tenure_fences FOR SHARE")
		former.freeze(b.ctx, options{})
		ctx, giveUp := context.WithCancelCause(b.ctx)
		raise := b.startRaise(ctx, b.poolAs("postgres", 1), "a", 2)
		b.until(1, "SELECT (("+backends("usename = 'app'")+") = 0)::int") // The former holder has been ended.
		b.wantStale(former.write(), 1, 2)

		cause := errors.New("gave up")
		giveUp(cause)
		if err := raise(); !errors.Is(err, cause) {
			b.Fatalf("got %v", err)
		}
		b.must(bystander.Commit())
		b.must(b.raise(p, "a", 2).write())
		b.wantWrites("2")
	})
}

func TestRepeatedOrStaleRaiseSparesTheHolder(t *testing.T) {
	eachDriver(t, func(b *bed) {
		p := b.pool(3)
		thaw := b.raise(p, "a", 5).freeze(b.ctx, options{})
		_, err := p(b.ctx, "a", 4)
		b.wantStale(err, 4, 5)

		// Two raises that overlap can leave an older row. While it is locked, a repeated raise looks for
		// backends to end. The one that it should end shows that it has looked.
		b.exec("INSERT INTO tenure_fences VALUES ('a', 3, 3)")
		former := b.begin("SELECT pg_advisory_xact_lock_shared(3) FROM tenure_fences WHERE id = 3 FOR SHARE")
		b.must(b.raise(b.poolAs("postgres", 1), "a", 5).write())
		if former.Commit() == nil {
			b.Fatal("the former holder's backend was not ended")
		}
		b.must(thaw())
		b.wantWrites("5 5")
	})
}

func TestNewerOfTwoSuccessorsWins(t *testing.T) {
	eachLevel(t, func(b *bed) {
		p := b.pool(2)
		b.raise(p, "a", 1)
		hold := b.begin("SELECT FROM tenure_fences FOR SHARE")
		older := b.startRaise(b.ctx, p, "a", 2)
		newer := b.start(func() error { _, err := p(b.ctx, "a", 3); return err })
		b.wantStale(older(), 2, 3)
		b.must(hold.Commit())
		b.must(newer())
		if n := b.number("SELECT sum(token)::int FROM tenure_fences"); n != 3 {
			b.Fatalf("the remaining tokens add up to %d", n)
		}
	})
}

func TestFleetCreatesTheTableAtOnce(t *testing.T) {
	eachLevel(t, func(b *bed) {
		p := b.pool(16)
		b.parallel(64, func(i int) error { _, err := p(b.ctx, fmt.Sprint("shard-", i), 1); return err })
		if n := b.number("SELECT count(*) FROM tenure_fences"); n != 64 {
			b.Fatalf("got %d rows", n)
		}
	})
}

func TestMissingPrivilegeIsNamed(t *testing.T) {
	eachDriver(t, func(b *bed) {
		other := b.poolAs("other", 1)
		if _, err := other(b.ctx, "a", 1); !strings.Contains(fmt.Sprint(err), "sqlfence.Schema") {
			b.Fatalf("without the table: got %v", err)
		}
		b.exec(sqlfence.Schema + "; GRANT SELECT, INSERT, UPDATE, DELETE ON tenure_fences TO PUBLIC")
		frozen := b.raise(b.pool(1), "a", 1).freeze(b.ctx, options{})
		if _, err := other(b.ctx, "a", 2); !strings.Contains(fmt.Sprint(err), "grant this one pg_signal_backend") {
			b.Fatalf("as another role: got %v", err)
		}
		b.must(b.raise(b.poolAs("signaller", 1), "a", 2).write())
		b.wantStale(frozen(), 1, 2)
		b.must(b.raise(other, "a", 3).write()) // With no open transaction to end, it needs no privilege.
		b.wantWrites("2 3")
	})
}

func TestNamesAreOnlyText(t *testing.T) {
	eachDriver(t, func(b *bed) {
		p := b.pool(1)
		names := []string{"a", "A", "a ", "%", `'; DROP TABLE writes; --`, `\'`, `"`, "$1", "$$", "%d", "\n", "分片/é", strings.Repeat("é", 1000)}
		for i, name := range names {
			// Each token is older than the one before, so two names that were confused would be refused.
			token := math.MaxInt64 - int64(i)
			b.must(b.raise(p, name, token).write())
			var stored string
			b.must(b.admin.QueryRowContext(b.ctx, "SELECT name FROM tenure_fences WHERE token = $1", token).Scan(&stored))
			if stored != name {
				b.Fatalf("%q was stored as %q", name, stored)
			}
		}
	})
}
