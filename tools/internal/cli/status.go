package cli

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/metadata"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/claim/registry"
)

type statusReport struct {
	// Without a quorum, the rest is one member's last knowledge.
	Quorum   bool         `json:"quorum"`
	Members  []memberRow  `json:"members"`
	Services []serviceRow `json:"services"`
}

type serviceRow struct {
	Name      string        `json:"name"`
	Primary   *primaryRow   `json:"primary"`
	Instances []instanceRow `json:"instances"`
}

type primaryRow struct {
	Name    string      `json:"name"`
	Address string      `json:"address"`
	Token   claim.Token `json:"token"`
}

type instanceRow struct {
	Name      string      `json:"name"`
	Address   string      `json:"address"`
	Version   string      `json:"version"`
	StartTime time.Time   `json:"start_time"`
	Token     claim.Token `json:"token"`
}

func (a *app) status() *cobra.Command {
	var watch bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the members, the registered instances, the primaries and their tokens",
		Long: `Show the members, the registered instances, the primaries and their tokens.

Without a quorum it shows what a member last knew, and exits with status 4.`,
		Example: "  tenure status\n  tenure status --watch -o json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			client, err := a.etcd.Dial(ctx)
			if err != nil {
				return err
			}
			defer client.Close()
			if watch {
				return a.watchStatus(ctx, client)
			}
			report, err := a.readStatus(ctx, client)
			if err == nil {
				err = a.showStatus(report)
			}
			if err == nil && !report.Quorum {
				return fmt.Errorf("etcd has no quorum, so this may be out of date: %w", context.DeadlineExceeded)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&watch, "watch", false, "look every second, and print again after a change")
	return cmd
}

func (a *app) watchStatus(ctx context.Context, client *clientv3.Client) error {
	var shown statusReport
	for {
		report, err := a.readStatus(ctx, client)
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // Ctrl-C is how a watch ends.
		case err != nil:
			a.log.WarnContext(ctx, "cannot read the status", "error", err)
		case !reflect.DeepEqual(report, shown):
			if shown = report; a.output == table {
				fmt.Printf("\n== %s, quorum: %v\n", time.Now().Format(time.TimeOnly), report.Quorum)
			}
			if err := a.showStatus(report); err != nil {
				return err
			}
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
}

// localReads lets a member answer from what it has, without a leader.
type localReads struct{ clientv3.KV }

func (kv localReads) Get(ctx context.Context, key string, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	return kv.KV.Get(metadata.NewOutgoingContext(ctx, nil), key, append(slices.Clip(opts), clientv3.WithSerializable())...)
}

func (a *app) readStatus(ctx context.Context, client *clientv3.Client) (report statusReport, err error) {
	if report.Members, err = a.readMembers(ctx, client); err != nil {
		return report, err
	}
	list := func(ctx context.Context) (*clientv3.GetResponse, error) {
		return client.Get(ctx, a.etcd.Under(""), clientv3.WithPrefix(), clientv3.WithKeysOnly())
	}
	quorumCtx, cancel := context.WithTimeout(ctx, a.etcd.DialTimeout)
	defer cancel()
	keys, err := claim.Retry(quorumCtx, client, list)
	if report.Quorum = err == nil; !report.Quorum {
		defer func(kv clientv3.KV) { client.KV = kv }(client.KV)
		client.KV = localReads{client.KV}
		if keys, err = fromAnyMember(ctx, a, client, list); err != nil {
			return report, fmt.Errorf("list %s: %w", a.etcd.Under(""), err)
		}
	}

	var names []string
	for _, kv := range keys.Kvs {
		path := strings.TrimPrefix(string(kv.Key), a.etcd.Under(""))
		if name, ok := strings.CutSuffix(path, "/primary"); ok && !strings.HasPrefix(path, "membership/") {
			names = append(names, name)
		} else if name, _, ok := strings.Cut(path, "/instances/"); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	report.Services = []serviceRow{}
	for _, name := range slices.Compact(names) {
		row, err := a.readService(ctx, client, name)
		if err != nil {
			return report, err
		}
		report.Services = append(report.Services, row)
	}
	return report, nil
}

func (a *app) readService(ctx context.Context, client *clientv3.Client, name string) (serviceRow, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*a.etcd.DialTimeout)
	defer cancel()
	row := serviceRow{Name: name, Instances: []instanceRow{}}
	primary, err := election.Current(ctx, client, a.etcd.Under(name+"/primary"))
	if err != nil {
		return row, err
	}
	if primary.Held() {
		row.Primary = new(primaryRow(primary))
	}
	instances, err := registry.New(client, a.etcd.Under(name+"/instances")).List(ctx)
	for _, in := range instances {
		row.Instances = append(row.Instances, instanceRow(in))
	}
	return row, err
}

func (a *app) showStatus(report statusReport) error {
	primaries := grid{{"SERVICE", "PRIMARY", "ADDRESS", "TOKEN"}}
	instances := grid{{"SERVICE", "INSTANCE", "ADDRESS", "VERSION", "STARTED"}}
	for _, s := range report.Services {
		row := []string{s.Name, "", "", ""}
		if p := s.Primary; p != nil {
			row = []string{s.Name, p.Name, p.Address, strconv.FormatInt(int64(p.Token), 10)}
		}
		primaries = append(primaries, row)
		for _, in := range s.Instances {
			instances = append(instances, []string{s.Name, in.Name, in.Address, in.Version, in.StartTime.Format(time.RFC3339)})
		}
	}
	return show(a.output, report, memberGrid(report.Members), primaries, instances)
}
