//go:build deploy

package alerts_test

import (
	"os"
	"os/exec"
	"testing"

	"sigs.k8s.io/yaml"
)

const (
	rulesPath     = "../../../deploy/prometheus/alerts.yaml"
	casesPath     = "../../../deploy/prometheus/tests/alerts.yaml"
	dashboardPath = "../../../deploy/components/monitoring/dashboard.json"
)

func installed(t *testing.T, program string) string {
	path, err := exec.LookPath(program)
	if err != nil {
		t.Fatalf(`%v; install it with "apt-get install prometheus" or "brew install prometheus"`, err)
	}
	return path
}

func read[T any](t *testing.T, path string) (decoded T) {
	text, err := os.ReadFile(path) //nolint:gosec // A file of the checkout.
	if err == nil {
		err = yaml.Unmarshal(text, &decoded)
	}
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

type rule struct{ Alert, Expr string }

func rules(t *testing.T) (all []rule) {
	for _, group := range read[struct{ Groups []struct{ Rules []rule } }](t, rulesPath).Groups {
		all = append(all, group.Rules...)
	}
	if len(all) == 0 {
		t.Fatal("there are no rules")
	}
	return all
}

func TestEachAlertFiresAndStaysQuiet(t *testing.T) {
	t.Parallel()
	if output, err := exec.CommandContext(t.Context(), installed(t, "promtool"), "test", "rules", casesPath).CombinedOutput(); err != nil { //nolint:gosec // The test's own arguments.
		t.Errorf("promtool: %v\n%s", err, output)
	}

	type check struct {
		AlertName string
		Expected  []any `json:"exp_alerts"`
	}
	type scenario struct {
		Checks []check `json:"alert_rule_test"`
	}
	fires, quiet := map[string]bool{}, map[string]bool{}
	for _, s := range read[struct{ Tests []scenario }](t, casesPath).Tests {
		for _, c := range s.Checks {
			if len(c.Expected) > 0 {
				fires[c.AlertName] = true
			} else {
				quiet[c.AlertName] = true
			}
		}
	}
	for _, r := range rules(t) {
		if !fires[r.Alert] || !quiet[r.Alert] {
			t.Errorf("%s needs a case in which it fires, and one in which it does not", r.Alert)
		}
	}
}
