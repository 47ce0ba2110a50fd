package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/telemetry"
	"github.com/tenure/tenure/tools/internal/job"
)

// An outcome is how the command of "tenure run" ended in one term. The zero value is a success.
type outcome struct {
	job.Result
	// lost is why the command was stopped, unless that is because tenure was told to stop.
	lost error
}

func (o *outcome) exit() error {
	switch {
	case o.Failure != "":
		return errors.New(o.Failure)
	case o.Status == 0 && o.lost != nil:
		return commandExit(lostStatus)
	default:
		return exitWith(o.Status)
	}
}

// work runs the command in a term, unless --once-per skips it.
func (r *runner) work(ctx context.Context, term *election.Term) (*outcome, error) {
	switch skip, err := r.ranRecently(ctx); {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%w: %w", claim.ErrReleased, context.Cause(ctx))
	case err != nil:
		return nil, err
	case skip:
		return &outcome{}, nil
	}
	began := time.Now()
	running, err := r.startJob(ctx, term)
	if err != nil {
		return nil, err
	}

	var requests sync.WaitGroup
	defer requests.Wait()
	listening, stopListening := context.WithCancel(ctx)
	defer stopListening()
	requests.Go(func() { r.obeyTransfers(listening, term) })

	o := r.supervise(ctx, term, running)
	switch {
	case o.lost != nil:
		r.log.WarnContext(ctx, "the command was stopped", "status", o.Status, "reason", o.lost)
	case o.Result == job.Result{} && r.interrupted.Err() == nil: // The command may have had the signal too.
		r.recordSuccess(ctx, term, began)
	}
	return o, nil
}

// A tenure is a term or a shard.
type tenure interface {
	claim.Hold
	Deadline() time.Time
}

func (r *runner) startJob(ctx context.Context, term tenure, env ...string) (*job.Job, error) {
	if time.Until(r.deadline(term).Term) < r.term/10 {
		return nil, claim.ErrExpired // The command would be stopped as soon as it had started.
	}
	env = append(append(env, telemetry.Environ(ctx)...), "TENURE_NAME="+r.name, fmt.Sprint("TENURE_TOKEN=", term.Token()))
	return job.Start(job.Spec{Command: r.command, Env: env, Grace: r.grace}, r.deadline(term))
}

// deadline leaves the command time to stop. While renewals succeed, at least 70% of the term is always left.
func (r *runner) deadline(term tenure) job.Deadline {
	end := term.Deadline()
	return job.Deadline{Term: end.Add(-r.term * 4 / 10), Kill: end.Add(-r.term / 10)}
}

// supervise passes each new deadline and signal on to the job, and stops it when ctx ends. It logs
// nothing: the command shares standard error, and a full pipe would block here.
func (r *runner) supervise(ctx context.Context, term tenure, running *job.Job) *outcome {
	signals, unsubscribe := r.signals.subscribe()
	defer unsubscribe()
	renewals := time.NewTicker(min(r.term/100, time.Second))
	defer renewals.Stop()
	var (
		sent  = r.deadline(term)
		stop  = ctx.Done()
		ctrlC <-chan time.Time
		// What stopped the job, if that was not its deadline.
		shutdown bool
		cause    error
	)
	running.Extend(sent)
	for {
		select {
		case <-renewals.C:
			if next := r.deadline(term); next.Term.Sub(sent.Term) > time.Millisecond {
				sent = next
				running.Extend(sent)
			}
		case signal := <-signals:
			running.Signal(signal)
		case <-stop:
			if stop = nil; time.Now().Before(sent.Term) {
				shutdown, cause = r.interrupted.Err() != nil, context.Cause(ctx)
			}
			if errors.Is(cause, interruption{os.Interrupt}) && job.OnTerminal() {
				ctrlC = time.After(r.grace) // The command has had it too, and may be cleaning up.
			} else {
				running.Stop()
			}
		case <-ctrlC:
			running.Stop()
		case result := <-running.Done():
			o := &outcome{Result: result}
			if result.Stopped && !shutdown {
				o.lost = cmp.Or(cause, term.Check(), claim.ErrExpired)
			}
			return o
		}
	}
}
