// Package pdclient opens TiKV PD's own Go client, unmodified, for tests and
// benchmarks.
package pdclient

import (
	"context"
	"sync"

	"github.com/pingcap/log"
	pd "github.com/tikv/pd/client"
	"github.com/tikv/pd/client/opt"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/api/tso"
)

var silence = sync.OnceFunc(func() { log.ReplaceGlobals(zap.NewNop(), &log.ZapProperties{Level: zap.NewAtomicLevel()}) })

// A Client is PD's client.
type Client struct{ pd.Client }

// Open connects to a PD-compatible server. The client is closed with the scope.
func Open(s *harness.Scope, security pd.SecurityOption, urls ...string) Client {
	return open(s, security, urls)
}

// Dial is like Open, for one plaintext server that is reached with a dial option.
func Dial(s *harness.Scope, url string, option grpc.DialOption) Client {
	return open(s, pd.SecurityOption{}, []string{url}, opt.WithGRPCDialOptions(option))
}

func open(s *harness.Scope, security pd.SecurityOption, urls []string, options ...opt.ClientOption) Client {
	silence()
	client, err := pd.NewClientWithContext(s.Ctx, urls, security, options...)
	s.Require(err == nil, "connect PD's client to %v: %w", urls, err)
	s.Defer(client.Close)
	return Client{client}
}

// Timestamp calls GetTS, and combines the physical and logical parts.
func (c Client) Timestamp(ctx context.Context) (tso.Timestamp, error) {
	physical, logical, err := c.GetTS(ctx)
	return tso.Timestamp(physical<<tso.LogicalBits + logical), err
}
