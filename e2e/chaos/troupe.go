package chaos

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

// An actor is a place for a process, which is started again whenever it has ended.
type actor struct {
	*lab.Process
	name, address string
	command       []string
	link          *claimtest.Link
	// An elder runs the shipped program and is never killed, so a leak in it would show.
	elder bool
	lives []*lab.Process
}

// A troupe is the three actors of one program. One goroutine uses it.
type troupe struct {
	lab     *lab.Lab
	service string // or "" for the workers
	actors  []*actor
}

// newTroupe gives the first actor one command, and the other two another.
func newTroupe(ctx context.Context, l *lab.Lab, service string, elder, others []string) (*troupe, error) {
	t := &troupe{lab: l, service: service}
	for i, command := range [][]string{elder, others, others} {
		a := &actor{name: fmt.Sprint(cmp.Or(service, "worker"), "-", i+1), elder: i == 0}
		var err error
		if a.link, err = l.Link(); err != nil {
			return nil, err
		}
		if a.address, err = l.ReservePort(ctx); err != nil {
			return nil, err
		}
		// The last has a client of its own to fail over among the members.
		endpoints := a.link.Endpoint()
		if i == 2 {
			endpoints, a.link = strings.Join(l.Endpoints, ","), nil
		}
		a.command = slices.Concat(command, l.InstanceFlags(a.name, "--endpoints="+endpoints, "--listen-addr="+a.address, "--http-addr=127.0.0.1:0"))
		if err := t.start(a); err != nil {
			return nil, err
		}
		t.actors = append(t.actors, a)
	}
	for _, a := range t.actors {
		if _, err := a.AwaitLog(ctx, "campaigning"); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *troupe) start(a *actor) (err error) {
	a.Process, err = t.lab.Run(a.name, a.command[0], a.command[1:]...)
	a.lives = append(a.lives, a.Process)
	return err
}

// revive restarts the actors that have ended by themselves. The one good reason for that is
// that a duplicate had the address.
func (t *troupe) revive() error {
	for _, a := range t.actors {
		if !a.Exited() {
			continue
		}
		if last := a.Logged(""); a.elder || !strings.Contains(last, "held by "+a.name+"-duplicate") {
			return fmt.Errorf("%s exited by itself, with status %d: %s", a.name, a.ExitCode(), last)
		}
		if err := t.start(a); err != nil {
			return err
		}
	}
	return nil
}

func (t *troupe) addresses() (all []string) {
	for _, a := range t.actors {
		all = append(all, a.address)
	}
	return all
}
