package services_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

// A shell runs the tenure CLI against one testbed, as a user would. Tests with a shell run in parallel.
type shell struct {
	*testing.T
	*harness.Testbed
	flags []string // given to every command
}

// newShell returns a shell whose commands go to an embedded etcd.
func newShell(t *testing.T, cfg claimtest.Config) shell {
	s := emptyShell(t)
	s.StartEmbeddedEtcd(cfg)
	s.useEndpoints(s.Endpoints...)
	return s
}

// emptyShell returns a shell that has no etcd yet.
func emptyShell(t *testing.T) shell {
	t.Parallel()
	return shell{T: t, Testbed: harness.NewTestbed(t, programs, testTimeout)}
}

// useEndpoints sends the shell's commands to the given etcd endpoints.
func (s *shell) useEndpoints(endpoints ...string) {
	s.flags = []string{"--dial-timeout=30s", "--endpoints=" + strings.Join(endpoints, ",")}
}

// startOnlyMember starts a node, waits until it logs awaited, and makes it the shell's whole cluster.
func (s *shell) startOnlyMember(n *harness.Node, awaited string, flags ...string) {
	n.Start(flags...)
	n.AwaitLog(awaited)
	s.Endpoints, s.Client = []string{n.ClientURL}, s.Dial(n.ClientURL)
	s.useEndpoints(n.ClientURL)
}

// tenure starts a command of the CLI.
func (s shell) tenure(args ...string) *harness.Process {
	return s.Start("tenure "+args[0], "tenure", slices.Concat(args[:1], s.flags, args[1:])...)
}

func (s shell) awaitOutput(p *harness.Process, text string) {
	s.Until(p.Name+" prints "+text, func() bool { return strings.Contains(p.Output(), text) })
}

// exits requires that p exits with status, and has text in the last line of its standard error.
func (s shell) exits(p *harness.Process, status int, text string) *harness.Process {
	p.AwaitExit()
	s.Require(p.ExitCode() == status && strings.Contains(p.Logged(""), text),
		"%s ended with status %d and %q, want %d and %q", p.Name, p.ExitCode(), p.Logged(""), status, text)
	return p
}

// result runs a command that must succeed, and decodes its JSON output.
func result[T any](s shell, args ...string) (value T) {
	s.Must(json.Unmarshal([]byte(s.exits(s.tenure(append(args, "-w", "json")...), 0, "").Output()), &value))
	return value
}
