package host_test

import (
	"strings"
	"testing"

	"github.com/tenure/tenure/services/host"
	"github.com/tenure/tenure/services/internal/hosttest"
)

func TestSpecThatCannotWorkIsRefused(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{"": "Spec.Name", "a/b": "Spec.Name", "membership": "Spec.Name", "run": "Spec.Name", "good": "Spec.New"} {
		// The endpoint is refused too, so nothing is dialled.
		if err := host.Run(t.Context(), host.Spec{Name: name}, hosttest.Config(t, "--endpoints=nowhere")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got error %v, want %q", name, err, want)
		}
	}
}

func TestBadSettingsAreRefusedByFlagBeforeAnyRequest(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{
		"--listen-addr=:3379":                       "set --advertise-listen-addr",
		"--listen-addr=0.0.0.0:3379":                "set --advertise-listen-addr",
		"--listen-addr=3379":                        "--listen-addr: \"3379\" must be host:port",
		"--advertise-listen-addr=0.0.0.0:3379":      "--advertise-listen-addr: address \"0.0.0.0:3379\": it names no host",
		"--advertise-listen-addr=https://host:3379": "need --cert-file",
		"--http-addr=host:http":                     "--http-addr",
		"--lease-ttl=1s":                            "--lease-ttl",
		"--lease-ttl=0":                             "--lease-ttl",
		"--term=5ms":                                "--term",
		"--name=a\x00b":                             "--name",
		"--cert-file=c.pem":                         "--key-file",
		"--cert-file=c.pem --key-file=k.pem":        "c.pem",
		"--client-cert-auth":                        "--trusted-ca-file",
		"--trusted-ca-file=ca.pem":                  "need --cert-file",
		"--admins=ops":                              "--admins and --stores need --trusted-ca-file",
		"--admins=":                                 "--admins: give at least one name",
		"--stores=s*":                               "--stores: \"s*\" must be a name",
		"--endpoints=nowhere":                       "--endpoints",
	} {
		err := host.Run(t.Context(), host.Spec{}, hosttest.Config(t, strings.Fields(flags)...))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want %q", flags, err, want)
		}
	}
}
