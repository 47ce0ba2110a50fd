package hostkeys_test

import (
	"testing"

	"github.com/tenure/tenure/libs/api/hostkeys"
)

// Released programs use these exact keys.
func TestLayoutIsTheReleasedOne(t *testing.T) {
	for want, got := range map[string]string{
		"tso/id":            hostkeys.ClusterID("tso"),
		"tso/primary":       hostkeys.Primary("tso"),
		"tso/instances":     hostkeys.Instances("tso"),
		"tso/bound":         hostkeys.Key("tso", "bound"),
		"run/a%2Fb/primary": hostkeys.Primary(hostkeys.RunService("a/b")),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOnlyElectionKeysAndRegistryEntriesRevealAService(t *testing.T) {
	for key, want := range map[string]string{
		"tso/primary":                 "tso",
		"tso/instances/10.0.0.7:3379": "tso",
		"run/backup/primary":          "run/backup",
		"tso/id":                      "",
		"scheduling/stores/4":         "",
		"membership/joins/primary":    "",
	} {
		if got, ok := hostkeys.ServiceOf(key); got != want || ok != (want != "") {
			t.Errorf("%s: got %q, %v, want %q", key, got, ok, want)
		}
	}
}

func TestServiceNameThatCouldCollideIsRefused(t *testing.T) {
	for name, valid := range map[string]bool{"tso": true, "runner": true, "": false, "a/b": false, "run": false, "membership": false} {
		if err := hostkeys.ValidateService(name); (err == nil) != valid {
			t.Errorf("%q: got %v", name, err)
		}
	}
}
