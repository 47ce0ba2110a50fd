package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"strconv"
	"strings"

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
		Use: "transfer NAME", Short: "Make the primary of a service or of \"tenure run\" hand over, and wait for its successor",
		Example: "  tenure transfer tso\n  tenure transfer tso --to tso-2\n  tenure transfer mailer", Args: cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&to, "to", "", "name of the successor (default: any standby)")
	security.addFlags(cmd.Flags())
	return a.withEtcd(cmd, func(ctx context.Context, client *clientv3.Client, args []string) error {
		tlsConfig, err := security.config()
		if err != nil {
			return err
		}
		service, former, err := a.findPrimary(ctx, client, args[0])
		if err != nil {
			return err
		}
		next := former
		if to == "" || to != former.Name {
			if former.Address == "" {
				next, err = a.transferRun(ctx, client, service, former, to)
			} else {
				next, err = a.transferService(ctx, client, &hostpb.HandoverRequest{Successor: to, Service: service, Token: int64(former.Token)}, former, tlsConfig)
			}
			if err != nil {
				return err
			}
			if next.Address == former.Address && (next.Address != "" || next.Name == former.Name) {
				return fmt.Errorf("no standby took over within one term length, and %s is the primary again", next.Name)
			}
		}
		if to != "" && next.Name != to {
			return fmt.Errorf("%s did not take over within one term length, and %s did", to, next.Name)
		}
		return show(a.output, primaryRow(next), grid{{"PRIMARY", "ADDRESS", "TOKEN"}, {next.Name, next.Address, strconv.FormatInt(int64(next.Token), 10)}})
	})
}

// findPrimary returns the primary of the service that has a name, or else that of the job.
func (a *app) findPrimary(ctx context.Context, client *clientv3.Client, name string) (service string, p election.Primary, err error) {
	var denied error
	for _, service := range []string{name, hostkeys.RunService(name)} {
		switch p, err := election.Current(ctx, client, a.etcd.Under(hostkeys.Primary(service))); {
		case isDenied(err):
			denied = err
		case err != nil, p.Address != "", p.Held() && strings.HasPrefix(service, hostkeys.RunService("")):
			return service, p, err
		}
	}
	return "", p, cmp.Or(denied, fmt.Errorf("%q has no primary with an address, and is no running job; \"tenure status\" lists both", name))
}

func (a *app) transferService(ctx context.Context, client *clientv3.Client, req *hostpb.HandoverRequest, former election.Primary, tlsConfig *tls.Config) (next election.Primary, err error) {
	if err := a.handOver(ctx, former.Address, req, tlsConfig); err != nil {
		return next, fmt.Errorf("ask %s at %s to hand over term %d: %w", former.Name, former.Address, former.Token, err)
	}
	if next, err = awaitSuccessor(ctx, client, a.etcd.Under(hostkeys.Primary(req.GetService())), former); err != nil {
		return next, fmt.Errorf("the primary has handed over, but no successor has begun: %w", err)
	}
	return next, nil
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
	return next, err
}
