package soak

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

// A process is one replica of a program. It keeps its name and address when it is restarted.
type process struct {
	harness.Instance
	start func()
	link  *claimtest.Link // its proxy to etcd, or nil
}

// A processGroup is the three replicas of one program. Only one goroutine at a time may use it.
type processGroup struct {
	bed         *harness.Testbed
	name        string
	electionKey string
	processes   []*process
	// The first process runs for the whole soak, so that a leak in it would show. The last has no
	// link, so that its own etcd client must fail over among the members.
	neverKilled, direct *process
	killable, linked    []*process

	addresses []string
	started   []*harness.Process // includes those that have exited
}

// startGroup runs the shipped command in the process that is never killed, and the other command,
// which may have hooks for faults, in the other two.
func startGroup(b *harness.Testbed, name string, shipped, other []string) *processGroup {
	g := &processGroup{bed: b, name: name, electionKey: harness.Key(name, "primary")}
	for i, command := range [][]string{shipped, other, other} {
		replica, address := fmt.Sprint(name, "-", i+1), b.ReservePort()
		p := &process{Instance: harness.Instance{Address: address, Conn: b.Connect(address)}}
		flags := []string{"--listen-addr=" + address, "--http-addr=127.0.0.1:0"}
		if i < 2 {
			p.link = b.Link()
			flags = append(flags, "--endpoints="+p.link.Endpoint())
		}
		p.start = func() {
			p.Process = b.Start(replica, command[0], slices.Concat(command[1:], b.InstanceFlags(replica, flags...))...)
			g.started = append(g.started, p.Process)
		}
		p.start()
		g.processes, g.addresses = append(g.processes, p), append(g.addresses, address)
	}
	g.neverKilled, g.killable = g.processes[0], g.processes[1:]
	g.linked, g.direct = g.processes[:2], g.processes[2]
	for _, p := range g.processes {
		p.AwaitLog("campaigning")
	}
	return g
}

// restartExited restarts the processes that have exited by themselves. That is an error, unless the
// process exited because a duplicate instance had taken its address.
func (g *processGroup) restartExited() error {
	for _, p := range g.processes {
		if !p.Exited() {
			continue
		}
		if last := p.Logged(""); p == g.neverKilled || !strings.Contains(last, "held by "+p.Name+"-duplicate") {
			return fmt.Errorf("%s exited by itself, with status %d: %s", p.Name, p.ExitCode(), last)
		}
		p.start()
	}
	return nil
}
