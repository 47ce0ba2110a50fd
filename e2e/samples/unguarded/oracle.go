package unguarded

import (
	"context"
	"fmt"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/api/tsopb"
)

// BoundFormat is how both this service and the real one store their bound.
const BoundFormat = `{"v":1,"bound":"%d"}`

// window is how far ahead of the clock the bound is saved: three seconds.
const window = 3000 << tso.LogicalBits

var errNotLeader = status.Error(codes.Unavailable, "not leader")

// An oracle hands out timestamps. Like the real one, it saves a bound ahead of the clock and never
// serves past it. But it saves with a plain Put, and a flag in memory says whether it leads.
type oracle struct {
	tsopb.UnimplementedTimestampServiceServer
	etcd *clientv3.Client
	key  string

	saving sync.Mutex

	mu          sync.Mutex
	leading     bool
	last, bound tso.Timestamp
}

func (o *oracle) locked(f func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	f()
}

func (o *oracle) lead(ctx context.Context, _ int64) error {
	resp, err := o.etcd.Get(ctx, o.key)
	if err != nil {
		return err
	}
	var stored tso.Timestamp
	if len(resp.Kvs) > 0 {
		if _, err := fmt.Sscanf(string(resp.Kvs[0].Value), BoundFormat, &stored); err != nil {
			return err
		}
	}
	o.locked(func() { o.leading, o.last, o.bound = true, stored, stored })
	defer o.locked(func() { o.leading = false })
	for {
		if err := o.save(ctx); err != nil {
			return err
		}
		if !harness.Sleep(ctx, time.Second) {
			return ctx.Err()
		}
	}
}

func (o *oracle) save(ctx context.Context) error {
	o.saving.Lock()
	defer o.saving.Unlock()
	var bound tso.Timestamp
	o.locked(func() { bound = max(o.last, tso.At(time.Now())) + window })
	if _, err := o.etcd.Put(ctx, o.key, fmt.Sprintf(BoundFormat, bound)); err != nil {
		return err
	}
	o.locked(func() { o.bound = bound })
	return nil
}

func (o *oracle) Allocate(stream tsopb.TimestampService_AllocateServer) error {
	for {
		req, err := stream.Recv()
		if err != nil {
			return err
		}
		var first tso.Timestamp
		o.locked(func() {
			next := max(o.last+1, tso.At(time.Now()))
			if last := next + tso.Timestamp(req.GetCount()) - 1; o.leading && last <= o.bound {
				first, o.last = next, last
			}
		})
		if first == 0 {
			return errNotLeader
		}
		if err := stream.Send(&tsopb.AllocateResponse{First: uint64(first), Count: req.GetCount()}); err != nil {
			return err
		}
	}
}

func (o *oracle) Advance(ctx context.Context, req *tsopb.AdvanceRequest) (*tsopb.AdvanceResponse, error) {
	leading := false
	o.locked(func() { leading, o.last = o.leading, max(o.last, tso.Timestamp(req.GetTarget())) })
	if !leading {
		return nil, errNotLeader
	}
	return &tsopb.AdvanceResponse{}, o.save(ctx)
}
