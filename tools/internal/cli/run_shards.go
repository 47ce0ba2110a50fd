package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/api/hostkeys"
	"github.com/tenure/tenure/libs/claim/shard"
)

// maxCommandShards is far below the library's limit, because each shard takes two processes.
const maxCommandShards = 256

// runShards runs the command once for each shard that this worker owns, until ctx ends.
func (r *runner) runShards(ctx context.Context) error {
	cfg := shard.Config{Name: r.holder, Shards: shard.Numbered(r.shards), Term: r.term, Logger: r.log}
	err := shard.Run(ctx, r.client, r.key(hostkeys.Fleet), cfg, func(ctx context.Context, s *shard.Shard) error {
		running, err := r.startJob(ctx, s, "TENURE_SHARD="+s.Name())
		if err != nil {
			return err
		}
		r.log.InfoContext(ctx, "command started", "shard", s.Name(), "token", int64(s.Token()))
		o := r.supervise(ctx, s, running)
		if o.Failure != "" {
			return o.exit()
		}
		r.log.InfoContext(ctx, "command ended", "shard", s.Name(), "token", int64(s.Token()), "status", o.Status, "stopped", o.Stopped)
		// If the command was told to stop, its status is no failure.
		return cmp.Or(ctx.Err(), o.lost, o.exit())
	})
	if errors.Is(err, shard.ErrOtherSet) {
		return fmt.Errorf(`%w; give the same --shards, or change it with "tenure reshard"`, err)
	}
	return err
}

func (a *app) reshard() *cobra.Command {
	var from, to int
	cmd := &cobra.Command{
		Use: "reshard NAME --from N --to M", Short: `Change the number of shards of "tenure run --shards"`,
		Long: `Change the number of shards of a running fleet, if it still has --from.

Workers start the shards that were added after one term length, and stop those that were
removed. A worker that starts afterwards needs the new number.`,
		Example: "  tenure reshard indexer --from 8 --to 12", Args: cobra.ExactArgs(1),
	}
	cmd.Flags().IntVar(&from, "from", 0, "number of shards now (required)")
	cmd.Flags().IntVar(&to, "to", 0, "new number of shards (required)")
	return a.withEtcd(cmd, func(ctx context.Context, client *clientv3.Client, args []string) error {
		if min(from, to) < 1 || max(from, to) > maxCommandShards {
			return usage("--from and --to must be 1 to %d", maxCommandShards)
		}
		return shard.ChangeSet(ctx, client, a.etcd.Under(hostkeys.Fleet(hostkeys.RunService(args[0]))), shard.Numbered(from), shard.Numbered(to))
	})
}
