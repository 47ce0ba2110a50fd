package holders

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/fleet"
	"github.com/tenure/tenure/libs/claim/internal/record"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// A State is what is known of a name during a [Period].
type State string

// The states. Free means that nobody held the name.
const (
	Held    State = "held"
	Free    State = "free"
	Unknown State = "unknown"
)

// A Period is a stretch of a name's history.
type Period struct {
	// From is zero for the time before the first record.
	From, To time.Time
	State    State
	// Holder and Token are set if the name was Held.
	Holder string
	Token  claim.Token
	// Ended says why that tenure ended, if it has and that is known. It is "finished", "failed",
	// "shutdown", "handover", "moved", "released", "expired", "revoked" or "deleted".
	Ended string
	// Note says in words why the state is Unknown.
	Note string
}

// Overlaps reports whether the period has a moment from one time to another, which may be the same. If the
// holders' clocks differ, several periods can have the same moment.
func (p Period) Overlaps(from, to time.Time) bool { return !to.Before(p.From) && !from.After(p.To) }

// History returns the periods of a name until now, the oldest first. If the name is held, History
// takes up to limit to find out whether the holder is alive, as [Monitor.Await] does.
func History(ctx context.Context, client *clientv3.Client, key string, limit time.Duration) ([]Period, error) {
	// Take the time first and read the records last, so that they have every tenure that began until then.
	now := time.Now()
	current, err := Get(ctx, client, key)
	if err != nil {
		return nil, err
	}
	checked := []Holding{current}
	if err := NewMonitor(client).Await(ctx, checked, limit); err != nil {
		return nil, err
	}
	records, err := readRecords(ctx, client, current)
	if err != nil {
		return nil, err
	}
	return periodsOf(records, checked[0], now), nil
}

func readRecords(ctx context.Context, client *clientv3.Client, current Holding) ([]record.Record, error) {
	key := current.Key
	records, err := current.history().Read(ctx, store.New(client))
	if _, _, mayBeShard := fleet.ParseShardKey(key); mayBeShard && current.Kind == "" && len(records) == 0 && err == nil {
		records, err = Holding{Key: key, Kind: Shard}.history().Read(ctx, store.New(client))
	}
	if err != nil {
		return nil, fmt.Errorf("read the history of %s: %w", key, err)
	}
	return records, nil
}

const noRecord = "nothing is recorded"

// periodsOf fills the time until now with what the records prove.
func periodsOf(records []record.Record, current Holding, now time.Time) []Period {
	// What is at the key now follows the last record, as one record follows another.
	present := record.Record{Start: now, Previous: record.Previous{
		Holder: cmp.Or(current.Holder, current.pulse.Holder), Token: cmp.Or(int64(current.Token), current.pulse.Token), Direct: true,
	}}
	if current.Renewal == Renewed {
		present.Previous.HeldAt = now
	}
	all := slices.Concat(records, []record.Record{present})

	periods := []Period{gapBefore(time.Time{}, all[0])}
	for i, r := range records {
		next := all[i+1]
		held := Period{From: r.Start, To: r.End, State: Held, Holder: r.Holder, Token: claim.Token(r.Token), Ended: r.Ended}
		endIsKnown, seenByNext := !r.End.IsZero() && !r.MayHaveEndedSooner, next.Previous.Token == r.Token
		if !endIsKnown {
			if held.To = r.Start; seenByNext && next.Previous.HeldAt.After(r.Start) {
				held.To = next.Previous.HeldAt
			}
		}
		if seenByNext {
			held.Ended = cmp.Or(held.Ended, next.Previous.Ended)
		}
		periods = append(periods, held)

		gap := gapBefore(held.To, next)
		switch {
		case !endIsKnown:
			gap.Note = fmt.Sprintf("%s (token %d) stopped at some time that is not recorded", r.Holder, r.Token)
			if current.Token == held.Token && current.Renewal == Unchecked {
				gap.Note = fmt.Sprintf("it is too early to tell whether %s (token %d) is alive", r.Holder, r.Token)
			}
		case seenByNext && next.Previous.Direct:
			gap.State, gap.Note = Free, ""
		case seenByNext:
			gap.Note = noRecord
		}
		if gap.To.After(gap.From) {
			periods = append(periods, gap)
		}
	}
	return periods
}

// gapBefore returns the unknown time before a record.
func gapBefore(from time.Time, next record.Record) Period {
	gap := Period{From: from, To: next.Start, State: Unknown, Note: noRecord}
	if p := next.Previous; p.Token != 0 {
		gap.Note = fmt.Sprintf("%s; the last holder in this time was %s (token %d)", noRecord, p.Holder, p.Token)
	}
	return gap
}

// Exists reports whether a claim, an election or a shard is at key, or has left a history there.
func Exists(ctx context.Context, client *clientv3.Client, key string) (bool, error) {
	if h, err := Get(ctx, client, key); err != nil || h.Kind != "" {
		return err == nil, err
	}
	records, err := readRecords(ctx, client, Holding{Key: key})
	return len(records) > 0, err
}
