package cli

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/membership"
)

type memberRow struct {
	ID   membership.ID `json:"id"`
	Name string        `json:"name"`
	// Role is leader, follower or learner; or voter, for one that does not answer.
	Role string `json:"role"`
	// State is ok, unstarted, unreachable, or the member's own complaints.
	State      string   `json:"state"`
	Version    string   `json:"version,omitempty"`
	PeerURLs   []string `json:"peer_urls"`
	ClientURLs []string `json:"client_urls"`
}

// readMembers needs no quorum.
func (a *app) readMembers(ctx context.Context, client *clientv3.Client) ([]memberRow, error) {
	list, err := fromAnyMember(ctx, a, client, func(ctx context.Context) (*clientv3.MemberListResponse, error) {
		return client.MemberList(ctx, clientv3.WithSerializable())
	})
	if err != nil {
		return nil, fmt.Errorf("list the members: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, a.etcd.DialTimeout)
	defer cancel()
	members := membership.Members(list)
	rows := make([]memberRow, len(members))
	var probes sync.WaitGroup
	for i, m := range members {
		probes.Go(func() { rows[i] = describeMember(ctx, client, m) })
	}
	probes.Wait()
	return rows, nil
}

// fromAnyMember tries a read once for each endpoint, since some may be silent.
func fromAnyMember[T any](ctx context.Context, a *app, client *clientv3.Client, read func(context.Context) (T, error)) (result T, err error) {
	for range client.Endpoints() {
		tryCtx, cancel := context.WithTimeout(ctx, a.etcd.DialTimeout)
		result, err = read(tryCtx)
		if cancel(); err == nil {
			break
		}
	}
	return result, err
}

func describeMember(ctx context.Context, client *clientv3.Client, m membership.Member) memberRow {
	row := memberRow{ID: m.ID, Name: m.Name, Role: "voter", State: "unstarted", PeerURLs: m.PeerURLs, ClientURLs: m.ClientURLs}
	if m.Learner {
		row.Role = "learner"
	}
	for _, url := range m.ClientURLs {
		row.State = "unreachable"
		status, err := client.Status(ctx, url)
		if err != nil || membership.ID(status.Header.MemberId) != m.ID {
			continue
		}
		if row.State, row.Version = "ok", status.Version; len(status.Errors) > 0 {
			row.State = strings.Join(status.Errors, "; ")
		}
		if membership.ID(status.Leader) == m.ID {
			row.Role = "leader"
		} else if !m.Learner {
			row.Role = "follower"
		}
		break
	}
	return row
}

func memberGrid(rows []memberRow) grid {
	g := grid{{"MEMBER", "ID", "ROLE", "STATE", "VERSION", "PEER URLS", "CLIENT URLS"}}
	for _, r := range rows {
		g = append(g, []string{r.Name, r.ID.String(), r.Role, r.State, r.Version, strings.Join(r.PeerURLs, ","), strings.Join(r.ClientURLs, ",")})
	}
	return g
}

func (a *app) members() *cobra.Command {
	return a.withEtcd(&cobra.Command{
		Use: "members", Short: "List etcd's members, with their roles and health", Example: "  tenure members -o json", Args: cobra.NoArgs,
	}, func(ctx context.Context, client *clientv3.Client, _ []string) error {
		rows, err := a.readMembers(ctx, client)
		if err != nil {
			return err
		}
		return show(a.output, rows, memberGrid(rows))
	})
}

func (a *app) leave() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "leave NAME|ID",
		Short: "Remove an etcd member, unless that would break quorum",
		Long: `Remove an etcd member, moving leadership away from it first.

It refuses to remove the last voter, or one without which the healthy voters would
be no quorum. The member's etcd stops by itself, and its data stays.`,
		Example: "  tenure leave etcd-4\n  tenure leave 8e9e05c52164694d",
		Args:    cobra.ExactArgs(1),
	}
	timeout := timeoutFlag(cmd, time.Minute, "it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
		defer cancel()
		m, err := membership.Leave(ctx, a.etcd, args[0], a.log)
		if err != nil {
			return err
		}
		return show(a.output, map[string]string{"removed": m.Name, "id": m.ID.String()}, grid{{"REMOVED", "ID"}, {m.Name, m.ID.String()}})
	}
	return cmd
}
