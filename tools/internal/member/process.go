package member

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/tenure/tenure/libs/claim/membership"
	"github.com/tenure/tenure/tools/internal/child"
)

// A Process is an unmodified etcd that runs as a child process.
type Process struct {
	Settings *Settings
	// Command is the program and the user's own flags.
	Command []string

	group *child.Group
}

// Version asks the program for its version.
func (p *Process) Version(ctx context.Context) (string, error) {
	output, err := exec.CommandContext(ctx, p.Command[0], append(slices.Clone(p.Command[1:]), "--version")...).Output() //nolint:gosec // The user's own command.
	if err != nil {
		return "", fmt.Errorf("run %s --version: %w", p.Command[0], err)
	}
	match := regexp.MustCompile(`etcd Version: (\S+)`).FindSubmatch(output)
	if match == nil {
		return "", fmt.Errorf("%s --version does not print an etcd version", p.Command[0])
	}
	return string(match[1]), nil
}

// Start implements membership.Etcd.
func (p *Process) Start(_ context.Context, initialCluster string) (err error) {
	if p.group == nil {
		p.group, err = child.Start(slices.Concat(p.Command, p.Settings.args(initialCluster)))
	}
	return err
}

// Done is closed when the running etcd stops.
func (p *Process) Done() <-chan struct{} { return p.group.Done() }

// Exited implements membership.Etcd.
func (p *Process) Exited() error {
	if p.group == nil {
		return nil
	}
	select {
	case <-p.Done():
		return fmt.Errorf("%s exited with status %d", p.Command[0], p.group.Status())
	default:
		return nil
	}
}

// Stop implements membership.Etcd.
func (p *Process) Stop() {
	if p.group == nil {
		return
	}
	p.group.Signal(syscall.SIGTERM)
	select {
	case <-p.Done():
	case <-time.After(15 * time.Second): // An etcd that never had a quorum ignores SIGTERM.
		p.group.Signal(syscall.SIGKILL)
		<-p.Done()
	}
	p.group = nil
}

// Peers returns nil, because this process cannot see a child process's member list.
func (*Process) Peers() []string { return nil }

// Self reports that the member is not known, for the same reason as Peers.
func (*Process) Self(context.Context) (self membership.Member, known bool) { return self, false }
