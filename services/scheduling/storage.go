package scheduling

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/services/host"
	"github.com/tenure/tenure/services/scheduling/placement"
)

const formatVersion = 1

type storedSettings struct {
	Version int `json:"v"`
	placement.Settings
}

type storedRecord struct {
	Version int `json:"v"`
	placement.Record
}

// storage keeps the settings and the stores' records in etcd.
type storage struct {
	in *host.Instance
	// txn is the term's guarded transaction, or a plain one for reading.
	txn   func(context.Context) clientv3.Txn
	known map[string]storedValue // by key
}

type storedValue struct {
	value    string
	revision int64
}

func newStorage(in *host.Instance, txn func(context.Context) clientv3.Txn) *storage {
	return &storage{in: in, txn: txn, known: map[string]storedValue{}}
}

func (s *storage) recordKey(id uint64) string {
	return s.in.Key("stores/" + strconv.FormatUint(id, 10))
}

func (s *storage) load(ctx context.Context) (settings placement.Settings, records []placement.Record, _ error) {
	resp, err := claim.Hedge(ctx, s.in.Etcd(), func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return s.txn(ctx).Then(clientv3.OpGet(s.in.Key("settings")), clientv3.OpGet(s.in.Key("stores/"), clientv3.WithPrefix())).Commit()
	})
	if err != nil {
		return settings, nil, fmt.Errorf("read the settings and stores: %w", err)
	}
	settings = placement.Defaults()
	for _, kv := range resp.Responses[0].GetResponseRange().Kvs {
		settings, err = s.decodeSettings(kv)
	}
	errs := []error{err}
	for _, kv := range resp.Responses[1].GetResponseRange().Kvs {
		record, err := s.decodeRecord(kv)
		records, errs = append(records, record), append(errs, err)
	}
	return settings, records, errors.Join(errs...)
}

func (s *storage) decodeSettings(kv *mvccpb.KeyValue) (placement.Settings, error) {
	stored := storedSettings{Settings: placement.Defaults()}
	err := json.Unmarshal(kv.Value, &stored)
	return stored.Settings, s.remember(kv, stored.Version, err == nil && stored.Validate() == nil)
}

func (s *storage) decodeRecord(kv *mvccpb.KeyValue) (placement.Record, error) {
	var r storedRecord
	valid := json.Unmarshal(kv.Value, &r) == nil && r.ID != 0 && string(kv.Key) == s.recordKey(r.ID) &&
		slices.Contains([]placement.Phase{placement.Serving, placement.Draining, placement.Removed}, r.Phase)
	return r.Record, s.remember(kv, r.Version, valid)
}

// remember records a key's value and revision, so that a later save can replace it. It returns an
// error if the value is damaged or has a newer format.
func (s *storage) remember(kv *mvccpb.KeyValue, format int, valid bool) error {
	switch {
	case format > formatVersion:
		return fmt.Errorf("%q has format %d, and this release reads only %d", kv.Key, format, formatVersion)
	case !valid || format != formatVersion:
		return fmt.Errorf("%q is damaged (%.200q): repair it or delete it", kv.Key, kv.Value)
	default:
		s.known[string(kv.Key)] = storedValue{string(kv.Value), kv.ModRevision}
		return nil
	}
}

func (s *storage) saveSettings(ctx context.Context, settings placement.Settings) error {
	value, _ := json.Marshal(storedSettings{formatVersion, settings}) //nolint:errchkjson // Numbers always encode.
	return save(ctx, s, s.in.Key("settings"), string(value), s.decodeSettings)
}

func (s *storage) saveRecord(ctx context.Context, record placement.Record) error {
	value, _ := json.Marshal(storedRecord{formatVersion, record}) //nolint:errchkjson // Strings always encode.
	return save(ctx, s, s.recordKey(record.ID), string(value), s.decodeRecord)
}

// save returns nil once key is known to hold value. After an error, the outcome is unknown.
func save[T placement.Settings | placement.Record](ctx context.Context, s *storage, key, value string, decode func(*mvccpb.KeyValue) (T, error)) error {
	for s.known[key].value != value {
		resp, err := s.compareAndSwap(ctx, key, value)
		switch {
		case errors.Is(err, rpctypes.ErrNoSpace):
			// The term ends soon, unless space is freed first.
			select {
			case <-time.After(250 * time.Millisecond):
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		case err != nil:
			return fmt.Errorf("save %s: %w", key, err)
		case resp.Succeeded:
			s.known[key] = storedValue{value, resp.Header.Revision}
		default:
			// A hedged copy of this request was applied first, or someone else wrote the key.
			delete(s.known, key)
			for _, kv := range resp.Responses[0].GetResponseRange().Kvs {
				if _, err := decode(kv); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// compareAndSwap writes key if its revision is the one last seen, and otherwise reads it. So the
// request is safe to hedge: only one copy can write, and the other reads what the first one wrote.
func (s *storage) compareAndSwap(ctx context.Context, key, value string) (resp *clientv3.TxnResponse, err error) {
	err = s.in.Essential(ctx, "save a change", func() error {
		resp, err = claim.Hedge(ctx, s.in.Etcd(), func(ctx context.Context) (*clientv3.TxnResponse, error) {
			return s.txn(ctx).If(clientv3.Compare(clientv3.ModRevision(key), "=", s.known[key].revision)).
				Then(clientv3.OpPut(key, value)).Else(clientv3.OpGet(key)).Commit()
		})
		return err
	})
	return resp, err
}
