//go:build deploy

package alerts_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	prometheusv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/tenure/tenure/e2e/harness"
)

func TestPrometheusFindsEveryMetricAndNoticesWhenAllPodsAreGone(t *testing.T) {
	t.Parallel()
	program := installed(t, "prometheus")
	programs := harness.Build(harness.NewScope(t, 15*time.Minute), "./services/cmd/...", "./operators/cmd/...", "./tools/cmd/tenure")
	b := harness.NewTestbed(t, programs, 2*time.Minute)
	b.PollInterval = 100 * time.Millisecond
	jobs := startPlatform(b)
	server := startPrometheus(t, b, program, jobs)

	kubeStateMetrics, err := os.ReadFile("../../../bin/tools/third-party/cronjob-metrics.md")
	b.Must(err)
	queries := dashboardQueries(t)
	expressions := slices.Clone(queries)
	for _, r := range rules(t) {
		expressions = append(expressions, r.Expr)
	}
	for _, expression := range expressions {
		found := selectors(expression)
		b.Require(len(found) > 0, "found no metric in %s", expression)
		for _, selector := range found {
			// kube-state-metrics is not run, so its own list of stable metrics stands in for it.
			if name, _, _ := strings.Cut(selector, "{"); strings.HasPrefix(name, "kube_") {
				b.Require(regexp.MustCompile(`(?m)^\| `+name+` .*STABLE`).Match(kubeStateMetrics), "kube-state-metrics has no stable metric %s", name)
			} else {
				b.Until("a program exports "+selector, func() bool { return len(server.query(selector)) > 0 })
			}
		}
	}
	for _, query := range queries {
		b.Until("the dashboard has data for "+query, func() bool { return len(server.query(query)) > 0 })
	}

	// An alert is pending as soon as its condition holds. promtool checks how long it must hold.
	b.Until("no job lacks a primary or a leader", func() bool {
		return len(server.query(`ALERTS{alertname=~"TenureNoPrimary|TenureNoLeader|TenureControllerDown|TenureNotMonitored"}`)) == 0
	})
	for _, j := range jobs {
		j.process.Kill()
	}
	for name, alert := range map[string]string{
		"tso": "TenureNoPrimary", "scheduling": "TenureNoPrimary", "coordinated-operator": "TenureNoLeader",
		"election-controller": "TenureControllerDown", "ownership-operator": "TenureControllerDown",
	} {
		b.Until(alert+" is pending for "+name, func() bool { return len(server.query(fmt.Sprintf("ALERTS{alertname=%q, job=%q}", alert, name))) == 1 })
	}
}

// dashboardQueries returns the panels' queries, with values for Grafana's variables.
func dashboardQueries(t *testing.T) (queries []string) {
	variables := strings.NewReplacer("$namespace", "tenure", "$__rate_interval", "1m")
	type panel struct{ Targets []struct{ Expr string } }
	for _, p := range read[struct{ Panels []panel }](t, dashboardPath).Panels {
		for _, target := range p.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	return queries
}

var (
	// notMetrics matches ranges, lists of labels and word operators.
	notMetrics = regexp.MustCompile(`\[[^\]]*\]|\b\w+ by \([^)]*\)|\bon \([^)]*\)|\b(and|or|unless)\b`)
	// term matches a selector, or a function's name with its opening parenthesis.
	term = regexp.MustCompile(`\b[a-zA-Z_]\w*(\{[^}]*\}|\()?`)
)

// selectors returns the metrics in an expression, each with its label matchers. A PromQL keyword that
// it does not know comes out as a metric, and so fails the test.
func selectors(expression string) []string {
	return slices.DeleteFunc(term.FindAllString(notMetrics.ReplaceAllString(expression, " "), -1), func(s string) bool { return strings.HasSuffix(s, "(") })
}

type prometheus struct {
	bed *harness.Testbed
	api prometheusv1.API
}

// startPrometheus loads the rules, and scrapes the jobs with the labels that the PodMonitor gives them.
func startPrometheus(t *testing.T, b *harness.Testbed, program string, jobs []job) prometheus {
	ruleFile, err := filepath.Abs(rulesPath)
	b.Must(err)
	var config strings.Builder
	fmt.Fprintf(&config, "global: {scrape_interval: 1s, evaluation_interval: 1s}\nrule_files: [%q]\nscrape_configs:\n", ruleFile)
	for _, j := range jobs {
		fmt.Fprintf(&config, "- {job_name: %s, static_configs: [{targets: [%q], labels: {namespace: tenure, pod: %[1]s-0}}]}\n", j.name, j.metrics)
	}
	dir, address := t.TempDir(), b.ReservePort()
	b.Must(os.WriteFile(filepath.Join(dir, "prometheus.yaml"), []byte(config.String()), 0o600))
	process := b.Start("prometheus", program, "--config.file="+filepath.Join(dir, "prometheus.yaml"), "--storage.tsdb.path="+dir, "--web.listen-address="+address)
	t.Cleanup(process.Kill) // Before its folder is removed.
	process.AwaitLog("Server is ready")
	client, err := api.NewClient(api.Config{Address: "http://" + address})
	b.Must(err)
	return prometheus{b, prometheusv1.NewAPI(client)}
}

func (p prometheus) query(expression string) model.Vector {
	value, _, _, err := p.api.Query(p.bed.Ctx, expression, time.Time{})
	p.bed.Require(err == nil, "%s: %v", expression, err)
	return value.(model.Vector)
}
