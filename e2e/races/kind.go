package races

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/kind"
)

// resultPrefix starts the line of the runner pod's log that has the result, as JSON.
const resultPrefix = "result: "

// RunOnKind runs a race as pods, and then deletes them. If the race fails, it first saves their logs.
func RunOnKind(ctx context.Context, c *kind.Cluster, race Race) (result Result, err error) {
	err = harness.Run(ctx, func(s *harness.Scope) {
		defer s.Limit(5 * time.Minute)()
		err := harness.Try(func() { result = awaitResult(s, c.StartRunner(s, "direct", race.Name)) })
		result.Repeat = "tenure-demo race " + race.Name
		if (err != nil || result.Err() != nil) && !errors.Is(ctx.Err(), context.Canceled) {
			dir, saveErr := c.Save(context.WithoutCancel(ctx), race.Name, result.Spans)
			result.Saved, err = dir, errors.Join(err, saveErr)
		}
		s.Must(err)
	})
	return result, err
}

func awaitResult(s *harness.Scope, runner *kind.Pod) (result Result) {
	var log strings.Builder
	status, err := runner.Follow(s.Ctx, &log)
	s.Must(err)
	_, rest, found := strings.Cut("\n"+log.String(), "\n"+resultPrefix)
	s.Require(found, "the runner pod exited with status %d and no result:\n%s", status, &log)
	s.Must(json.NewDecoder(strings.NewReader(rest)).Decode(&result))
	return result
}

// RunInPod is the half of [RunOnKind] that runs in the runner pod, as "tenure-demo direct RACE".
func RunInPod(ctx context.Context, race Race, log io.Writer) error {
	return harness.Run(ctx, func(s *harness.Scope) {
		env, err := kind.NewEnv()
		s.Must(err)
		runner, err := NewRunner(ctx, env)
		s.Must(err)
		defer runner.Close()
		result, err := json.Marshal(runner.Run(ctx, race))
		s.Must(err)
		if err := runner.Forward(ctx); err != nil {
			fmt.Fprintln(log, "the trace was not forwarded:", err)
		}
		_, err = fmt.Fprintf(log, "%s%s\n", resultPrefix, result)
		s.Must(err)
	})
}
