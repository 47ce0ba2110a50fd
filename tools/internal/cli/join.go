package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/libs/claim/membership"
	"github.com/tenure/tenure/tools/internal/member"
)

type joinOptions struct {
	settings member.Settings
	external member.External
	version  string
	dryRun   bool
	timeout  *time.Duration
}

func (a *app) join() *cobra.Command {
	var o joinOptions
	cmd := &cobra.Command{
		Use:   "join [-- etcd [FLAG...]]",
		Short: "Join an unmodified etcd to the cluster at --endpoints",
		Long: `Join an unmodified etcd to the cluster at --endpoints.

The join adds a learner, writes etcd's settings, waits for you or a supervisor to
start etcd with them, and promotes the learner. If the member list changes before
etcd starts, it writes the settings again. If you give etcd's command after --, the
join starts etcd itself with the settings as flags, and runs until etcd stops.
Run it on the member's machine, as a user who can write to --data-dir.

Any number of joins can run at once. A join that was killed can be run again. If
--data-dir belongs to a voter and the peer URLs are new, the join updates them in
the member list.`,
		Example: `  member='--name b --data-dir /var/lib/etcd --advertise-client-urls http://10.0.0.2:2379
    --initial-advertise-peer-urls http://10.0.0.2:2380 --endpoints 10.0.0.1:2379'

  tenure join $member -- etcd --auto-compaction-retention 10m
  tenure join $member --write /etc/default/etcd
  tenure join $member --format pod --write /etc/kubernetes/manifests/etcd.yaml
  tenure join $member --format flags --dry-run`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
				return errors.New("put -- before etcd's command")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, command []string) error { return a.runJoin(cmd.Context(), &o, command) },
	}
	o.settings.AddFlags(cmd.Flags())
	cmd.Flags().StringVar((*string)(&o.external.Format), "format", "", "how to write the settings: env, flags or pod (default env)")
	cmd.Flags().StringVar(&o.external.File, "write", "", "file to write the settings to (default: standard output)")
	cmd.Flags().StringVar(&o.external.Image, "image", "", "image for --format pod (default: the official etcd image, at the cluster's version)")
	cmd.Flags().StringVar(&o.version, "etcd-version", "", "version of the joining etcd, to check that it is compatible with the cluster's (default: that of the command or --image)")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "run the checks and print the settings, without changing anything")
	o.timeout = timeoutFlag(cmd, 5*time.Minute, "the join")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions([]string{"env", "flags", "pod"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (o *joinOptions) complete(output format, command []string) error {
	w := &o.external
	w.Settings, w.Out = &o.settings, os.Stdout
	switch {
	case len(command) > 0 && (w.Format != "" || w.File != ""):
		return errors.New("--format and --write cannot be combined with etcd's command")
	case os.Getenv("ETCD_WAL_DIR")+os.Getenv("ETCD_CONFIG_FILE") != "" || slices.ContainsFunc(command, regexp.MustCompile(`^--?(wal-dir|config-file)`).MatchString):
		return errors.New("etcd's --wal-dir and --config-file are not supported: the join needs the write-ahead log in --data-dir, and passes its settings as flags")
	case w.Image != "" && w.Format != member.Pod:
		return errors.New("--image needs --format pod")
	case w.Format == "" && w.File == "" && output == asJSON:
		w.Format = member.JSON
	case w.Format == "" && len(command) > 0:
		w.Format = member.Flags // for --dry-run
	case w.Format == "":
		w.Format = member.Env
	case !slices.Contains([]member.Format{member.Env, member.Flags, member.Pod}, w.Format):
		return errors.New("--format must be env, flags or pod")
	}
	if tag := regexp.MustCompile(`:v?(3\.\d+\.\d+)[^:/]*(@.*)?$`).FindStringSubmatch(w.Image); tag != nil && o.version == "" {
		o.version = tag[1]
	}
	if err := o.settings.Complete(); err != nil {
		return err
	}
	return o.settings.CheckCommand(command)
}

func (a *app) runJoin(ctx context.Context, o *joinOptions, command []string) (err error) {
	if err := o.complete(a.output, command); err != nil {
		return usageError{err}
	}
	deadline := time.Now().Add(*o.timeout)
	joinCtx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	cfg := o.settings.Join()
	cfg.Cluster, cfg.Version, cfg.Logger = a.etcd, o.version, a.log
	process := &member.Process{Settings: &o.settings, Command: command}
	if len(command) > 0 && cfg.Version == "" {
		if cfg.Version, err = process.Version(joinCtx); err != nil {
			return err
		}
	}
	if o.external.Format == member.Pod && o.external.Image == "" {
		if o.external.Image, err = a.defaultImage(joinCtx, o.version); err != nil {
			return err
		}
	}

	switch {
	case o.dryRun:
		initialCluster, err := membership.Plan(joinCtx, cfg)
		if o.external.File = ""; err != nil {
			return err
		}
		return o.external.Start(ctx, initialCluster)
	case len(command) > 0:
		defer process.Stop()
		if err := member.Join(ctx, deadline, cfg, process); err != nil {
			return err
		}
		return member.Supervise(ctx, cfg, process, *o.timeout)
	default:
		if err := membership.Join(joinCtx, cfg, &o.external); err != nil {
			return err
		}
		self, err := membership.Verify(joinCtx, cfg)
		if err != nil {
			return err
		}
		if self.Learner {
			return fmt.Errorf("%w: %v is a learner that was not added by a tenure join: promote or remove it by hand", membership.ErrRefused, self)
		}
		return member.Move(joinCtx, cfg, self)
	}
}

// defaultImage returns the official etcd image for version. If version is empty, it uses the
// version that the cluster runs.
func (a *app) defaultImage(ctx context.Context, version string) (string, error) {
	if version == "" {
		client, err := a.etcd.Dial(ctx)
		if err != nil {
			return "", fmt.Errorf("without --image or --etcd-version, the version comes from the cluster: %w", err)
		}
		defer client.Close()
		status, err := a.statusOf(ctx, client)
		if err != nil {
			return "", err
		}
		version = status.GetVersion()
	}
	return "gcr.io/etcd-development/etcd:v" + strings.TrimPrefix(version, "v"), nil
}
