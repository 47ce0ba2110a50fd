package local_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

// A shell runs tenure against one lab, as a user would.
type shell struct {
	*testing.T
	*lab.Lab
	ctx   context.Context
	flags []string // given to every command
}

func newShell(t *testing.T, cfg claimtest.Config) shell {
	t.Helper()
	t.Parallel()
	ctx, l := newLab(t, cfg)
	return shell{t, l, ctx, []string{"--dial-timeout=30s", "--endpoints=" + strings.Join(l.Endpoints, ",")}}
}

func emptyShell(t *testing.T) shell {
	t.Helper()
	t.Parallel()
	l, err := lab.Empty(programs)
	ok(t, err)
	closeLater(t, l)
	return shell{t, l, testContext(t), nil}
}

func (s shell) start(args ...string) *lab.Process {
	s.Helper()
	p, err := s.Lab.Run("tenure "+args[0], "tenure", slices.Concat(args[:1], s.flags, args[1:])...)
	ok(s.T, err)
	return p
}

func (s shell) node(name string) *lab.Node {
	s.Helper()
	n, err := s.NewNode(s.ctx, name)
	ok(s.T, err)
	return n
}

func (s shell) await(p *lab.Process, text string) {
	s.Helper()
	_, err := p.AwaitLog(s.ctx, text)
	ok(s.T, err)
}

func (s shell) awaitOutput(p *lab.Process, text string) {
	s.Helper()
	ok(s.T, lab.Until(s.ctx, p.Name+" prints "+text, func() bool { return strings.Contains(p.Output(), text) }))
}

// exits waits for p to end with status, and text in its last line of errors.
func (s shell) exits(p *lab.Process, status int, text string) *lab.Process {
	s.Helper()
	ok(s.T, p.AwaitExit(s.ctx))
	if p.ExitCode() != status || !strings.Contains(p.Logged(""), text) {
		s.Fatalf("%s ended with status %d and %q, want %d and %q", p.Name, p.ExitCode(), p.Logged(""), status, text)
	}
	return p
}

// result runs a command that succeeds, and decodes its JSON.
func result[T any](s shell, args ...string) (value T) {
	s.Helper()
	ok(s.T, json.Unmarshal([]byte(s.exits(s.start(append(args, "-w", "json")...), 0, "").Output()), &value))
	return value
}
