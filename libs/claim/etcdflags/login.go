package etcdflags

import (
	"context"
	"errors"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/claim/internal/steer"
)

const (
	// loginTimeout limits a login, which goes on even if all its callers have given up. It is
	// etcd's own time-out for a request, with its default timing.
	loginTimeout = 7 * time.Second
	// shareWindow is how long new requests may join a pending login. After that, the login may have
	// been lost with a dead leader, so the next request starts another, which is shared for twice
	// as long.
	shareWindow = time.Second
)

// sharedLogin lets concurrent requests share one login. etcd's client logs in once for
// each request that finds its token expired, and each login costs etcd a bcrypt comparison.
type sharedLogin struct {
	config clientv3.Config // the client's own

	mu      sync.Mutex
	pending *login
}

type login struct {
	request *pb.AuthenticateRequest
	started time.Time
	shared  time.Duration
	done    chan struct{} // closed once reply and err are set
	reply   pb.AuthenticateResponse
	err     error
}

func (s *sharedLogin) intercept(
	ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption,
) error {
	request, isLogin := req.(*pb.AuthenticateRequest)
	response, _ := reply.(*pb.AuthenticateResponse)
	if !isLogin {
		return invoke(ctx, method, req, reply, conn, opts...)
	}

	l, isNew := s.join(request)
	if isNew {
		// The login goes on even if this caller gives up, because the caller's next try would only
		// start it again. So it cannot use opts, which point into the caller's variables.
		md, _ := metadata.FromOutgoingContext(ctx)
		detached := metadata.NewOutgoingContext(context.Background(), md)
		go s.run(detached, l, func(ctx context.Context) error {
			err := invoke(ctx, method, request, &l.reply, conn, grpc.WaitForReady(true))
			if errors.Is(err, rpctypes.ErrGRPCInvalidAuthToken) {
				return s.sendWithoutToken(ctx, method, l)
			}
			return err
		})
	}
	select {
	case <-l.done:
		response.Header, response.Token = l.reply.Header, l.reply.Token
		return l.err
	case <-ctx.Done():
		return status.FromContextError(ctx.Err()).Err()
	}
}

// sendWithoutToken logs in on a new connection. Older etcd 3.4 servers refuse even a login if it
// carries an expired token, and etcd's client would then repeat that login for ever.
func (s *sharedLogin) sendWithoutToken(ctx context.Context, method string, l *login) error {
	cfg := s.config
	cfg.Username, cfg.Password, cfg.RejectOldCluster = "", "", false
	anonymous, err := clientv3.New(cfg)
	if err != nil {
		return err
	}
	defer anonymous.Close()
	return anonymous.ActiveConnection().Invoke(ctx, method, l.request, &l.reply, grpc.WaitForReady(true))
}

func (s *sharedLogin) join(request *pb.AuthenticateRequest) (l *login, isNew bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	shared := shareWindow
	if l := s.pending; l != nil && l.request.Name == request.Name && l.request.Password == request.Password {
		if time.Since(l.started) < l.shared {
			return l, false
		}
		shared = min(2*l.shared, loginTimeout)
	}
	s.pending = &login{request: request, started: time.Now(), shared: shared, done: make(chan struct{})}
	return s.pending, true
}

func (s *sharedLogin) run(ctx context.Context, l *login, send func(context.Context) error) {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	for abandoned := true; abandoned; {
		tryCtx, stop := steer.WithCancelIfStuck(ctx)
		l.err = send(tryCtx)
		// The member stopped answering. A login changes nothing, so it is safe to send to another.
		abandoned = l.err != nil && tryCtx.Err() != nil && ctx.Err() == nil
		stop()
	}
	if l.err != nil && ctx.Err() != nil {
		l.err = status.Error(codes.Unavailable, "etcd did not answer the login")
	}
	s.mu.Lock()
	if s.pending == l {
		s.pending = nil
	}
	s.mu.Unlock()
	close(l.done)
}
