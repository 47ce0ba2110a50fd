package races

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tenure/tenure/e2e/harness/kind"
)

// resultPrefix starts the line of the runner pod's log that has the result, as JSON.
const resultPrefix = "result: "

// RunOnKind runs a race as pods, and then deletes them. If the race fails, it first saves their logs.
func RunOnKind(ctx context.Context, c *kind.Cluster, race Race) (result Result, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	runner, err := c.StartRunner(ctx, "direct", race.Name)
	if runner == nil {
		return result, err
	}
	defer func() { err = errors.Join(err, c.DeleteRunner(ctx, runner)) }()
	if err == nil {
		result, err = awaitResult(ctx, runner)
	}
	result.Repeat = "tenure-demo race " + race.Name
	if (err != nil || result.Err() != nil) && !errors.Is(ctx.Err(), context.Canceled) {
		dir, saveErr := c.Save(context.WithoutCancel(ctx), race.Name, result.Spans)
		result.Saved, err = dir, errors.Join(err, saveErr)
	}
	return result, err
}

func awaitResult(ctx context.Context, runner *kind.Pod) (result Result, err error) {
	var log strings.Builder
	status, err := runner.Follow(ctx, &log)
	if err != nil {
		return result, err
	}
	for line := range strings.Lines(log.String()) {
		if text, ok := strings.CutPrefix(line, resultPrefix); ok {
			err = json.Unmarshal([]byte(text), &result)
			return result, err
		}
	}
	return result, fmt.Errorf("the runner pod exited with status %d and no result:\n%s", status, &log)
}

// RunInPod is the half of [RunOnKind] that runs in the runner pod, as "tenure-demo direct RACE".
func RunInPod(ctx context.Context, race Race, log io.Writer) error {
	env, err := kind.NewEnv()
	if err != nil {
		return err
	}
	runner, err := NewRunner(ctx, env)
	if err != nil {
		return err
	}
	defer runner.Close()
	result, err := json.Marshal(runner.Run(ctx, race))
	if err != nil {
		return err
	}
	if err := runner.Forward(ctx); err != nil {
		fmt.Fprintln(log, "the trace was not forwarded:", err)
	}
	_, err = fmt.Fprintf(log, "%s%s\n", resultPrefix, result)
	return err
}
