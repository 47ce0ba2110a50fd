package etcdflags

import (
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/tenure/tenure/libs/claim/internal/steer"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// NewClient is clientv3.New for a program that has its own settings and no use for the
// flags. Like that of [Config.Dial], the client differs from etcd's in two ways:
//
//   - It keeps requests away from a member that has gone quiet, such as a frozen or
//     partitioned one, until that member answers again. It never resends a write. A write
//     after a quarter of a second without one first waits for a member to answer a probe.
//   - When its token expires it logs in once, however many requests are under way.
func NewClient(cfg clientv3.Config) (*clientv3.Client, error) {
	cfg.DialOptions = append(steer.DialOptions(), cfg.DialOptions...)
	logins := &sharedLogin{config: cfg}
	cfg.DialOptions = append([]grpc.DialOption{grpc.WithChainUnaryInterceptor(logins.intercept)}, cfg.DialOptions...)
	client, err := clientv3.New(cfg)
	if err != nil {
		return nil, err
	}
	store.SharesLogins(client)
	return client, nil
}
