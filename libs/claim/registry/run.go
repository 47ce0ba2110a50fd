package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// Config describes the instance that [Registry.Run] registers.
type Config struct {
	// Name is required, and need not be unique.
	Name string
	// Address is where others reach this instance. It is required.
	Address string
	// Version is free text. Like Name it has at most 512 bytes.
	Version string
	// TTL and Logger are as in [claim.Config].
	TTL    time.Duration
	Logger *slog.Logger
}

// Run registers the instance, calls work, and removes the entry once work has
// returned. It returns work's error.
//
// If a live instance has the address, Run returns a [*claim.HeldError] and work is never called. If
// the registration expires or is deleted later, Run claims the address again while work goes on; if
// another instance has taken it by then, Run cancels work's context and returns a
// [*claim.HeldError].
func (r *Registry) Run(ctx context.Context, cfg Config, work func(context.Context) error) error {
	address, err := CanonicalAddress(cfg.Address)
	if err = errors.Join(err, entry.CheckText("version", cfg.Version)); err != nil {
		return fmt.Errorf("register: %w", err)
	}
	log := cmp.Or(cfg.Logger, slog.Default())
	holder, err := claim.NewHolder(r.client, claim.Config{Name: cfg.Name, TTL: cfg.TTL, Logger: log})
	if err != nil {
		return fmt.Errorf("register %s: %w", address, err)
	}
	defer func() {
		if err := holder.Close(); err != nil {
			log.WarnContext(ctx, "registration not removed", "address", address, "error", err)
		}
	}()

	data, err := json.Marshal(details{Version: cfg.Version, StartTime: time.Now().UTC()})
	if err != nil {
		return err
	}
	reg := registration{holder: holder, key: r.prefix + address, address: address, data: data, log: log}
	c, err := holder.AcquireUnlessLive(ctx, reg.key, data)
	if err != nil {
		return reg.describe(err)
	}
	log.InfoContext(ctx, "registered", "address", address, "token", int64(c.Token()))
	return reg.runWork(ctx, c, work)
}

type registration struct {
	holder       *claim.Holder
	key, address string
	data         []byte
	log          *slog.Logger
}

func (r registration) runWork(ctx context.Context, c *claim.Claim, work func(context.Context) error) error {
	workCtx, stopWork := context.WithCancelCause(ctx)
	defer stopWork(nil)
	// The entry stays while the work winds down.
	keepCtx, stopKeeping := context.WithCancel(context.WithoutCancel(ctx))
	defer stopKeeping()

	var (
		keeper sync.WaitGroup
		lost   error
	)
	keeper.Go(func() {
		if err := r.keep(keepCtx, c); keepCtx.Err() == nil {
			lost = r.describe(err)
			stopWork(lost)
		}
	})
	err := work(workCtx)
	stopKeeping()
	keeper.Wait()
	return cmp.Or(lost, err)
}

// keep claims the address again each time that the claim is lost, until that is refused.
func (r registration) keep(ctx context.Context, c *claim.Claim) error {
	for {
		select {
		case <-c.Context().Done():
		case <-ctx.Done():
			return nil
		}
		err := c.Check()
		if !errors.Is(err, claim.ErrExpired) && !errors.Is(err, claim.ErrRevoked) {
			return err
		}
		for {
			if c, err = r.holder.TryAcquire(ctx, r.key, r.data); err == nil {
				break
			}
			if !errors.Is(err, rpctypes.ErrNoSpace) || store.Sleep(ctx, time.Second) != nil {
				return err
			}
		}
		r.log.InfoContext(ctx, "registered again", "address", r.address, "token", int64(c.Token()))
	}
}

// describe makes err name the address, which is what the user typed, instead of the etcd key.
func (r registration) describe(err error) error {
	if inner := errors.Unwrap(err); errors.As(inner, new(*claim.HeldError)) {
		err = inner
	}
	return fmt.Errorf("register %s: %w", r.address, err)
}
