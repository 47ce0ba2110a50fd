package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/holders"
)

func (a *app) revoke() *cobra.Command {
	var token int64
	cmd := &cobra.Command{
		Use: "revoke NAME --token N", Short: "End one claim or term from outside",
		Long: `End the claim or term that has a token, as "tenure holders" shows it. If another
has begun since, the command changes nothing and exits with status 3.

` + nameHelp + `

After a term or a shard is revoked, nobody holds it for one term length, so that the former
holder has surely stopped. After a claim is revoked, etcd refuses its writes at once, but
its work can overlap with the next holder's for a moment.`,
		Example: "  tenure revoke nightly-backup --token 1742", Args: cobra.ExactArgs(1),
	}
	cmd.Flags().Int64Var(&token, "token", 0, "token of the claim or term to end (required)")
	return a.withEtcd(cmd, func(ctx context.Context, client *clientv3.Client, args []string) error {
		if token <= 0 {
			return usage(`give the --token that "tenure holders" shows`)
		}
		key, err := a.resolve(ctx, client, args[0])
		if err != nil {
			return err
		}
		ended, err := holders.Revoke(ctx, client, key, claim.Token(token))
		if err != nil {
			return err
		}
		if ended.TermLength > 0 {
			a.log.InfoContext(ctx, "revoked; a successor starts once the former holder has surely stopped", "after", ended.TermLength)
		} else {
			a.log.InfoContext(ctx, "revoked; etcd refuses its writes, but its work can overlap with the next holder's for a moment")
		}
		return show(a.output, rowOf(ended), grid{{"KEY", "KIND", "HOLDER", "TOKEN"}, {key, string(ended.Kind), ended.Holder, fmt.Sprint(token)}})
	})
}
