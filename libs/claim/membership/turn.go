package membership

import (
	"cmp"
	"context"
	"errors"

	"github.com/tenure/tenure/libs/claim"
)

// turns is the right to change the membership, which one process has at a time.
type turns struct {
	holder *claim.Holder
	turn   *claim.Claim
}

// takeTurn returns nil only if the turn was held already, so that the caller has
// observed the world under it.
func (t *turns) takeTurn(ctx context.Context, key string) error {
	if t.holdsTurn() {
		return nil
	}
	return cmp.Or(t.acquireTurn(ctx, key), errAgain)
}

func (t *turns) holdsTurn() bool { return t.turn != nil && t.turn.Check() == nil }

func (t *turns) acquireTurn(ctx context.Context, key string) (err error) {
	t.turn, err = t.holder.TryAcquire(ctx, key, nil)
	if held := new(claim.HeldError); errors.As(err, &held) {
		return waiting("waiting for " + held.Entry.Holder + ", whose turn it is")
	}
	return err
}

// fairly gives the turn up whenever step has to wait: what it waits for may be
// somebody else's change.
func (t *turns) fairly(step func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		err := step(ctx)
		if !errors.Is(err, errAgain) {
			_ = t.yieldTurn(ctx) // The holder keeps trying.
		}
		return err
	}
}

func (t *turns) yieldTurn(ctx context.Context) error {
	turn := t.turn
	if t.turn = nil; turn == nil {
		return nil
	}
	ctx, cancel := request(ctx)
	defer cancel()
	return turn.Release(ctx)
}
