package holders

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// A Journal keeps the recent tenures of every name under a prefix, for showing them to people. It begins with
// the stored histories, and then follows one watch. It also sees the tenures that leave no history.
//
// It keeps a name's last 1,000 tenures and 100 waits, and about 200,000 tenures in all. What it has seen happen
// has the times of this machine's clock, and the rest has those of the holders' clocks. The zero value is
// ready to use, and is safe for concurrent use.
type Journal struct {
	mu   sync.RWMutex
	book book
}

// A Name is the present state of one key in a [Journal].
type Name struct {
	Key string
	// Kind is empty if only its history is left.
	Kind Kind
	// Last is the newest tenure. It is zero if none is known.
	Last Tenure
	// Forgotten is the time until which the journal has dropped its tenures, to keep to its limits. It is zero if it has dropped none.
	Forgotten time.Time
	// Waits are the times that the journal has seen someone queue for it, the oldest first. Do not modify them.
	Waits []Wait
}

// A Tenure is one claim, one term or one ownership of a shard.
type Tenure struct {
	Holder string
	Token  claim.Token
	// Start is zero if the holder did not say, and the journal did not see it.
	Start time.Time
	// HeldUntil is the last time at which the holder is known to have had the name. For a claim that only means that
	// its key existed. For a term or a shard it stays behind [Journal.AsOf] until the journal has seen a pulse, and
	// once the holder has missed two.
	HeldUntil time.Time
	// End is when it was over at the latest. It is zero while etcd shows it as the holder.
	End time.Time
	// Ended is as in [Period].
	Ended string
	// TraceID is that of the trace in which the name was won, if that is known.
	TraceID string
	// Data is the first 512 bytes of a claim's data, unless the claim is known only from its history.
	Data string
}

// Current reports whether etcd shows the tenure as the name's holder.
func (t Tenure) Current() bool { return t.Holder != "" && t.End.IsZero() }

// A Wait is a moment at which a claim was refused, and its caller joined the queue.
type Wait struct {
	At             time.Time
	Waiter, HeldBy string
}

// journalSilence is how long the watch may be silent before the journal checks that it is up to date.
const journalSilence = 700 * time.Millisecond

// Run follows the prefix until ctx ends or etcd returns a permanent error. It always returns an error. The empty
// prefix is all of etcd. It first reads every key there, and does so again after it has lost its watch. While nothing
// changes it makes about three small requests a second.
//
// Run can be called again once it has returned. The journal then starts afresh as soon as etcd answers.
func (j *Journal) Run(ctx context.Context, client *clientv3.Client, prefix string) error {
	fresh := true
	err := store.New(client).FollowLargePrefix(ctx, prefix, journalSilence, isTenures, func(events []store.Event, _ int64) error {
		j.mu.Lock()
		defer j.mu.Unlock()
		if fresh {
			j.book, fresh = newBook(), false
		}
		j.book.apply(events, time.Now())
		return nil
	})
	return fmt.Errorf("follow %.200q: %w", prefix, err)
}

// AsOf returns when the journal was last known to be up to date, or zero before its first read. While etcd
// can be reached and has a quorum, that is about a second ago at most.
func (j *Journal) AsOf() time.Time {
	j.mu.RLock()
	defer j.mu.RUnlock()
	return j.book.asOf
}

// Names returns every name, in no order. The terms of a fleet's workers are left out: its shards stand for them.
func (j *Journal) Names() []Name {
	j.mu.RLock()
	defer j.mu.RUnlock()
	names := make([]Name, 0, len(j.book.pages))
	for key, p := range j.book.pages {
		if j.book.isWorker(key) {
			continue
		}
		name := Name{Key: key, Kind: p.kind, Forgotten: p.forgotten, Waits: slices.Clip(p.waits)}
		if n := len(p.tenures); n > 0 {
			name.Last = j.book.upToNow(p, p.tenures[n-1])
		}
		names = append(names, name)
	}
	return names
}

// Tenures returns those of one name, the oldest first.
func (j *Journal) Tenures(key string) []Tenure {
	j.mu.RLock()
	defer j.mu.RUnlock()
	p := j.book.pages[key]
	if p == nil {
		return nil
	}
	tenures := make([]Tenure, len(p.tenures))
	for i, t := range p.tenures {
		tenures[i] = j.book.upToNow(p, t)
	}
	return tenures
}
