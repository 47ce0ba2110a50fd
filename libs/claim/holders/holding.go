package holders

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/fleet"
	"github.com/tenure/tenure/libs/claim/internal/record"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// A Kind says how a name is held.
type Kind string

// The kinds. A Registration is the claim of an instance in a registry. Each worker of a fleet of shards has a Term.
const (
	Claim        Kind = "claim"
	Registration Kind = "registration"
	Term         Kind = "term"
	Shard        Kind = "shard"
)

// A Holding is a name and its holder, as etcd has them. The holder may be dead: see [Monitor].
type Holding struct {
	Key    string
	Kind   Kind
	Holder string
	// Token is zero if nobody holds the name.
	Token claim.Token
	// Since is zero if the holder was built with a release that does not say.
	Since time.Time
	// TermLength is set for a term or a shard.
	TermLength time.Duration
	// Waiters names those in the key's queue, the first one first. Only [List] sets it. An election has
	// no queue, so its standbys are here only if they put claims under KEY#waiters/, as "tenure run" does.
	Waiters []string
	// Renewal is set by a [Monitor].
	Renewal Renewal

	lease    clientv3.LeaseID
	revision int64
	pulse    entry.Pulse // of a shard, only State, Holder and Token are set
	worker   string      // the key of the pulse that renews a shard
}

// decode returns a Holding with no Kind for a key that no claim or election wrote.
func decode(key string, kv *mvccpb.KeyValue) Holding {
	h := Holding{Key: key}
	if kv == nil {
		return h
	}
	h.lease, h.revision = clientv3.LeaseID(kv.Lease), kv.ModRevision
	var began int64
	if header, data := entry.Decode(kv.Value); header.Incarnation != "" {
		h.Kind, h.Holder, h.Token, began = Claim, header.Holder, claim.Token(kv.ModRevision), header.Began
		var instance struct {
			StartTime time.Time `json:"start_time"`
		}
		if json.Unmarshal(data, &instance) == nil && !instance.StartTime.IsZero() {
			h.Kind = Registration
		}
	} else if slot := fleet.DecodeSlot(kv.Value); slot.State != entry.Unreadable {
		h.Kind, h.TermLength = Shard, time.Duration(slot.TermMillis)*time.Millisecond
		h.pulse = entry.Pulse{State: slot.State, Holder: slot.Holder, Token: slot.Token}
		if keys, _, _ := fleet.ParseShardKey(key); slot.State == entry.Held {
			h.Holder, h.Token, h.worker, began = slot.Holder, claim.Token(kv.ModRevision), keys.Worker(slot.Worker), slot.Began
		}
	} else if h.pulse = entry.DecodePulse(kv.Value); h.pulse.State != entry.Unreadable {
		h.Kind, h.TermLength = Term, time.Duration(h.pulse.TermMillis)*time.Millisecond
		if h.pulse.State == entry.Held {
			h.Holder, h.Token, began = h.pulse.Holder, claim.Token(h.pulse.Token), h.pulse.Began
		}
	}
	if began != 0 {
		h.Since = time.UnixMilli(began)
	}
	return h
}

// history returns where the name's records are.
func (h Holding) history() record.History {
	if keys, name, ok := fleet.ParseShardKey(h.Key); ok && h.Kind == Shard {
		return keys.History(name)
	}
	return record.Of(h.Key)
}

// Get reads one name. If no claim or election is at the key, the result has only its Key.
func Get(ctx context.Context, client *clientv3.Client, key string) (Holding, error) {
	if err := entry.CheckKey(key); err != nil {
		return Holding{}, fmt.Errorf("read a holder: %w", err)
	}
	resp, err := store.New(client).Read(ctx, key)
	if err != nil {
		return Holding{}, fmt.Errorf("read %s: %w", key, err)
	}
	return decode(key, store.First(resp.Kvs)), nil
}

// pageSize keeps a reply small, even where other programs have large values under the prefix.
const pageSize = 500

// List returns the names under a prefix that are held, in the order of their keys, as of one revision.
// It reads every key there except the histories. The empty prefix is all of etcd.
func List(ctx context.Context, client *clientv3.Client, prefix string) ([]Holding, error) {
	var (
		s        = store.New(client)
		holdings []Holding
		places   []*mvccpb.KeyValue
		revision int64
	)
	for from, more := max(prefix, "\x00"), true; more; {
		resp, err := s.Read(ctx, from, clientv3.WithRange(clientv3.GetPrefixRangeEnd(prefix)), clientv3.WithLimit(pageSize), clientv3.WithRev(revision))
		if err != nil {
			return nil, fmt.Errorf("list %.200q: %w", prefix, err)
		}
		if more = resp.More; revision == 0 {
			revision = resp.Header.Revision
		}
		for _, kv := range resp.Kvs {
			key := string(kv.Key)
			from = key + "\x00"
			if name, _, ok := strings.Cut(key, record.Suffix); ok {
				from = clientv3.GetPrefixRangeEnd(name + record.Suffix)
			} else if strings.Contains(key, entry.QueueSuffix) {
				places = append(places, kv)
			} else if h := decode(key, kv); h.Token != 0 {
				holdings = append(holdings, h)
			}
		}
	}
	addWaiters(holdings, places)
	return holdings, nil
}

func addWaiters(holdings []Holding, places []*mvccpb.KeyValue) {
	slices.SortFunc(places, func(a, b *mvccpb.KeyValue) int { return int(a.CreateRevision - b.CreateRevision) })
	for _, place := range places {
		key, _, _ := strings.Cut(string(place.Key), entry.QueueSuffix)
		i, held := slices.BinarySearchFunc(holdings, key, func(h Holding, key string) int { return strings.Compare(h.Key, key) })
		if waiter, data := entry.Decode(place.Value); held && waiter.Incarnation != "" && string(data) != entry.ServedMark {
			holdings[i].Waiters = append(holdings[i].Waiters, waiter.Holder)
		}
	}
}
