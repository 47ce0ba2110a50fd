package soak

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

// A process is one replica of a program. It keeps its name and address when it is restarted.
type process struct {
	harness.Instance
	name    string
	command []string
	link    *claimtest.Link    // its proxy to etcd, or nil
	runs    []*harness.Process // every process that has run under this name
	// neverKilled marks the one that runs for the whole soak, so that a leak in it would show.
	neverKilled bool
}

// Two of a group's three processes are special.
const (
	neverKilledProcess = 0
	// directProcess has no link, so that its own etcd client must fail over among the members.
	directProcess = 2
)

// A processGroup is the three replicas of one program. Only one goroutine at a time may use it.
type processGroup struct {
	bed       *harness.Testbed
	service   string // or "" for the workers
	processes []*process
}

// startGroup runs the shipped command in the process that is never killed, and the other command,
// which may have hooks for faults, in the other two.
func startGroup(b *harness.Testbed, service string, shipped, other []string) *processGroup {
	g := &processGroup{bed: b, service: service}
	for i, command := range [][]string{shipped, other, other} {
		p := &process{name: fmt.Sprint(cmp.Or(service, "worker"), "-", i+1), neverKilled: i == neverKilledProcess}
		p.Address = b.ReservePort()
		p.Conn = b.Connect(p.Address)
		flags := []string{"--listen-addr=" + p.Address, "--http-addr=127.0.0.1:0"}
		if i != directProcess {
			p.link = b.Link()
			flags = append(flags, "--endpoints="+p.link.Endpoint())
		}
		p.command = slices.Concat(command, b.InstanceFlags(p.name, flags...))
		g.start(p)
		g.processes = append(g.processes, p)
	}
	for _, p := range g.processes {
		p.AwaitLog("campaigning")
	}
	return g
}

func (g *processGroup) start(p *process) {
	p.Process = g.bed.Start(p.name, p.command[0], p.command[1:]...)
	p.runs = append(p.runs, p.Process)
}

// restartExited restarts the processes that have exited by themselves. That is an error, unless the
// process exited because a duplicate instance had taken its address.
func (g *processGroup) restartExited() error {
	for _, p := range g.processes {
		if !p.Exited() {
			continue
		}
		if last := p.Logged(""); p.neverKilled || !strings.Contains(last, "held by "+p.name+"-duplicate") {
			return fmt.Errorf("%s exited by itself, with status %d: %s", p.name, p.ExitCode(), last)
		}
		g.start(p)
	}
	return nil
}

func (g *processGroup) addresses() (all []string) {
	for _, p := range g.processes {
		all = append(all, p.Address)
	}
	return all
}

// outputs returns the standard output of every process that has run in the group.
func (g *processGroup) outputs() (all []string) {
	for _, p := range g.processes {
		for _, run := range p.runs {
			all = append(all, run.Output())
		}
	}
	return all
}
