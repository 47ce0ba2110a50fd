package races

import (
	"context"
	"sync"

	"google.golang.org/grpc"

	"github.com/tenure/tenure/e2e/samples/simulator"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// An observedStore is a simulated store that records whose commands it obeys. It reads the tokens
// from the store's streams before the client does, because the client's fence is under test.
type observedStore struct {
	simulator.Store

	mu     sync.Mutex
	seen   seenTokens
	issuer map[*pb.Command]int64 // the token that each command arrived with
}

// seenTokens are the tokens that a store has seen so far.
type seenTokens struct {
	newest int64 // of any message
	obeyed int64 // of the last command obeyed
	stale  int64 // of the last command obeyed after a newer token had arrived
}

func (s *observedStore) tokens() seenTokens {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen
}

func (s *observedStore) recordToken(resp *pb.HeartbeatResponse) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen.newest = max(s.seen.newest, resp.GetToken())
	if command := resp.GetCommand(); command != nil {
		s.issuer[command] = resp.GetToken()
	}
}

func (s *observedStore) Obey(ctx context.Context, token int64, command *pb.Command) error {
	err := s.Store.Obey(ctx, token, command)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seen.obeyed = s.issuer[command]; s.seen.obeyed < s.seen.newest {
		s.seen.stale = s.seen.obeyed
	}
	return err
}

// onResponse calls edit on each heartbeat response before the client gets it.
func onResponse(edit func(*pb.HeartbeatResponse)) grpc.DialOption {
	return grpc.WithStreamInterceptor(func(
		ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption,
	) (grpc.ClientStream, error) {
		stream, err := open(ctx, desc, conn, method, opts...)
		return interceptedStream{stream, edit}, err
	})
}

type interceptedStream struct {
	grpc.ClientStream
	edit func(*pb.HeartbeatResponse)
}

func (t interceptedStream) RecvMsg(m any) error {
	err := t.ClientStream.RecvMsg(m)
	if resp, ok := m.(*pb.HeartbeatResponse); ok && err == nil {
		t.edit(resp)
	}
	return err
}
