package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/api/hostkeys"
	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/election"
)

// lostStatus is the exit status for a command that exits with 0 when it is stopped for the loss of its
// term. It is EX_TEMPFAIL of sysexits(3).
const lostStatus = 75

type runOptions struct {
	holder                     string
	term, grace, wait, oncePer time.Duration
	conflictStatus             uint8
	restart                    bool
	shards                     int
}

func (a *app) run() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run NAME -- COMMAND [ARG...]",
		Short: "Run a command on one machine at a time",
		Long: `Wait to win the election called NAME, run a command, and release the term.

The command gets the variables TENURE_NAME and TENURE_TOKEN. If the term is not
renewed, the command and all its descendants get SIGTERM when 40% of the term is
left, and SIGKILL when 10% is left, even if tenure itself is frozen or killed.
When the command exits, any descendants that it has left are killed.
SIGHUP, SIGUSR1 and SIGUSR2 are passed on to the command.

With --shards N, all who run NAME share N shards. Each runs the command once for each
shard that it owns, with TENURE_SHARD from 0, until tenure is told to stop. A command
that fails is started again, and tenure does not exit with its status.

tenure exits with the command's status. But if it has stopped the command because
the term was lost, revoked or transferred, it exits with 75 in place of 0.

The first time that a NAME is used, the command starts only after one term length.`,
		Example: `  tenure run nightly-backup --wait 0 --once-per 24h -- backup /srv
  tenure run mailer --restart -- mailer --foreground
  tenure run indexer --shards 8 -- sh -c 'index --partition "$TENURE_SHARD"'`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 || args[0] == "" {
				return errors.New("give a name, then --, then the command")
			}
			return nil
		},
	}
	hostname, _ := os.Hostname()
	fs := cmd.Flags()
	fs.StringVar(&o.holder, "holder", "", "name to show as the primary (default: "+hostname+":PID)")
	fs.DurationVar(&o.term, "term", 15*time.Second, "term length: how long it takes to replace a crashed holder. The command survives a stall of etcd of a fifth of it")
	fs.DurationVar(&o.grace, "grace", 10*time.Second, "longest time between SIGTERM and SIGKILL")
	fs.DurationVar(&o.wait, "wait", 0, "give up after this long if the holder is alive; 0 gives up as soon as that is known (default: wait for ever)")
	fs.Uint8Var(&o.conflictStatus, "conflict-exit-code", 3, "exit status when --wait gives up")
	fs.DurationVar(&o.oncePer, "once-per", 0, "do nothing if a successful run began within nine tenths of this time, on any machine")
	fs.BoolVar(&o.restart, "restart", false, "after losing the term, wait for another and run the command again")
	fs.IntVar(&o.shards, "shards", 0, "spread this many shards over all who run NAME, and run the command once for each owned shard")
	for _, endless := range []string{"restart", "shards"} {
		cmd.MarkFlagsMutuallyExclusive(endless, "once-per")
		cmd.MarkFlagsMutuallyExclusive(endless, "wait")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.holder = cmp.Or(o.holder, fmt.Sprintf("%s:%d", hostname, os.Getpid()))
		switch _, err := exec.LookPath(args[1]); {
		case err != nil:
			return usageError{err}
		case o.term < 500*time.Millisecond:
			return usage("--term must be at least 500ms, to leave time to stop the command")
		case o.grace < 0, o.wait < 0, o.oncePer < 0:
			return usage("--grace, --wait and --once-per must not be negative")
		case fs.Changed("shards") && (o.shards < 1 || o.shards > maxCommandShards):
			return usage("--shards must be 1 to %d", maxCommandShards)
		case fs.Changed("conflict-exit-code") && !fs.Changed("wait"):
			return usage("--conflict-exit-code needs --wait")
		case !fs.Changed("wait"):
			o.wait = election.Forever
		}
		r := &runner{app: a, runOptions: o, name: args[0], command: args[1:], invoked: time.Now()}
		return r.run(cmd.Context())
	}
	return cmd
}

// A runner is one invocation of "tenure run".
type runner struct {
	*app
	runOptions
	name    string
	command []string
	invoked time.Time

	client  *clientv3.Client
	signals *signalRelay
	// background has the tasks that go with a campaign. They end with it, and clean up in etcd.
	background sync.WaitGroup
}

// key returns the etcd key that a function of package hostkeys gives for this job.
func (r *runner) key(of func(service string) string) string {
	return r.etcd.Under(of(hostkeys.RunService(r.name)))
}

func (r *runner) run(ctx context.Context) (err error) {
	r.signals = relaySignals(func() {
		if !r.restart && r.shards == 0 { // A daemon's standby must survive the SIGHUP that reloads its primary.
			r.interrupt(interruption{syscall.SIGHUP})
		}
	})
	r.etcd.ReloadCACert = true
	if r.client, err = r.etcd.Dial(ctx); err != nil {
		return err
	}
	defer r.client.Close()
	defer r.background.Wait()
	candidate, err := election.New(r.client, r.key(hostkeys.Primary), election.Config{Name: r.holder, Term: r.term, Logger: r.log})
	if err != nil {
		return usageError{err}
	}
	if r.shards > 0 {
		return r.runShards(ctx)
	}
	if skip, err := r.ranRecently(ctx); skip || err != nil {
		return err
	}
	for {
		outcome, err := r.runOneTerm(ctx, candidate)
		held := new(election.HeldError)
		switch {
		case errors.As(err, &held):
			r.log.InfoContext(ctx, "giving up", "held_by", held.Primary.Name, "token", int64(held.Primary.Token))
			return exitWith(int(r.conflictStatus))
		case errors.Is(err, claim.ErrRewound):
			return err
		case outcome == nil && ctx.Err() != nil && r.restart:
			return nil // A daemon's standby was told to stop.
		case outcome == nil && ctx.Err() != nil:
			return errors.New("interrupted before the command started")
		case outcome == nil && errors.Is(err, claim.ErrLost): // The command has not run, so try again.
		case outcome == nil:
			return err
		case outcome.lost == nil || !r.restart || ctx.Err() != nil:
			return outcome.exit()
		}
	}
}

// runOneTerm returns no outcome if the command was neither started nor skipped.
func (r *runner) runOneTerm(ctx context.Context, candidate *election.Candidate) (o *outcome, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stopWaiting := r.announceWait(ctx, cancel)
	defer stopWaiting()
	wait := r.wait
	if wait != election.Forever {
		wait = max(wait-time.Since(r.invoked), 0)
	}
	err = candidate.RunOnce(ctx, wait, func(ctx context.Context, term *election.Term) (err error) {
		stopWaiting()
		if o, err = r.work(ctx, term); o != nil {
			return cmp.Or(o.lost, o.exit())
		}
		return err
	})
	return o, err
}

func exitWith(status int) error {
	if status == 0 {
		return nil
	}
	return commandExit(status)
}
