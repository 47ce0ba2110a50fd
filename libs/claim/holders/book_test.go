package holders

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/fleet"
	"github.com/tenure/tenure/libs/claim/internal/record"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

func at(ms int) time.Time { return time.UnixMilli(1_000_000 + int64(ms)) }

// A script feeds a book. Its times are in milliseconds, and its terms last 2,000.
type script struct {
	book
	revision int64
}

// write applies the change of one key. It first tells the book, twice a second, that nothing else has happened.
func (s *script) write(ms int, key, value string) {
	for !s.asOf.IsZero() && at(ms).Sub(s.asOf) > 500*time.Millisecond {
		s.apply(nil, s.asOf.Add(500*time.Millisecond))
	}
	s.change(ms, key, value, false)
}

// read is write for a change that is found by a read, after an outage.
func (s *script) read(ms int, key, value string) { s.change(ms, key, value, true) }

func (s *script) change(ms int, key, value string, listed bool) {
	s.revision++
	ev := store.Event{Key: key, Listed: listed}
	if value != "" {
		ev.KV = &mvccpb.KeyValue{Key: []byte(key), Value: []byte(value), CreateRevision: s.revision, ModRevision: s.revision, Version: 1}
	}
	s.apply([]store.Event{ev}, at(ms))
}

func pulse(state entry.State, holder string, token int64) string {
	return entry.EncodePulse(entry.Pulse{State: state, TermMillis: 2000, Holder: holder, Token: token, Began: at(-5000).UnixMilli()})
}

func (s *script) pulses(key, holder string, token int64, times ...int) {
	for _, ms := range times {
		s.write(ms, key, pulse(entry.Held, holder, token))
	}
}

func (s *script) record(ms int, r record.Record) {
	op := record.Of("k").Put(r)
	s.write(ms, string(op.KeyBytes()), string(op.ValueBytes()))
}

func TestBookShowsOnlyWhatItsEventsProve(t *testing.T) {
	claimOf := func(holder string) string {
		return entry.Encode(entry.Header{Holder: holder, Incarnation: holder}, nil)
	}
	for name, tc := range map[string]struct {
		key  string
		run  func(*script)
		want string // each tenure's holder, start, last sign of life, end and cause
	}{
		"a primary that pulses": {"k", func(s *script) { s.pulses("k", "a", 1, 0, 500); s.write(900, "other", "") }, "a 0 900 - "},
		"one that has stopped":  {"k", func(s *script) { s.pulses("k", "a", 1, 0, 500); s.write(1900, "other", "") }, "a 0 500 - "},
		"a crash":               {"k", func(s *script) { s.pulses("k", "a", 1, 0, 500); s.pulses("k", "b", 9, 2500) }, "a 0 500 2500 expired; b 2500 2500 - "},
		"a release, whose record has another clock": {"k", func(s *script) {
			s.pulses("k", "a", 1, 0, 500)
			s.write(700, "k", pulse(entry.Released, "a", 1))
			s.record(700, record.Record{Holder: "a", Token: 1, Start: at(30_000), End: at(30_690), Ended: "handover"})
		}, "a 0 700 700 handover"},
		"a pulse that was held up by an outage": {"k", func(s *script) {
			s.pulses("k", "a", 1, 0, 500)
			s.read(9000, "other", "")
			s.pulses("k", "a", 1, 9010, 9020)
			s.pulses("k", "a", 9, 9100)
		}, "a 0 500 9100 expired; a 9100 9100 - "},
		"a release after the term has expired": {"k", func(s *script) {
			s.pulses("k", "a", 1, 0, 500)
			s.write(9000, "k", pulse(entry.Released, "a", 1))
			s.record(9000, record.Record{Holder: "a", Token: 1, Start: at(0), End: at(2400), Ended: "expired"})
		}, "a 0 2400 2400 expired"},
		"a change while the watch was silent": {"k", func(s *script) {
			s.pulses("k", "a", 1, 0, 500)
			s.read(9000, "k", pulse(entry.Held, "b", 9))
		}, "a 0 500 9000 ; b -5000 -5000 - "},
		"a history with a crash": {"k", func(s *script) {
			s.record(0, record.Record{Holder: "a", Token: 1, Start: at(-900)})
			s.record(0, record.Record{Holder: "b", Token: 2, Start: at(-500), End: at(-400), Ended: "shutdown",
				Previous: record.Previous{Holder: "a", Token: 1, HeldAt: at(-800), Ended: "expired"}})
		}, "a -900 -800 -500 expired; b -500 -400 -400 shutdown"},
		"a claim": {"k", func(s *script) { s.write(0, "k", claimOf("a")); s.write(5000, "k", "") }, "a 0 5000 5000 "},
		"a shard whose worker has stopped": {"f/shards/1", func(s *script) {
			s.pulses("f/workers/w", "a", 1, 0)
			s.write(100, "f/shards/1", fleet.Slot{State: entry.Held, TermMillis: 2000, Holder: "a", Worker: "w"}.Encode())
			s.pulses("f/workers/w", "a", 1, 500, 1000)
			s.write(3000, "other", "")
		}, "a 100 1000 - "},
	} {
		t.Run(name, func(t *testing.T) {
			s := &script{book: newBook()}
			s.apply(nil, at(0))
			tc.run(s)
			var got []string
			for _, tenure := range (&Journal{book: s.book}).Tenures(tc.key) {
				ms := func(t time.Time) string {
					return map[bool]string{true: "-", false: fmt.Sprint(t.Sub(at(0)).Milliseconds())}[t.IsZero()]
				}
				got = append(got, strings.Join([]string{tenure.Holder, ms(tenure.Start), ms(tenure.HeldUntil), ms(tenure.End), tenure.Ended}, " "))
			}
			if got := strings.Join(got, "; "); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestBookForgetsTheOldestOfAnEndlessStreamOfNames(t *testing.T) {
	s, value := &script{book: newBook()}, entry.Encode(entry.Header{Holder: "a", Incarnation: "a"}, nil)
	s.write(0, "held", value)
	for i := range tenuresInAll * 5 / 4 {
		s.write(i, fmt.Sprint(i), value)
		s.write(i, fmt.Sprint(i), "")
	}
	if len(s.pages) > tenuresInAll*11/10+2 || s.pages["0"] != nil || s.pages["held"] == nil {
		t.Errorf("it has %d names", len(s.pages))
	}
}
