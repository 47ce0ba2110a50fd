package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/metadata"

	"github.com/tenure/tenure/libs/api/hostkeys"
	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/claim/holders"
	"github.com/tenure/tenure/libs/claim/registry"
)

type statusReport struct {
	// Quorum is false if etcd has lost its quorum. The other fields are then what one member last
	// knew.
	Quorum bool `json:"quorum"`
	// Full means that etcd is out of space. No term can be renewed then, so no primary is shown.
	Full     bool         `json:"full"`
	Members  []memberRow  `json:"members"`
	Services []serviceRow `json:"services"`
}

// problem returns why the services cannot be working, or nil.
func (r statusReport) problem() error {
	switch {
	case !r.Quorum:
		return fmt.Errorf("etcd has no quorum, so this may be out of date: %w", context.DeadlineExceeded)
	case r.Full:
		return errors.New(`etcd is full (alarm NOSPACE), so no service has a primary: compact and defragment it, then run "etcdctl alarm disarm"`)
	default:
		return nil
	}
}

type serviceRow struct {
	Name    string      `json:"name"`
	Primary *primaryRow `json:"primary"`
	// PrimaryDead means that the primary is only on record: it has stopped renewing its term.
	PrimaryDead bool          `json:"primary_dead"`
	Instances   []instanceRow `json:"instances"`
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

A primary that no longer renews its term is marked as dead. To tell, the command
watches each term for up to half its length, and for 9 s at most.

Without a quorum it shows what a member last knew, and exits with status 4.
While etcd is full it shows no primaries, and exits with status 1.`,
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
				a.markDead(ctx, report, holders.NewMonitor(client), renewalLimit)
				err = a.showStatus(report)
			}
			return cmp.Or(err, report.problem())
		},
	}
	cmd.Flags().BoolVar(&watch, "watch", false, "poll every second, and print the status again when it changes")
	return cmd
}

func (a *app) watchStatus(ctx context.Context, client *clientv3.Client) error {
	var shown statusReport
	for monitor := holders.NewMonitor(client); ; {
		report, err := a.readStatus(ctx, client)
		a.markDead(ctx, report, monitor, 0)
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // Ctrl-C is how a watch ends.
		case err != nil:
			a.log.WarnContext(ctx, "cannot read the status", "error", err)
		case !reflect.DeepEqual(report, shown):
			if shown = report; a.output == table {
				fmt.Printf("\n== %s, quorum: %v\n", time.Now().Format(time.TimeOnly), report.Quorum)
				if report.Full {
					fmt.Println(report.problem())
				}
			}
			if err := a.showStatus(report); err != nil {
				return err
			}
		}
		sleep(ctx, time.Second)
	}
}

// markDead sets PrimaryDead for each term that the monitor finds, within limit, not to be renewed.
func (a *app) markDead(ctx context.Context, report statusReport, monitor *holders.Monitor, limit time.Duration) {
	if !report.Quorum {
		return
	}
	terms := make([]holders.Holding, len(report.Services))
	for i, s := range report.Services {
		if s.Primary != nil {
			terms[i] = holders.Holding{Key: a.etcd.Under(hostkeys.Primary(s.Name)), Kind: holders.Term, Token: s.Primary.Token}
		}
	}
	checkCtx, cancel := context.WithTimeout(ctx, limit+3*a.etcd.DialTimeout)
	defer cancel()
	if err := monitor.Await(checkCtx, terms, limit); err != nil && ctx.Err() == nil {
		a.log.WarnContext(ctx, "cannot tell whether the primaries are alive", "error", err)
	}
	for i, term := range terms {
		report.Services[i].PrimaryDead = term.Renewal == holders.Stopped
	}
}

// localReads makes every Get serializable, so that a member answers it even without a leader.
type localReads struct{ clientv3.KV }

func (kv localReads) Get(ctx context.Context, key string, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	return kv.KV.Get(metadata.NewOutgoingContext(ctx, nil), key, append(slices.Clip(opts), clientv3.WithSerializable())...)
}

func (a *app) readStatus(ctx context.Context, client *clientv3.Client) (report statusReport, err error) {
	if report.Members, err = a.readMembers(ctx, client); err != nil {
		return report, err
	}
	list := func() (*clientv3.GetResponse, error) {
		return hedged(ctx, a, client, func(ctx context.Context) (*clientv3.GetResponse, error) {
			return client.Get(ctx, a.etcd.Under(""), clientv3.WithPrefix(), clientv3.WithKeysOnly())
		})
	}
	keys, err := list()
	if report.Quorum = err == nil; report.Quorum {
		if report.Full, err = a.etcdIsFull(ctx, client); err != nil {
			a.log.WarnContext(ctx, "cannot tell whether etcd is full", "error", err)
		}
	} else {
		defer func(kv clientv3.KV) { client.KV = kv }(client.KV)
		client.KV = localReads{client.KV}
		if keys, err = list(); err != nil {
			return report, fmt.Errorf("list %s: %w", a.etcd.Under(""), err)
		}
	}

	var names []string
	for _, kv := range keys.Kvs {
		if name, ok := hostkeys.ServiceOf(strings.TrimPrefix(string(kv.Key), a.etcd.Under(""))); ok {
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
		if report.Full {
			row.Primary = nil
		}
		report.Services = append(report.Services, row)
	}
	return report, nil
}

// hedged runs read within --dial-timeout. If one member does not answer, it tries another.
func hedged[T any](ctx context.Context, a *app, client *clientv3.Client, read func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, a.etcd.DialTimeout)
	defer cancel()
	return claim.Hedge(ctx, client, read)
}

// etcdIsFull reports whether etcd has raised its NOSPACE alarm. It needs a quorum.
func (a *app) etcdIsFull(ctx context.Context, client *clientv3.Client) (bool, error) {
	resp, err := hedged(ctx, a, client, client.AlarmList)
	if errors.Is(err, rpctypes.ErrPermissionDenied) {
		// Some etcd versions let only root list alarms. But a full etcd refuses any transaction
		// that contains a put, so send one whose condition is never true.
		key := a.etcd.Under("status")
		_, err = hedged(ctx, a, client, func(ctx context.Context) (*clientv3.TxnResponse, error) {
			return client.Txn(ctx).If(clientv3.Compare(clientv3.Version(key), "<", 0)).Then(clientv3.OpPut(key, "")).Commit()
		})
		if errors.Is(err, rpctypes.ErrNoSpace) {
			return true, nil
		}
		return false, err
	}
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(resp.Alarms, func(m *pb.AlarmMember) bool { return m.GetAlarm() == pb.AlarmType_NOSPACE }), nil
}

func (a *app) readService(ctx context.Context, client *clientv3.Client, name string) (serviceRow, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*a.etcd.DialTimeout)
	defer cancel()
	row := serviceRow{Name: name, Instances: []instanceRow{}}
	primary, err := election.Current(ctx, client, a.etcd.Under(hostkeys.Primary(name)))
	if err != nil {
		return row, err
	}
	if primary.Held() {
		row.Primary = new(primaryRow(primary))
	}
	instances, err := registry.New(client, a.etcd.Under(hostkeys.Instances(name))).List(ctx)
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
		if s.PrimaryDead {
			row[1] += " (dead)"
		}
		primaries = append(primaries, row)
		for _, in := range s.Instances {
			instances = append(instances, []string{s.Name, in.Name, in.Address, in.Version, in.StartTime.Format(time.RFC3339)})
		}
	}
	return show(a.output, report, memberGrid(report.Members), primaries, instances)
}
