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

// withDirectConn calls use with a connection to one client URL. The connection shares the client's
// auth token, so it costs no login, and a request on it fails at once if nothing listens.
func (c clusterClient) withDirectConn(ctx context.Context, url string, use func(*grpc.ClientConn) error) error {
	conn, err := c.client.Dial(url)
	if err != nil {
		return err
	}
	defer conn.Close()
	return clientv3.ContextError(ctx, use(conn))
}

// firstAnswer calls ask for all the URLs concurrently, so that a URL that hangs delays nothing, and
// returns the first success. If every call fails, it returns one of the errors, preferring one that
// wraps ErrRefused.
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

func checkRespondingMember(url string, header *pb.ResponseHeader, want ID) error {
	if got := ID(header.GetMemberId()); got != want {
		return fmt.Errorf("%s is answered by member %v, not %v", url, got, want)
	}
	return nil
}

// probe makes a linearizable read through one member, and returns the URL that answered.
func (c clusterClient) probe(ctx context.Context, id ID, clientURLs []string) (string, error) {
	ctx, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), max(c.cluster.DialTimeout, requestTimeout))
	defer cancel()
	return firstAnswer(ctx, c.cluster.Choose(clientURLs), func(ctx context.Context, url string) (string, error) {
		var resp *pb.RangeResponse
		if err := c.withDirectConn(ctx, url, func(conn *grpc.ClientConn) (err error) {
			resp, err = pb.NewKVClient(conn).Range(ctx, &pb.RangeRequest{Key: []byte(c.turnKey()), CountOnly: true})
			return err
		}); err != nil {
			return "", fmt.Errorf("%s: %w", url, err)
		}
		return url, checkRespondingMember(url, resp.Header, id)
	})
}

// leaderURL returns a client URL at which the leader, which must be among members, answers.
func (c clusterClient) leaderURL(ctx context.Context, members []Member) (string, error) {
	id, err := c.leaderID(ctx)
	if err != nil {
		return "", err
	}
	leader, ok := byID(members, id)
	if !ok {
		return "", waiting("waiting for etcd to have a stable leader")
	}
	url, err := c.probe(ctx, id, leader.ClientURLs)
	if err != nil {
		return "", waiting(fmt.Sprintf("waiting for etcd's leader, %v, to answer: %v", leader, err))
	}
	return url, nil
}
