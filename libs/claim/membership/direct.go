package membership

import (
	"context"
	"errors"
	"fmt"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
)

// direct calls use with a connection to one client URL. The connection shares the client's
// token, so it costs no login, and a request on it fails at once if nothing listens.
func (l ledger) direct(ctx context.Context, url string, use func(*grpc.ClientConn) error) error {
	conn, err := l.client.Dial(url)
	if err != nil {
		return err
	}
	defer conn.Close()
	return clientv3.ContextError(ctx, use(conn))
}

// firstAnswer asks at all the URLs at once, so that one which hangs delays nothing. If none
// answers, it returns one of the errors, preferring one that wraps ErrRefused.
func firstAnswer[T any](ctx context.Context, urls []string, ask func(ctx context.Context, url string) (T, error)) (none T, err error) {
	type answer struct {
		value T
		err   error
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan answer, len(urls))
	for _, url := range urls {
		asking.Go(func() {
			value, err := ask(ctx, url)
			answers <- answer{value, err}
		})
	}
	err = errNoURL
	for range urls {
		a := <-answers
		if a.err == nil {
			return a.value, nil
		}
		if !errors.Is(err, ErrRefused) {
			err = a.err
		}
	}
	return none, err
}

var errNoURL = errors.New("it advertises no URL that can be used (a login over TLS needs an https one)")

func checkAnswerer(url string, header *pb.ResponseHeader, want ID) error {
	if got := ID(header.GetMemberId()); got != want {
		return fmt.Errorf("%s is answered by member %v, not %v", url, got, want)
	}
	return nil
}

// probe makes a linearizable read through one member, and returns the URL that answered.
func (l ledger) probe(ctx context.Context, id ID, clientURLs []string) (string, error) {
	ctx, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), max(l.cluster.DialTimeout, requestTime))
	defer cancel()
	return firstAnswer(ctx, l.cluster.Choose(clientURLs), func(ctx context.Context, url string) (string, error) {
		var resp *pb.RangeResponse
		if err := l.direct(ctx, url, func(conn *grpc.ClientConn) (err error) {
			resp, err = pb.NewKVClient(conn).Range(ctx, &pb.RangeRequest{Key: []byte(l.turnKey()), CountOnly: true})
			return err
		}); err != nil {
			return "", fmt.Errorf("%s: %w", url, err)
		}
		return url, checkAnswerer(url, resp.Header, id)
	})
}

// leaderURL returns a client URL at which the leader, which must be among members, answers.
func (l ledger) leaderURL(ctx context.Context, members []Member) (string, error) {
	id, err := l.leaderID(ctx)
	if err != nil {
		return "", err
	}
	leader, ok := byID(members, id)
	if !ok {
		return "", waiting("waiting for etcd's leader to settle")
	}
	url, err := l.probe(ctx, id, leader.ClientURLs)
	if err != nil {
		return "", waiting(fmt.Sprintf("waiting for etcd's leader, %v, to answer: %v", leader, err))
	}
	return url, nil
}
