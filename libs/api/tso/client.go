package tso

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/api/internal/primary"
	"github.com/tenure/tenure/libs/api/tsopb"
)

var (
	// ErrClosed is returned by calls on a closed client.
	ErrClosed = primary.ErrClosed
	// ErrWentBack means that the service sent a timestamp no larger than one it had sent before.
	// The upper bound on timestamps that the service stores in etcd has gone back: see "Restoring"
	// in docs/reference/tso.md.
	ErrWentBack = errors.New("timestamps went back")
)

// Config describes a [Client].
type Config struct {
	// Endpoints are addresses of instances, as host:port or URLs. One that is up
	// is enough: the client learns the advertised addresses of the others, and
	// keeps a connection to each.
	Endpoints []string
	// TLS is nil for plaintext.
	TLS *tls.Config
	// DialOptions are applied last; use them for tracing or a dialer.
	DialOptions []grpc.DialOption
}

// A Client gets timestamps from the service. It is safe for concurrent use. Share one client across
// a process, so that it can batch more calls.
type Client struct {
	tracker *primary.Tracker
	queue   *queue
	problem atomic.Pointer[error] // why the last attempt failed, if it did

	stop       context.CancelFunc
	dispatcher sync.WaitGroup
}

// New returns a client. It connects in the background.
func New(cfg Config) (*Client, error) {
	tracker, err := primary.New("tso", primary.Config(cfg))
	if err != nil {
		return nil, fmt.Errorf("tso: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	c := &Client{tracker: tracker, queue: newQueue(), stop: stop}
	c.dispatcher.Go(func() { (&dispatcher{Client: c}).run(ctx) })
	return c, nil
}

// Close fails the calls in progress and closes the connections.
func (c *Client) Close() {
	c.stop()
	c.tracker.Close()
	c.dispatcher.Wait()
}

// Get returns a new timestamp.
func (c *Client) Get(ctx context.Context) (Timestamp, error) { return c.GetRange(ctx, 1) }

// GetRange returns the first of count consecutive new timestamps, where count is from 1 to
// [MaxCount]. If ctx ends first, the error also says what the call was waiting for.
func (c *Client) GetRange(ctx context.Context, count int) (Timestamp, error) {
	if count < 1 || count > MaxCount {
		return 0, fmt.Errorf("tso: count %d must be from 1 to %d", count, MaxCount)
	}
	if ctx.Err() != nil {
		return 0, fmt.Errorf("tso: %w", context.Cause(ctx))
	}
	f := c.start(uint32(count))
	if !f.batch.wait(ctx) {
		c.queue.leave(f.batch)
		return 0, c.contextError(ctx)
	}
	return f.result()
}

// GetAsync asks for a new timestamp, and returns without waiting for it. The call begins now, and
// ends when [Future.Wait] returns the timestamp. If one GetAsync returns before another begins on
// the same client, its timestamp is the smaller one, in whatever order you wait for them.
//
// The call cannot be canceled: the client tries until it has an answer or is closed.
func (c *Client) GetAsync() Future { return c.start(1) }

func (c *Client) start(count uint32) Future {
	b, offset := c.queue.join(count)
	return Future{c, b, offset}
}

// contextError returns the error for a call whose context ended while it waited.
func (c *Client) contextError(ctx context.Context) error {
	var last error
	if p := c.problem.Load(); p != nil {
		last = *p
	}
	return fmt.Errorf("tso: %w", c.tracker.ContextError(ctx, last))
}

// Advance makes every later timestamp larger than target. It cannot be undone. The service refuses
// a target that it has passed already (codes.OutOfRange). Unless force is set, it also refuses one
// that is more than 24 hours ahead of its clock (codes.InvalidArgument).
func (c *Client) Advance(ctx context.Context, target Timestamp, force bool) error {
	mayHaveApplied := false
	err := c.tracker.Call(ctx, func(ctx context.Context, t primary.Target) error {
		_, err := tsopb.NewTimestampServiceClient(t.Conn).Advance(ctx,
			&tsopb.AdvanceRequest{Target: uint64(target), Force: force, ClusterId: t.ClusterID})
		if mayHaveApplied && status.Code(err) == codes.OutOfRange {
			return nil // An earlier attempt may have succeeded and lost its reply.
		}
		// An error with details is the service's own "not leader" refusal. After any other error,
		// the attempt may have been applied.
		mayHaveApplied = mayHaveApplied || len(status.Convert(err).Details()) == 0
		return err
	})
	if err != nil {
		return fmt.Errorf("tso: advance: %w", err)
	}
	return nil
}
