package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tenure/tenure/libs/api/hostkeys"
	"github.com/tenure/tenure/libs/api/hostpb"
	"github.com/tenure/tenure/libs/claim/election"
)

func (a *app) transfer() *cobra.Command {
	var (
		to       string
		security serviceTLS
	)
	cmd := &cobra.Command{
		Use: "transfer SERVICE", Short: "Make a service's primary hand over, and wait for its successor",
		Example: "  tenure transfer tso\n  tenure transfer tso --to tso-2", Args: cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&to, "to", "", "name of the successor (default: any standby)")
	security.addFlags(cmd.Flags())
	return a.withEtcd(cmd, func(ctx context.Context, client *clientv3.Client, args []string) error {
		tlsConfig, err := security.config()
		if err != nil {
			return err
		}
		key := a.etcd.Under(hostkeys.Primary(args[0]))
		former, err := election.Current(ctx, client, key)
		if err != nil {
			return err
		}
		if former.Address == "" {
			return fmt.Errorf("%q has no primary with an address; \"tenure status\" lists the services", args[0])
		}
		next := former
		if to == "" || to != former.Name {
			if err := a.handOver(ctx, former.Address, &hostpb.HandoverRequest{Successor: to, Service: args[0], Token: int64(former.Token)}, tlsConfig); err != nil {
				return fmt.Errorf("ask %s at %s to hand over term %d: %w", former.Name, former.Address, former.Token, err)
			}
			if next, err = awaitSuccessor(ctx, client, key, former); err != nil {
				return err
			}
			if next.Address == former.Address {
				return fmt.Errorf("no standby took over within one term length, and %s is the primary again", next.Name)
			}
		}
		if to != "" && next.Name != to {
			return fmt.Errorf("%s did not take over within one term length, and %s did", to, next.Name)
		}
		return show(a.output, primaryRow(next), grid{{"PRIMARY", "ADDRESS", "TOKEN"}, {next.Name, next.Address, strconv.FormatInt(int64(next.Token), 10)}})
	})
}

func (a *app) handOver(ctx context.Context, address string, req *hostpb.HandoverRequest, tlsConfig *tls.Config) error {
	creds := insecure.NewCredentials()
	if tlsConfig != nil {
		creds = credentials.NewTLS(tlsConfig)
	}
	conn, err := grpc.NewClient("passthrough:///"+address, append(a.serviceDialOptions(), grpc.WithTransportCredentials(creds))...)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = hostpb.NewHostServiceClient(conn).Handover(ctx, req)
	return err
}

func awaitSuccessor(ctx context.Context, client *clientv3.Client, key string, former election.Primary) (next election.Primary, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	err = election.Observe(ctx, client, key, func(p election.Primary) {
		if p.Token > former.Token && !next.Held() {
			next = p
			stop()
		}
	})
	if next.Held() {
		return next, nil
	}
	return next, errors.Join(errors.New("the primary has handed over, but no successor has begun"), err)
}
