package membership

import (
	"cmp"
	"context"
	"errors"

	"github.com/tenure/tenure/libs/claim"
)

// A turnHolder acquires and releases the turn: the claim that lets one process at a time change the
// membership.
type turnHolder struct {
	holder *claim.Holder
	turn   *claim.Claim
}

// takeTurn returns nil only if the turn was held already. If it acquires the turn now, it returns
// errAgain, so that the caller reads the cluster again while holding it.
func (t *turnHolder) takeTurn(ctx context.Context, key string) error {
	if t.holdsTurn() {
		return nil
	}
	return cmp.Or(t.acquireTurn(ctx, key), errAgain)
}

func (t *turnHolder) holdsTurn() bool { return t.turn != nil && t.turn.Check() == nil }

func (t *turnHolder) acquireTurn(ctx context.Context, key string) (err error) {
	t.turn, err = t.holder.TryAcquire(ctx, key, nil)
	if held := new(claim.HeldError); errors.As(err, &held) {
		return waiting("waiting for " + held.Entry.Holder + ", whose turn it is")
	}
	return err
}

// releasingTurn wraps step, and releases the turn whenever step has to wait or is done. The step
// may be waiting for another process's membership change, which needs the turn.
func (t *turnHolder) releasingTurn(step func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		err := step(ctx)
		if !errors.Is(err, errAgain) {
			_ = t.releaseTurn(ctx) // If this fails, the holder keeps trying in the background.
		}
		return err
	}
}

func (t *turnHolder) releaseTurn(ctx context.Context) error {
	turn := t.turn
	if t.turn = nil; turn == nil {
		return nil
	}
	ctx, cancel := requestContext(ctx)
	defer cancel()
	return turn.Release(ctx)
}
