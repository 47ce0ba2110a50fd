package etcdflags

import (
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/tenure/tenure/libs/claim/internal/steer"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// NewClient is clientv3.New for a program that has its own settings and does not use the flags. The
// client, like the one from [Config.Dial], differs from etcd's in two ways:
//
//   - It keeps requests away from a member that has stopped answering, such as a frozen or
//     partitioned one, until that member answers again. This never resends a write. If there
//     has been no write for 250 ms, the next one first waits for a member to answer a probe.
//   - When its auth token expires it logs in once, however many requests are under way.
func NewClient(cfg clientv3.Config) (*clientv3.Client, error) {
	cfg.DialOptions = append(steer.DialOptions(), cfg.DialOptions...)
	logins := &sharedLogin{config: cfg}
	cfg.DialOptions = append([]grpc.DialOption{grpc.WithChainUnaryInterceptor(logins.intercept)}, cfg.DialOptions...)
	client, err := clientv3.New(cfg)
	if err != nil {
		return nil, err
	}
	store.MarkSharesLogins(client)
	return client, nil
}
