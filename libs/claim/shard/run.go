package shard

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/fleet"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// DefaultTerm lets workers keep their shards while etcd replaces its leader.
const DefaultTerm = 5 * time.Second

// Config describes a worker.
type Config struct {
	// Name tells people who owns a shard. It is required, has at most 512 bytes, and need not be unique.
	Name string
	// Shards names all the fleet's shards, in any order: up to 50,000 names, of up to 128 bytes each and
	// 1 MiB in all, with no / or #. The first worker stores them. If this is empty, they must be stored already.
	Shards []string
	// Term is the term length: how long a crashed worker's shards stand still. It has the limits of an
	// election's, and should be the same for all workers.
	Term time.Duration
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// Numbered returns the names "0" to n-1.
func Numbered(n int) []string {
	names := make([]string, max(n, 0))
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	return names
}

// Work is what the owner of a shard does. It must return soon after ctx is cancelled; the cause says why.
// In a clean move or a shutdown the shard stays held until Work has returned, so it can still write, with
// a context of its own.
//
// If it returns nil sooner, the worker keeps the shard, and does nothing more for it. If it returns an
// error, that is logged and Work is called again for the same tenure, after a pause that grows from 0.1 s to
// 30 s. An error from claim.Final ends [Run] instead. Once ctx is cancelled, any error is only logged.
type Work func(ctx context.Context, shard *Shard) error

var (
	// ErrMoved is the cause with which a clean move cancels the work.
	ErrMoved = errors.New("the shard is moving to another worker, or was removed")
	// ErrOtherSet is wrapped by the error of [Run] or [ChangeSet] if it was given other shards than the fleet has.
	ErrOtherSet = fleet.ErrOtherSet
)

// Run is one worker of the fleet whose keys are under prefix. It calls work, in a goroutine of its own,
// for each shard that it comes to own. The etcd user needs to read and write every key that begins with prefix.
//
// When ctx ends, Run stops all work, waits for it, releases the shards and returns nil. It does the same,
// but fails, on a permanent error from etcd, or with claim.ErrRewound.
func Run(ctx context.Context, client *clientv3.Client, prefix string, cfg Config, work Work) error {
	cfg.Term = cmp.Or(cfg.Term, DefaultTerm)
	keys, err := keysOf(prefix)
	errs := []error{err, entry.CheckName("worker name", cfg.Name), entry.CheckTerm(cfg.Term)}
	if work == nil {
		errs = append(errs, errors.New("the work must not be nil"))
	}
	var set string
	if len(cfg.Shards) > 0 {
		set, err = fleet.EncodeSet(cfg.Shards)
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("shard: %w", err)
	}
	w := &worker{
		cfg: cfg, keys: keys, work: work, store: store.New(client), log: cmp.Or(cfg.Logger, slog.Default()).With("fleet", string(keys)),
		state: fleet.New(keys, cfg.Name, rand.Text(), cfg.Term, set), shards: map[string]*Shard{}, events: make(chan event, 64),
	}
	if err := w.run(ctx); err != nil {
		return fmt.Errorf("fleet %s: %w", keys, err)
	}
	return nil
}

func keysOf(prefix string) (fleet.Keys, error) {
	prefix = strings.TrimSuffix(prefix, "/")
	return fleet.Keys(prefix), entry.CheckKey(prefix)
}

// ChangeSet replaces a fleet's set of shards, if that is still from. It also succeeds if the set is
// already to. Running workers start the shards that were added and stop those that were removed, and move
// others only to stay balanced. A worker that starts afterwards must be given the new set, or none.
//
// The set does not change on all workers at one moment. So a shard's name must keep its meaning: to
// partition the data anew, stop the fleet first.
func ChangeSet(ctx context.Context, client *clientv3.Client, prefix string, from, to []string) error {
	keys, err := keysOf(prefix)
	was, fromErr := fleet.EncodeSet(from)
	next, toErr := fleet.EncodeSet(to)
	if err := errors.Join(err, fromErr, toErr); err != nil {
		return fmt.Errorf("shard: %w", err)
	}
	if err := changeSet(ctx, store.New(client), keys.Set(), was, next); err != nil {
		return fmt.Errorf("change %s: %w", keys.Set(), err)
	}
	return nil
}

// changeSet compares the revision rather than the value, so that a late copy of its write cannot undo a
// later change back.
func changeSet(ctx context.Context, s *store.Store, key, was, next string) error {
	read, err := s.Read(ctx, key)
	if err != nil {
		return err
	}
	stored := store.First(read.Kvs)
	for stored != nil && string(stored.Value) == was && was != next {
		revision := stored.ModRevision
		resp, err := store.HedgeWrite(ctx, s, func(ctx context.Context) (*clientv3.TxnResponse, error) {
			resp, _, err := s.Swap(ctx, key, revision, next)
			return resp, err
		})
		if err != nil || resp.Succeeded {
			return err
		}
		stored = store.First(resp.Responses[0].GetResponseRange().Kvs)
	}
	if stored == nil {
		return errors.New("there is no such fleet")
	}
	names, err := fleet.DecodeSet(stored.Value)
	if err != nil || string(stored.Value) == next {
		return err
	}
	given, _ := fleet.DecodeSet([]byte(was))
	return fleet.Difference(names, given)
}
