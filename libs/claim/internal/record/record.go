// Package record is the stored history of a name: one key for each tenure, which is written in the
// transaction that begins that tenure, and again in the one that ends it.
package record

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim/internal/store"
)

const (
	// Suffix follows a name's key in the keys of its records. It has the form of entry.QueueSuffix, for
	// the same reasons.
	Suffix = "#history/"

	version = 1
)

// The values of Ended that others than the holder write.
const (
	Released = "released"
	Expired  = "expired"
	Revoked  = "revoked"
	Deleted  = "deleted"
)

// A Record is one tenure. Its times are from the wall clocks of those who wrote it.
type Record struct {
	Version     int    `json:"v"`
	Holder      string `json:"holder"`
	Incarnation string `json:"incarnation"`
	// Token is zero when a claim begins, because it is the revision of that very write.
	Token int64     `json:"token,omitempty"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end,omitzero"`
	Ended string    `json:"ended,omitempty"`
	// MayHaveEndedSooner is set by whoever revokes a term, because its holder may have died long before.
	MayHaveEndedSooner bool     `json:"may_have_ended_sooner,omitempty"`
	Previous           Previous `json:"previous,omitzero"`
	// Trace is the id of the trace in which the name was won, if that was sampled.
	Trace string `json:"trace,omitempty"`
}

// TraceOf returns the value for [Record.Trace].
func TraceOf(ctx context.Context) string {
	if span := trace.SpanContextFromContext(ctx); span.IsSampled() {
		return span.TraceID().String()
	}
	return ""
}

// Previous is what a new holder knows of the last holder that it saw.
type Previous struct {
	Holder string `json:"holder,omitempty"`
	Token  int64  `json:"token,omitempty"`
	Ended  string `json:"ended,omitempty"`
	// HeldAt is the last time at which it was seen to hold the name, if it was.
	HeldAt time.Time `json:"held_at,omitzero"`
	// Direct means that nobody can have held the name in between.
	Direct bool `json:"direct,omitempty"`
}

// IsTimely reports whether a pulse that arrives a pause after the last was written just now. One that comes
// after a long silence, or in a burst, may be old.
func IsTimely(pause, termLength time.Duration) bool {
	return pause >= termLength/8 && pause <= termLength
}

// Earlier returns the earlier of two times.
func Earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

// A History is where a name's records are, and how many of them are always kept.
type History struct {
	Prefix string
	Kept   int64
}

// Of returns the history of a claim or an election.
func Of(key string) History { return History{key + Suffix, 1000} }

// trimmedAtOnce is how many of the oldest records are deleted together.
func (h History) trimmedAtOnce() int64 { return min(h.Kept, 25) }

// Put returns the write of a record. Keys sort by their start, so that the oldest can be deleted as a range.
func (h History) Put(r Record) clientv3.Op {
	r.Version = version
	value, _ := json.Marshal(r) //nolint:errchkjson // Only a year past 9999 does not encode.
	return clientv3.OpPut(h.Prefix+r.Start.UTC().Format("20060102T150405.000000000Z-")+r.Incarnation, string(value))
}

// Begin returns the last operations of the transaction that begins the tenure. Pass its reply to [History.Excess].
func (h History) Begin(r Record) []clientv3.Op {
	return []clientv3.Op{h.Put(r), clientv3.OpGet(h.Prefix, clientv3.WithPrefix(), clientv3.WithKeysOnly(), clientv3.WithLimit(h.trimmedAtOnce()+1))}
}

// Excess returns the deletion of the oldest records, if it is time for one.
func (h History) Excess(begun *clientv3.TxnResponse) (deletion clientv3.Op, due bool) {
	if !begun.Succeeded {
		return clientv3.Op{}, false
	}
	oldest := begun.Responses[len(begun.Responses)-1].GetResponseRange()
	if oldest.GetCount() < h.Kept+h.trimmedAtOnce() {
		return clientv3.Op{}, false
	}
	return clientv3.OpDelete(h.Prefix, clientv3.WithRange(string(oldest.Kvs[h.trimmedAtOnce()].Key))), true
}

// Send makes writes to histories that are safe to repeat and that may fail. It takes a second at most.
func Send(ctx context.Context, s *store.Store, ops ...clientv3.Op) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = store.HedgeWrite(ctx, s, func(ctx context.Context) (*clientv3.TxnResponse, error) { return s.Txn(ctx, nil, ops) })
}

// Along calls send with the history's operations, to add to its transaction. If they may be why etcd
// refused it, Along calls send again without them: a name must change hands even if that leaves a gap.
func Along[T any](ops []clientv3.Op, send func(history []clientv3.Op) (T, error)) (result T, recorded bool, err error) {
	result, err = send(ops)
	refusals := []error{rpctypes.ErrPermissionDenied, rpctypes.ErrNoSpace, rpctypes.ErrTooManyOps, rpctypes.ErrRequestTooLarge, rpctypes.ErrDuplicateKey}
	if len(ops) == 0 || !slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) }) {
		return result, len(ops) > 0, err
	}
	result, err = send(nil)
	return result, false, err
}

// Decode returns false for a value that is not a record, or is in a newer format.
func Decode(kv *mvccpb.KeyValue) (r Record, ok bool) {
	ok = json.Unmarshal(kv.Value, &r) == nil && r.Version == version && !r.Start.IsZero()
	r.Token = cmp.Or(r.Token, kv.CreateRevision)
	return r, ok
}

// Read returns the records in the order of their tokens. It skips any in a newer format.
func (h History) Read(ctx context.Context, s *store.Store) ([]Record, error) {
	resp, err := s.Read(ctx, h.Prefix, clientv3.WithPrefix())
	if err != nil {
		return nil, err
	}
	var records []Record
	for _, kv := range resp.Kvs {
		if r, ok := Decode(kv); ok {
			records = append(records, r)
		}
	}
	// A claim that was won by a late copy of an earlier write has two records. Keep the one with its end.
	slices.SortFunc(records, func(a, b Record) int { return cmp.Or(cmp.Compare(a.Token, b.Token), b.End.Compare(a.End)) })
	return slices.CompactFunc(records, func(a, b Record) bool { return a.Token == b.Token }), nil
}
