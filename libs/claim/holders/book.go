package holders

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/fleet"
	"github.com/tenure/tenure/libs/claim/internal/record"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// The limits that [Journal] states.
const (
	tenuresPerName = 1000
	waitsPerName   = 100
	tenuresInAll   = 200_000
	dataSize       = 512
)

// A book is the pure core of a [Journal]: it has no clock and makes no request.
type book struct {
	asOf   time.Time
	pages  map[string]*page
	fleets map[fleet.Keys]bool
	added  int // tenures since the last count
}

// A page is what is known of one name.
type page struct {
	kind    Kind
	now     Holding   // what is at the key
	seenAt  time.Time // when that arrived
	pulseAt time.Time // when a pulse last showed that its holder was alive
	// forgotten is the end of the last tenure that was dropped.
	forgotten time.Time
	tenures   []Tenure // by token
	waits     []Wait
}

func newBook() book { return book{pages: map[string]*page{}, fleets: map[fleet.Keys]bool{}} }

// isTenures reports whether a key is one that a claim, an election or a fleet has written.
func isTenures(kv *mvccpb.KeyValue) bool {
	key := string(kv.Key)
	return strings.Contains(key, record.Suffix) || decode(key, kv).Kind != ""
}

func (b *book) isWorker(key string) bool {
	i := strings.LastIndex(key, "/workers/")
	return i >= 0 && b.fleets[fleet.Keys(key[:i])]
}

func (b *book) page(key string) *page {
	if b.pages[key] == nil {
		b.pages[key] = &page{}
	}
	return b.pages[key]
}

// apply takes changes that arrived at now, and that leave the book up to date.
func (b *book) apply(events []store.Event, now time.Time) {
	recorded := map[*page]bool{}
	for _, ev := range events {
		if name, rest, ok := strings.Cut(ev.Key, record.Suffix); ok {
			if shard, _, isShard := strings.Cut(strings.TrimPrefix(rest, "shards/"), "/"); isShard {
				name = fleet.Keys(name).Shard(shard)
			}
			if ev.KV == nil {
				continue
			}
			if r, ok := record.Decode(ev.KV); ok {
				b.addRecord(b.page(name), r)
				recorded[b.page(name)] = true
			}
		} else if name, _, ok := strings.Cut(ev.Key, entry.QueueSuffix); ok {
			b.addWait(name, ev, now)
		} else {
			b.addHolding(ev, now)
		}
	}
	for p := range recorded {
		p.endUnrecorded(now)
	}
	if b.asOf = now; b.added > tenuresInAll/10 {
		b.forgetOldest()
	}
}

func byToken(t Tenure, token claim.Token) int { return cmp.Compare(t.Token, token) }

func (p *page) has(token claim.Token) bool {
	_, found := slices.BinarySearchFunc(p.tenures, token, byToken)
	return found
}

// tenure returns the page's tenure with a token, which it adds if necessary.
func (b *book) tenure(p *page, token claim.Token, holder string) *Tenure {
	if len(p.tenures) > tenuresPerName {
		p.tenures, p.forgotten = p.tenures[1:], cmp.Or(p.tenures[0].End, p.tenures[1].Start)
	}
	i, found := slices.BinarySearchFunc(p.tenures, token, byToken)
	if !found {
		p.tenures, b.added = slices.Insert(p.tenures, i, Tenure{Holder: holder, Token: token}), b.added+1
	}
	return &p.tenures[i]
}

func (b *book) addHolding(ev store.Event, now time.Time) {
	next := decode(ev.Key, ev.KV)
	if next.Kind == "" && b.pages[ev.Key] == nil {
		return
	}
	if keys, _, _ := fleet.ParseShardKey(ev.Key); next.Kind == Shard {
		b.fleets[keys] = true
	}
	p := b.page(ev.Key)
	if was := p.now; was.Token != 0 && was.Token != next.Token {
		b.end(p, next, ev.Listed, now)
	}
	if next.Token != 0 && next.Token != p.now.Token {
		t := b.tenure(p, next.Token, next.Holder)
		if t.Start = now; ev.Listed {
			t.Start = next.Since
		}
		t.HeldUntil, t.End, p.pulseAt = t.Start, time.Time{}, time.Time{}
		if _, data := entry.Decode(ev.KV.Value); next.TermLength == 0 {
			t.Data = string(data[:min(len(data), dataSize)])
		}
	}
	// A pulse after a long silence, or in a burst, may be a late one whose holder has given its term up since.
	if !ev.Listed && next.Token != 0 && (next.Token != p.now.Token || record.IsTimely(now.Sub(p.seenAt), next.TermLength)) {
		p.pulseAt = now
	}
	p.kind, p.now, p.seenAt = cmp.Or(next.Kind, p.kind), next, now
	if ev.KV == nil && len(p.tenures) == 0 {
		delete(b.pages, ev.Key)
	}
}

// end ends the page's current tenure, because next has replaced it.
func (b *book) end(p *page, next Holding, listed bool, now time.Time) {
	t := b.tenure(p, p.now.Token, p.now.Holder)
	if t.HeldUntil, t.End = b.lastSignOfLife(p, *t), now; listed {
		return // It is not known when or how.
	}
	switch how := howEnded(p.now, next); {
	case p.now.TermLength == 0: // A claim's key is deleted, however it ends.
		t.HeldUntil = now
	case how == Released:
		// A holder also releases a term that has expired. Its record then says when that was.
		if t.Ended = cmp.Or(t.Ended, record.Released); now.Sub(t.HeldUntil) < p.now.TermLength {
			t.HeldUntil = now
		}
	case how == Revoked:
		t.Ended = record.Revoked
	case how == Replaced && next.Token != 0:
		t.Ended = record.Expired
	default:
		t.Ended = record.Deleted
	}
}

// renewer returns the page whose pulses renew a term or a shard. It is nil for a claim, or if the worker is gone.
func (b *book) renewer(p *page) *page {
	if p.now.Kind == Term {
		return p
	}
	return b.pages[p.now.worker]
}

// lastSignOfLife returns when the page's current tenure was last seen to be held.
func (b *book) lastSignOfLife(p *page, t Tenure) time.Time {
	if p.now.TermLength == 0 {
		return b.asOf
	}
	if r := b.renewer(p); r != nil && r.pulseAt.After(t.HeldUntil) {
		return r.pulseAt
	}
	return t.HeldUntil
}

// upToNow brings HeldUntil up to date, if the tenure is the current one.
func (b *book) upToNow(p *page, t Tenure) Tenure {
	if t.Token != p.now.Token {
		return t
	}
	t.HeldUntil, t.End = b.lastSignOfLife(p, t), time.Time{}
	// Allow for two pulses, and for a little delay.
	patience := max(p.now.TermLength/2, time.Second) + p.now.TermLength/8
	if r := b.renewer(p); r != nil && r.now.Token != 0 && b.asOf.Sub(r.pulseAt) < patience {
		t.HeldUntil = b.asOf
	}
	return t
}

// addRecord adds what a record says. What the journal has seen itself stands, because that is all on one clock.
func (b *book) addRecord(p *page, r record.Record) {
	if before := r.Previous; before.Token != 0 && p.has(claim.Token(before.Token)) {
		t := b.tenure(p, claim.Token(before.Token), before.Holder)
		if t.Ended = cmp.Or(t.Ended, before.Ended); t.HeldUntil.Equal(t.Start) && before.HeldAt.After(t.Start) {
			t.HeldUntil = before.HeldAt
		}
	}
	t := b.tenure(p, claim.Token(r.Token), r.Holder)
	t.Start, t.Ended, t.TraceID = cmp.Or(t.Start, r.Start), cmp.Or(r.Ended, t.Ended), r.Trace
	t.HeldUntil = cmp.Or(t.HeldUntil, t.Start)
	if seenExactly := !t.End.IsZero() && t.End.Equal(t.HeldUntil); !r.End.IsZero() && !seenExactly {
		if t.End = r.End; !r.MayHaveEndedSooner {
			t.HeldUntil = r.End
		}
	}
}

// endUnrecorded gives an end to each former tenure whose record has none: the start of the next, or else now.
func (p *page) endUnrecorded(now time.Time) {
	for i := range slices.Backward(p.tenures) {
		t := &p.tenures[i]
		if t.Token != p.now.Token && (t.End.IsZero() || (t.End.After(now) && t.HeldUntil.Before(now))) {
			t.End = now
		}
		now = cmp.Or(t.Start, now)
	}
}

func (b *book) addWait(name string, ev store.Event, now time.Time) {
	p := b.pages[name]
	if p == nil || p.now.Token == 0 || ev.Listed || ev.KV == nil || ev.KV.Version != 1 {
		return
	}
	// The second copy of a write that won the claim can queue behind the first.
	if waiter, _ := entry.Decode(ev.KV.Value); waiter.Holder != "" && waiter.Holder != p.now.Holder {
		p.waits = append(p.waits[max(len(p.waits)+1-waitsPerName, 0):], Wait{now, waiter.Holder, p.now.Holder})
	}
}

// forgetOldest drops the tenures that ended first, until tenuresInAll are left, and the names that then have nothing.
func (b *book) forgetOldest() {
	var ends []time.Time
	for _, p := range b.pages {
		for _, t := range p.tenures {
			if !t.End.IsZero() {
				ends = append(ends, t.End)
			}
		}
	}
	if b.added = 0; len(ends) <= tenuresInAll {
		return
	}
	slices.SortFunc(ends, time.Time.Compare)
	oldestKept := ends[len(ends)-tenuresInAll]
	for key, p := range b.pages {
		for len(p.tenures) > 0 && !p.tenures[0].End.IsZero() && p.tenures[0].End.Before(oldestKept) {
			p.tenures, p.forgotten = p.tenures[1:], p.tenures[0].End
		}
		p.tenures = slices.Clone(p.tenures) // This frees the others.
		if len(p.tenures) == 0 && p.now.Kind == "" {
			delete(b.pages, key)
		}
	}
}
