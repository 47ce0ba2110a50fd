package tso

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/services/internal/confirm"
)

const boundVersion = 1

// errUnusable stops the process, because no retry can repair the stored bound.
var errUnusable = errors.New(`serving could repeat timestamps; see "Restoring" in docs/reference/tso.md`)

// boundRecord is the stored form of the bound.
type boundRecord struct {
	Version int           `json:"v"`
	Bound   tso.Timestamp `json:"bound,string"`
}

// A storedBound reads and writes the bound in etcd, and remembers what it last saw.
type storedBound struct {
	client *clientv3.Client
	key    string
	// marker is a key that is written with the first bound. It distinguishes a deleted bound from a
	// first start. Its name must not start with the bound's key, or deleting that key as a prefix
	// would remove both.
	marker       string
	markerExists bool

	value tso.Timestamp // zero before the first save ever
	rev   int64         // the key's mod revision
	// saveUnconfirmed is set from the start of a save until a save succeeds.
	saveUnconfirmed bool
}

// A txnFunc starts a transaction: a guarded one from the term, or a plain one for reading.
type txnFunc func(context.Context) clientv3.Txn

func (b *storedBound) unusable(format string, args ...any) error {
	return fmt.Errorf("the stored bound %s %s; %w", b.key, fmt.Sprintf(format, args...), errUnusable)
}

// load reads the bound, which must be at least floor. If the bound seems unusable, load reads it
// again in a way that cannot be stale, and returns errUnusable only if it still is.
func (b *storedBound) load(ctx context.Context, txn txnFunc, floor tso.Timestamp) error {
	gets := []clientv3.Op{clientv3.OpGet(b.key), clientv3.OpGet(b.marker)}
	known := *b
	err := b.read(ctx, floor, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return txn(ctx).Then(gets...).Commit()
	})
	if !errors.Is(err, errUnusable) {
		return err
	}
	*b = known
	return b.read(ctx, floor, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return confirm.Read(txn(ctx), b.key, gets...)
	})
}

// read sends request, which gets the bound and the marker, and updates b from the response.
func (b *storedBound) read(ctx context.Context, floor tso.Timestamp, request func(context.Context) (*clientv3.TxnResponse, error)) error {
	resp, err := claim.Hedge(ctx, b.client, request)
	if err != nil {
		return fmt.Errorf("read %s: %w", b.key, err)
	}
	bound, marker := resp.Responses[0].GetResponseRange().Kvs, resp.Responses[1].GetResponseRange().Kvs
	if b.markerExists = len(marker) > 0; len(bound) == 0 && !b.markerExists && b.rev == 0 {
		return nil
	}
	return b.updateFrom(bound, floor)
}

func (b *storedBound) updateFrom(kvs []*mvccpb.KeyValue, floor tso.Timestamp) error {
	if len(kvs) == 0 {
		return b.unusable("has vanished")
	}
	var record boundRecord
	err := json.Unmarshal(kvs[0].Value, &record)
	switch {
	case record.Version > boundVersion:
		return b.unusable("has format %d, and this release reads only %d", record.Version, boundVersion)
	case err != nil || record.Version != boundVersion || record.Bound == 0 || record.Bound > math.MaxInt64:
		return b.unusable("is damaged (%.100q)", kvs[0].Value)
	}
	b.value, b.rev = record.Bound, kvs[0].ModRevision
	if b.value < floor {
		return b.unusable("went back from %d to %d", floor, b.value)
	}
	return nil
}

// raise raises the stored bound to the given timestamp, unless it is that high already.
//
// The request may be sent several times, and a copy may reach etcd at any later time. At most one
// copy is applied, because it changes the revision that every copy compares. No copy is applied
// after the term is released, because each carries the term's guard. A copy whose comparison fails
// reads the bound inside a write transaction, so that read is never stale.
func (b *storedBound) raise(ctx context.Context, txn txnFunc, to tso.Timestamp) error {
	b.saveUnconfirmed = true
	for b.value < to {
		ops := []clientv3.Op{b.put(to)}
		if !b.markerExists {
			ops = append(ops, clientv3.OpPut(b.marker, `{"v":1}`))
		}
		resp, err := claim.Hedge(ctx, b.client, func(ctx context.Context) (*clientv3.TxnResponse, error) {
			return txn(ctx).If(b.unchanged()).Then(ops...).Else(clientv3.OpGet(b.key)).Commit()
		})
		if err != nil {
			return fmt.Errorf("save %s: %w", b.key, err)
		}
		if resp.Succeeded {
			b.value, b.rev, b.markerExists = to, resp.Header.Revision, true
			break
		}
		// Another copy was applied first, or someone else wrote the key.
		if err := b.updateFrom(resp.Responses[0].GetResponseRange().Kvs, b.value); err != nil {
			return err
		}
	}
	b.saveUnconfirmed = false
	return nil
}

// setIfUnchanged returns an op that sets the bound, unless the key has changed since b last saw it.
func (b *storedBound) setIfUnchanged(to tso.Timestamp) clientv3.Op {
	return clientv3.OpTxn([]clientv3.Cmp{b.unchanged()}, []clientv3.Op{b.put(to)}, nil)
}

func (b *storedBound) unchanged() clientv3.Cmp {
	return clientv3.Compare(clientv3.ModRevision(b.key), "=", b.rev)
}

func (b *storedBound) put(to tso.Timestamp) clientv3.Op {
	value, _ := json.Marshal(boundRecord{boundVersion, to}) //nolint:errchkjson // Integers always encode.
	return clientv3.OpPut(b.key, string(value))
}
