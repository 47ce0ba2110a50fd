package tso

import (
	"context"
	"errors"
	"fmt"
)

// A Future is the result of [Client.GetAsync]: a timestamp that may not have arrived yet. It is a
// small value that may be copied, and is safe for concurrent use. It needs no cleanup, so you can
// drop one without waiting for it.
type Future struct {
	client *Client
	batch  *batch
	offset uint32
}

// Wait returns the timestamp once it has arrived. If ctx ends first, the error also says what the
// call was waiting for. That ends only this wait: the client keeps trying, and you can wait again.
// Once the future has its timestamp, or has failed, every Wait returns that same result at once,
// even if ctx has ended or the client is closed.
func (f Future) Wait(ctx context.Context) (Timestamp, error) {
	switch {
	case f.batch == nil:
		return 0, errors.New("tso: the Future did not come from GetAsync")
	case !f.batch.finished.Load() && !f.batch.wait(ctx):
		return 0, f.client.contextError(ctx)
	default:
		return f.result()
	}
}

// result returns the outcome of a call whose batch has finished.
func (f Future) result() (Timestamp, error) {
	if f.batch.err != nil {
		return 0, fmt.Errorf("tso: %w", f.batch.err)
	}
	return f.batch.first + Timestamp(f.offset), nil
}
