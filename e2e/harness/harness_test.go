package harness_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenure/tenure/e2e/harness"
)

var errStep = errors.New("the step failed")

func never() bool { return false }

func TestFailureStopsTheStepsAndEveryCleanupRuns(t *testing.T) {
	var ran []string
	errCleanup := errors.New("the cleanup failed")
	err := harness.Run(t.Context(), func(s *harness.Scope) {
		s.Defer(func() { ran = append(ran, "first cleanup") })
		s.Defer(func() {
			ran = append(ran, "second cleanup")
			s.Must(errCleanup)
		})
		s.Must(errStep)
		ran = append(ran, "next step")
	})
	if !errors.Is(err, errStep) || !errors.Is(err, errCleanup) || !slices.Equal(ran, []string{"second cleanup", "first cleanup"}) {
		t.Errorf("got %v, after running %q", err, ran)
	}
}

func TestFailedTaskEndsTheWaitsOfItsScope(t *testing.T) {
	for name, steps := range map[string]func(*harness.Scope){
		"Go": func(s *harness.Scope) {
			s.Go(func() { s.Must(errStep) })
			s.Until("the end", never)
		},
		"Parallel": func(s *harness.Scope) {
			s.Parallel(2, func(i int) {
				if i == 0 {
					s.Until("the end", never)
				}
				s.Must(errStep)
			})
		},
	} {
		if err := harness.Run(t.Context(), steps); fmt.Sprint(err) != errStep.Error() {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTimeoutSaysWhatWasAwaited(t *testing.T) {
	err := harness.Run(t.Context(), func(s *harness.Scope) {
		s.Limit(time.Millisecond)
		s.Until("pigs fly", never)
	})
	if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "waiting until pigs fly") {
		t.Errorf("got %v", err)
	}
}

func TestFailedTestbedShowsTheLogsAndKillsItsProcesses(t *testing.T) {
	var p *harness.Process
	err := harness.RunTestbed(t.Context(), harness.Local("/bin"), func(b *harness.Testbed) {
		p = b.Start("sleeper", "sh", "-c", "echo last words >&2; exec sleep 600").AwaitLog("last words")
		b.Must(errStep)
	})
	if !errors.Is(err, errStep) || !strings.Contains(err.Error(), "--- sleeper\nlast words") || !p.Exited() {
		t.Errorf("got %v", err)
	}
}

func TestMetricMatchesAllLabelsInAnyOrder(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "# TYPE moves_total counter\n", `moves_total{a="1",b="2"} 7`, "\n")
	}))
	defer server.Close()
	address := server.Listener.Addr().String()
	if got, err := harness.Metric(t.Context(), address, `moves_total{b="2",a="1"}`); got != 7 || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := harness.Metric(t.Context(), address, `moves_total{a="1"}`); err == nil {
		t.Errorf("a series that is absent has the value %v", got)
	}
}
