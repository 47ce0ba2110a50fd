package load_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/libs/api/tso"
)

func TestEveryKindOfWrongAnswerIsCounted(t *testing.T) {
	broken := errors.New("broken")
	answers, exhausted := []tso.Timestamp{5, 7, 6, 0, 8, 8, 9}, make(chan struct{})
	l := load.Start(harness.NewScope(t, time.Minute), 1, func(ctx context.Context) (tso.Timestamp, error) {
		if len(answers) == 0 {
			close(exhausted)
			<-ctx.Done()
			return 0, ctx.Err()
		}
		ts := answers[0]
		if answers = answers[1:]; ts == 0 {
			return 0, broken
		}
		return ts, nil
	})
	<-exhausted
	got := l.Stop()
	if want := (load.Report{Calls: 6, Failed: 1, Repeated: 1, OutOfOrder: 2, FirstError: broken}); got != want || got.Violation() == nil {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func TestStepBackThatTheClientCatchesIsAViolation(t *testing.T) {
	calls, caught := 0, make(chan struct{})
	l := load.Start(harness.NewScope(t, time.Minute), 1, func(ctx context.Context) (tso.Timestamp, error) {
		if calls++; calls == 1 {
			return 0, tso.ErrWentBack
		}
		close(caught)
		<-ctx.Done()
		return 0, ctx.Err()
	})
	<-caught
	if got := l.Stop(); got.Violation() == nil {
		t.Errorf("no violation in %v", got)
	}
}
