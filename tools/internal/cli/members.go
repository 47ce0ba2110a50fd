package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/membership"
	"github.com/tenure/tenure/tools/internal/member"
)

type memberRow struct {
	ID   membership.ID `json:"id"`
	Name string        `json:"name"`
	// Role is leader, follower or learner. It is "voter" for a voting member that does not answer,
	// and "proxy" for an etcd grpc-proxy.
	Role string `json:"role"`
	// State is ok, unstarted, unreachable, or what is wrong with a member that answers.
	State      string   `json:"state"`
	Version    string   `json:"version,omitempty"`
	PeerURLs   []string `json:"peer_urls"`
	ClientURLs []string `json:"client_urls"`
	// PeerChecked is false if the peer URLs could not be checked, so State says nothing about them.
	PeerChecked bool `json:"peer_checked"`
}

// inspect returns the health of each member. It works without a quorum.
func (a *app) inspect(ctx context.Context, client *clientv3.Client) ([]membership.Health, error) {
	members, err := membership.Inspect(ctx, client, a.etcd, a.connectTo.dial)
	if err != nil {
		return nil, fmt.Errorf("list the members: %w", err)
	}
	return members, nil
}

// readMembers is like inspect, but does not fail behind an etcd grpc-proxy, which hides the
// members. It then returns one row for the proxy.
func (a *app) readMembers(ctx context.Context, client *clientv3.Client) ([]memberRow, error) {
	members, err := a.inspect(ctx, client)
	if errors.Is(err, membership.ErrProxy) {
		return []memberRow{{Name: "etcd grpc-proxy", Role: "proxy", State: "hides the members", ClientURLs: client.Endpoints()}}, nil
	}
	return memberRows(members), err
}

func memberRows(members []membership.Health) []memberRow {
	rows := make([]memberRow, len(members))
	for i, m := range members {
		rows[i] = memberRow{m.ID, m.Name, member.Role(m), member.State(m), m.Version, m.PeerURLs, m.ClientURLs, m.PeerChecked}
	}
	return rows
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
		members, err := a.inspect(ctx, client)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(members, func(m membership.Health) bool { return m.URL != "" && !m.PeerChecked }) {
			a.log.InfoContext(ctx, "some peer URLs were not checked, because this machine has no route to them")
		}
		rows := memberRows(members)
		return show(a.output, rows, memberGrid(rows))
	})
}

func (a *app) leave() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "leave NAME|ID",
		Short: "Remove an etcd member, unless that would break quorum",
		Long: `Remove an etcd member, moving leadership away from it first.

The command refuses to remove the last voter, or a voter whose removal would leave
too few healthy voters for a quorum. The removed etcd stops by itself. Its data is
not deleted.`,
		Example: "  tenure leave etcd-4\n  tenure leave 8e9e05c52164694d",
		Args:    cobra.ExactArgs(1),
	}
	timeout := timeoutFlag(cmd, time.Minute, "the command")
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
