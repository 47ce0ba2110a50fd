package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/libs/api/hostkeys"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/telemetry"
	"github.com/tenure/tenure/tools/internal/child"
)

type runOptions struct {
	holder      string
	term, grace time.Duration
}

func (a *app) run() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run NAME -- COMMAND [ARG...]",
		Short: "Win an election, and run a command as its primary",
		Long: `Wait to win the election called NAME, run a command once, and release the term.

The command gets the variables TENURE_NAME and TENURE_TOKEN, and tenure exits with
the command's status. If the term cannot be renewed, the command's process group
gets SIGTERM when 40% of the term is left, and SIGKILL when 10% is left. When the
command exits, the rest of its group is killed. The group runs in the background,
so it cannot read from a terminal.

If tenure itself is frozen or killed, nothing stops the group in time. The token is
then the only protection: the system that the command writes to must refuse a token
older than the newest it has seen.

The first time that a NAME is used, the command starts only after one term length.`,
		Example: `  tenure run nightly-backup -- sh -c 'backup --fence "$TENURE_TOKEN"'`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 || args[0] == "" {
				return errors.New("give a name, then --, then the command")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.runInTerm(cmd.Context(), o, args[0], args[1:]) },
	}
	hostname, _ := os.Hostname()
	cmd.Flags().StringVar(&o.holder, "holder", "", "name to show as the primary (default: "+hostname+":PID)")
	cmd.Flags().DurationVar(&o.term, "term", 5*time.Second, "term length: how long it takes to replace a crashed holder")
	cmd.Flags().DurationVar(&o.grace, "grace", 10*time.Second, "time between SIGTERM and SIGKILL when tenure is asked to stop")
	cmd.PreRun = func(*cobra.Command, []string) {
		o.holder = cmp.Or(o.holder, fmt.Sprintf("%s:%d", hostname, os.Getpid()))
	}
	return cmd
}

func (a *app) runInTerm(ctx context.Context, o runOptions, name string, command []string) error {
	if _, err := exec.LookPath(command[0]); err != nil {
		return usageError{err}
	}
	if o.term < 500*time.Millisecond {
		return usage("--term must be at least 500ms, to leave time to stop the command")
	}
	if o.grace < 0 {
		return usage("--grace must not be negative")
	}
	client, err := a.etcd.Dial(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	key := a.etcd.Under(hostkeys.Primary(hostkeys.RunService(name)))
	candidate, err := election.New(client, key, election.Config{Name: o.holder, Term: o.term, Logger: a.log})
	if err != nil {
		return usageError{err}
	}

	// The command must run only once, so stop campaigning after the first term, even a lost one.
	campaign, endCampaign := context.WithCancel(ctx)
	defer endCampaign()
	result := errors.New("interrupted before the command started")
	err = candidate.Run(campaign, func(ctx context.Context, term *election.Term) error {
		if err := cmp.Or(ctx.Err(), term.Check()); err != nil {
			return err
		}
		defer endCampaign()
		group, err := child.Start(command, append(telemetry.Environ(ctx), "TENURE_NAME="+name, fmt.Sprint("TENURE_TOKEN=", term.Token()))...)
		if result = err; err == nil {
			a.superviseCommand(ctx, o, term, group)
			if status := group.Status(); status != 0 {
				result = commandExit(status)
			}
		}
		return nil
	})
	return cmp.Or(err, result)
}

// superviseCommand waits for the command to exit, and then kills the rest of its process group. If
// ctx ends or the term is not renewed, it stops the command before the term's deadline.
func (a *app) superviseCommand(ctx context.Context, o runOptions, term *election.Term, group *child.Group) {
	defer func() {
		group.Signal(syscall.SIGKILL)
		<-group.Done()
	}()
	// While renewals succeed, at least 70% of the term is always left.
	untilTenthsLeft := func(tenths int) time.Duration { return time.Until(term.Deadline()) - o.term*time.Duration(tenths)/10 }
	for untilTenthsLeft(4) > 0 && ctx.Err() == nil {
		select {
		case <-time.After(untilTenthsLeft(4)):
		case <-ctx.Done():
		case <-group.Done():
			return
		}
	}
	// Log in a goroutine: the command shares standard error, and a full pipe would block here.
	go a.log.WarnContext(ctx, "stopping the command", "cause", cmp.Or(context.Cause(ctx), errors.New("the term is not being renewed")))
	group.Signal(syscall.SIGTERM)
	for graceEnd := time.Now().Add(o.grace); min(untilTenthsLeft(1), time.Until(graceEnd)) > 0; {
		select {
		case <-time.After(min(untilTenthsLeft(1), time.Until(graceEnd))):
		case <-group.Done():
			return
		}
	}
}
