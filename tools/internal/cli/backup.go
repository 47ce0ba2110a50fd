package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/tools/internal/backup"
	"github.com/tenure/tenure/tools/internal/member"
)

func (a *app) backup() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save a snapshot of etcd, and verify it",
		Long: `Save a snapshot of all of etcd, from a member that is up to date, and verify it.

An existing file is never replaced. If FILE is a folder, the backup gets a name in it
that has the time.`,
		Example: "  tenure backup etcd.db\n  tenure backup /backups --keep 48",
		Args:    cobra.ExactArgs(1),
	}
	keep := cmd.Flags().Int("keep", 0, "after a success, delete all but this many of the folder's backups (default: delete none)")
	stale := cmd.Flags().Bool("stale", false, "accept a member that may be out of date, as when etcd has no quorum")
	timeout := timeoutFlag(cmd, 15*time.Minute, "the command")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("keep") && (*keep < 1 || !backup.IsFolder(args[0])) {
			return usage("--keep must be at least 1, and needs FILE to be an existing folder")
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
		defer cancel()
		saved, err := backup.Save(ctx, backup.Source{Etcd: a.etcd, Stale: *stale, Logger: a.log}, args[0])
		if err == nil {
			err = show(a.output, saved, grid{{"FILE", "REVISION", "KEYS", "BYTES"}, {saved.Path, fmt.Sprint(saved.Revision), fmt.Sprint(saved.Keys), fmt.Sprint(saved.Bytes)}})
		}
		if err == nil && *keep > 0 {
			err = backup.Prune(saved, *keep)
		}
		return err
	}
	return cmd
}

// maxMargin is far above any error of a clock, and keeps a timestamp within its 46 bits of milliseconds.
const maxMargin = 100 * 365 * 24 * time.Hour

func (a *app) restore() *cobra.Command {
	var settings member.Settings
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a data directory from a backup, in which no token or timestamp repeats",
		Long: `Make the data directory of a new one-member cluster from a backup. If FILE is a folder,
its newest backup is used. The directory must be empty. No etcd is contacted.

Every lease, claim, term and shard in the backup is ended. The revision, and with it every
token, and the timestamp bound are moved past any that was issued since. That assumes that
no timestamp, and no other machine's clock, was more than --margin ahead of this clock.

First stop every member of the old cluster, and move its data away. Afterwards start this
member with "tenure node", and the others on empty directories with --join.`,
		Example: `  tenure restore etcd.db --name a && tenure node --name a

  # Timestamps were advanced by two hours after the backup
  tenure restore /backups --name a --margin 3h`,
		Args: cobra.ExactArgs(1),
	}
	settings.AddIdentityFlags(cmd.Flags())
	margin := cmd.Flags().Duration("margin", time.Minute, "how far ahead of this machine's clock a timestamp or another clock may have been")
	taken := cmd.Flags().Time("taken", time.Time{}, []string{time.RFC3339}, "when the backup was taken, as in 2026-03-01T12:00:00Z; too early is safe (default: its own date, or the file's)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := settings.CompleteIdentity(); err != nil {
			return usageError{err}
		}
		if *margin < time.Second || *margin > maxMargin {
			return usage("--margin must be from a second to 100 years")
		}
		restored, err := backup.Restore(cmd.Context(), args[0], backup.Target{
			Name: settings.Name, DataDir: settings.DataDir, PeerURLs: settings.Peer.Advertise, Prefix: a.etcd.Prefix, Margin: *margin, Taken: *taken, Logger: a.log,
		})
		if err != nil {
			return err
		}
		defer a.log.InfoContext(cmd.Context(), `restored; start "tenure node" with the same --name, --data-dir and peer URLs`)
		return show(a.output, restored, grid{
			{"DATA-DIR", "REVISION", "LEASES-ENDED", "TERMS-ENDED"},
			{restored.DataDir, fmt.Sprint(restored.Revision), fmt.Sprint(restored.Leases), fmt.Sprint(restored.Terms)},
		})
	}
	return cmd
}
