package telemetry_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"go.opentelemetry.io/otel"

	"github.com/tenure/tenure/libs/telemetry"
)

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			_ = os.Unsetenv(name)
		}
	}
	m.Run()
}

// use starts telemetry, records a span and a measurement, and closes telemetry again.
func use(t *testing.T) (log, scraped string) {
	t.Helper()
	var output strings.Builder
	tel, err := telemetry.Start(t.Context(), telemetry.Config{Service: "billing", Output: &output})
	if err != nil {
		t.Fatal(err)
	}
	ctx, span := otel.Tracer("test").Start(t.Context(), "close-books")
	counter, err := otel.Meter("test").Int64Counter("books.closed")
	if err != nil {
		t.Fatal(err)
	}
	counter.Add(ctx, 3)
	span.End()
	tel.Logger.DebugContext(ctx, "below the level")

	page := httptest.NewRecorder()
	tel.Metrics.ServeHTTP(page, httptest.NewRequestWithContext(ctx, http.MethodGet, "/metrics", nil))
	tel.Close()
	return output.String(), page.Body.String()
}

// collect points OTLP at a test collector. It returns a function that gives what the collector has
// received on a path.
func collect(t *testing.T) func(path string) string {
	var (
		mu     sync.Mutex
		bodies = map[string]string{}
	)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		bodies[r.URL.Path] += string(body)
	}))
	t.Cleanup(collector.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	return func(path string) string {
		mu.Lock()
		defer mu.Unlock()
		return bodies[path]
	}
}

func TestSilentWithoutACollector(t *testing.T) {
	log, scraped := use(t)
	if log != "" {
		t.Errorf("logged %q", log)
	}
	if !strings.Contains(scraped, "books_closed_total 3") {
		t.Errorf("the counter is missing from:\n%s", scraped)
	}
}

func TestStandardVariablesDirectTheExport(t *testing.T) {
	received := collect(t)
	t.Setenv("OTEL_SERVICE_NAME", "renamed")
	use(t)
	for path, want := range map[string]string{"/v1/traces": "close-books", "/v1/metrics": "books.closed"} {
		if body := received(path); !strings.Contains(body, want) || !strings.Contains(body, "renamed") {
			t.Errorf("%s received %q", path, body)
		}
	}
}

func TestExportCanBeTurnedOff(t *testing.T) {
	for variable, value := range map[string]string{"OTEL_TRACES_EXPORTER": "none", "OTEL_SDK_DISABLED": "true"} {
		t.Run(variable, func(t *testing.T) {
			received := collect(t)
			t.Setenv(variable, value)
			use(t)
			if body := received("/v1/traces"); body != "" {
				t.Errorf("received %q", body)
			}
		})
	}
}

func TestUnknownExporterIsRefused(t *testing.T) {
	t.Setenv("OTEL_TRACES_EXPORTER", "pigeon")
	if _, err := telemetry.Start(t.Context(), telemetry.Config{}); err == nil || !strings.Contains(err.Error(), "OTEL_TRACES_EXPORTER") {
		t.Fatalf("got error %v", err)
	}
}
