package holders

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/fleet"
	"github.com/tenure/tenure/libs/claim/internal/record"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// ErrNotHeld means that the tenure to revoke is over, or never was. Nothing was changed.
var ErrNotHeld = errors.New("that token does not hold it")

// Revoke ends the claim, term or tenure of a shard that has a token, and returns it. Its holder loses it with
// [claim.ErrRevoked]. After any error but [ErrNotHeld] the outcome is unknown, and it is safe to call again.
func Revoke(ctx context.Context, client *clientv3.Client, key string, token claim.Token) (_ Holding, err error) {
	ctx, span := otel.Tracer(store.Scope).Start(ctx, "holders.revoke", trace.WithAttributes(attribute.String("key", key), attribute.Int64("token", int64(token))))
	defer func() {
		if err != nil {
			err = fmt.Errorf("revoke token %d of %.200s: %w", token, key, err)
			span.SetStatus(codes.Error, err.Error())
		}
		span.End()
	}()
	if err := entry.CheckKey(key); err != nil {
		return Holding{}, err
	}
	s := store.New(client)
	resp, err := s.Read(ctx, key)
	if err != nil {
		return Holding{}, err
	}
	held := decode(key, store.First(resp.Kvs))
	if held.Token != token || token == 0 {
		return Holding{}, notHeld(held)
	}
	history, err := endOfRecord(ctx, s, held)
	if err != nil {
		return Holding{}, err
	}

	isThatTenure, end := clientv3.Compare(clientv3.ModRevision(key), "=", int64(token)), clientv3.OpDelete(key)
	switch held.Kind {
	case Claim, Registration:
	case Term:
		// Compare the value, which has the token, because each pulse changes the revision.
		vacant := held.pulse
		vacant.State = entry.Vacant
		isThatTenure, end = clientv3.Compare(clientv3.Value(key), "=", string(resp.Kvs[0].Value)), clientv3.OpPut(key, entry.EncodePulse(vacant))
	case Shard:
		end = clientv3.OpPut(key, fleet.Slot{State: entry.Vacant, TermMillis: held.TermLength.Milliseconds(), Holder: held.Holder, Token: int64(token)}.Encode())
	}
	var copies atomic.Int32
	result, _, err := record.Along(history, func(history []clientv3.Op) (*clientv3.TxnResponse, error) {
		copies.Store(0)
		return store.HedgeWrite(ctx, s, func(ctx context.Context) (*clientv3.TxnResponse, error) {
			copies.Add(1)
			return s.Txn(ctx, []clientv3.Cmp{isThatTenure}, append([]clientv3.Op{end}, history...), clientv3.OpGet(key))
		})
	})
	switch {
	case err != nil:
		return Holding{}, err
	case result.Succeeded, copies.Load() > 1: // Another copy may have been applied, and the tenure is over either way.
		return held, nil
	default:
		return Holding{}, notHeld(decode(key, store.First(result.Responses[0].GetResponseRange().Kvs)))
	}
}

func notHeld(now Holding) error {
	if now.Token == 0 {
		return fmt.Errorf("%w; nobody does", ErrNotHeld)
	}
	return fmt.Errorf("%w; %s does, with token %d", ErrNotHeld, now.Holder, now.Token)
}

// endOfRecord returns the write that completes the record of a revoked tenure, if it has a record.
func endOfRecord(ctx context.Context, s *store.Store, held Holding) ([]clientv3.Op, error) {
	records, err := held.history().Read(ctx, s)
	i := slices.IndexFunc(records, func(r record.Record) bool { return r.Token == int64(held.Token) })
	if errors.Is(err, rpctypes.ErrPermissionDenied) {
		return nil, nil
	} else if err != nil || i < 0 {
		return nil, err
	}
	ended := records[i]
	ended.End, ended.Ended, ended.MayHaveEndedSooner = time.Now(), record.Revoked, held.TermLength > 0
	return []clientv3.Op{held.history().Put(ended)}, nil
}
