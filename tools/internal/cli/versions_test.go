package cli

import (
	"strings"
	"testing"
)

func TestOnlyVersionsBelowTheOldestSafePatchGetAWarning(t *testing.T) {
	for version, want := range map[string]string{
		"3.3.27": "no patch release of its minor version", "3.4.23": "no patch release of its minor version",
		"3.5.0-alpha.0": "revoke leases", "3.5.9": "revoke leases", "3.5.12": "revoke leases",
		"3.5.13": "it may answer a linearizable read", "3.5.29": "upgrade to v3.5.30", "3.5.30": "", "3.5.100": "",
		"3.6.0": "upgrade to v3.6.9", "3.6.8": "upgrade to v3.6.9", "3.6.9": "", "3.6.10": "",
		"3.7.0-beta.0": "upgrade to v3.7.0", "3.7.0": "", "3.8.0": "", "3.10.1": "",
		"": "not known", "nightly": "not known",
	} {
		if got := versionProblem(version); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%q: got %q, want %q", version, got, want)
		}
	}
}
