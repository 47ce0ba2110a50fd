// Package pdclient opens TiKV PD's own Go client, unmodified, for tests and
// benchmarks.
package pdclient

import (
	"context"
	"sync"

	"github.com/pingcap/log"
	pd "github.com/tikv/pd/client"
	"go.uber.org/zap"

	"github.com/tenure/tenure/libs/api/tso"
)

var silence = sync.OnceFunc(func() { log.ReplaceGlobals(zap.NewNop(), &log.ZapProperties{Level: zap.NewAtomicLevel()}) })

// A Client is PD's client.
type Client struct{ pd.Client }

// Open connects to a PD-compatible server. The client lasts until Close.
func Open(ctx context.Context, security pd.SecurityOption, urls ...string) (Client, error) {
	silence()
	client, err := pd.NewClientWithContext(ctx, urls, security)
	return Client{client}, err
}

// Timestamp is GetTS, with the two parts joined.
func (c Client) Timestamp(ctx context.Context) (tso.Timestamp, error) {
	physical, logical, err := c.GetTS(ctx)
	return tso.Timestamp(physical<<tso.LogicalBits + logical), err
}
