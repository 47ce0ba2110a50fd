package races

import (
	"context"
	"sync"

	"google.golang.org/grpc"

	"github.com/tenure/tenure/e2e/simulator"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// A witness is a simulated store that notes whose commands it obeys. It reads tokens from the
// store's streams, before the client does, because the client's fence is what the race tests.
type witness struct {
	simulator.Store

	mu     sync.Mutex
	seen   testimony
	issuer map[*pb.Command]int64 // the token that each command arrived with
}

// A testimony is the tokens that a witness has seen so far.
type testimony struct {
	newest int64 // of any message
	obeyed int64 // of the last command obeyed
	stale  int64 // of the last command obeyed after a newer token had arrived
}

func newWitness(store simulator.Store) *witness {
	return &witness{Store: store, issuer: map[*pb.Command]int64{}}
}

func (w *witness) testimony() testimony {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.seen
}

func (w *witness) hear(resp *pb.HeartbeatResponse) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen.newest = max(w.seen.newest, resp.GetToken())
	if command := resp.GetCommand(); command != nil {
		w.issuer[command] = resp.GetToken()
	}
}

func (w *witness) Obey(ctx context.Context, token int64, command *pb.Command) error {
	err := w.Store.Obey(ctx, token, command)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.seen.obeyed = w.issuer[command]; w.seen.obeyed < w.seen.newest {
		w.seen.stale = w.seen.obeyed
	}
	return err
}

// onResponse passes each heartbeat response through steps, in order, before the client gets it.
// A step may change the response.
func onResponse(steps ...func(*pb.HeartbeatResponse)) grpc.DialOption {
	return grpc.WithStreamInterceptor(func(
		ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption,
	) (grpc.ClientStream, error) {
		stream, err := open(ctx, desc, conn, method, opts...)
		return tappedStream{stream, steps}, err
	})
}

type tappedStream struct {
	grpc.ClientStream
	steps []func(*pb.HeartbeatResponse)
}

func (t tappedStream) RecvMsg(m any) error {
	err := t.ClientStream.RecvMsg(m)
	if resp, ok := m.(*pb.HeartbeatResponse); ok && err == nil {
		for _, step := range t.steps {
			step(resp)
		}
	}
	return err
}
