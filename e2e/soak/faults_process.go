package soak

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
)

// longestFault is well over a term, and longer than the TTL of a registration.
const longestFault = 7 * time.Second

func (g *processGroup) injector() injector {
	faults := []fault{
		{"kill", g.kill}, {"freeze", g.freeze}, {"partition", g.partition}, {delayedReplies, g.delay},
		{"lost reply", g.loseReply}, {"key deleted", g.deleteKey},
	}
	switch g.service {
	case "":
		faults = append(faults, g.lateWrite(termKey, lastKey(termKey)), g.lateWrite(claimKey, lastKey(claimKey)))
	case "tso":
		faults = append(faults, g.lateWrite(g.electionKey(), harness.Key("tso", "bound")), fault{duplicate, g.duplicate}, fault{clockStep, g.stepClock})
	default:
		faults = append(faults, g.lateWrite(g.electionKey(), g.electionKey()), fault{duplicate, g.duplicate})
	}
	return injector{part: cmp.Or(g.service, "workers"), faults: faults, maxPause: 3 * time.Second, afterPause: g.restartExited}
}

func (g *processGroup) electionKey() string {
	if g.service == "" {
		return termKey
	}
	return harness.Key(g.service, "primary")
}

// holder returns the process that holds a key, or nil if etcd does not name one within a second.
func (g *processGroup) holder(ctx context.Context, key string) *process {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var name string
	if key == claimKey {
		entry, _ := claim.Current(ctx, g.bed.Client, key)
		name = entry.Holder
	} else {
		primary, _ := election.Current(ctx, g.bed.Client, key)
		name = primary.Name
	}
	if i := slices.IndexFunc(g.processes, func(p *process) bool { return p.name == name }); i >= 0 {
		return g.processes[i]
	}
	return nil
}

// pick returns a random eligible process. Two times in three it prefers the primary, if that is eligible.
func (g *processGroup) pick(ctx context.Context, rng random, eligible func(*process) bool) *process {
	choices := slices.DeleteFunc(slices.Clone(g.processes), func(p *process) bool { return !eligible(p) })
	picked, preferPrimary := choices[rng.IntN(len(choices))], rng.IntN(3) > 0
	if primary := g.holder(ctx, g.electionKey()); preferPrimary && slices.Contains(choices, primary) {
		return primary
	}
	return picked
}

func anyone(*process) bool     { return true }
func killable(p *process) bool { return !p.neverKilled }
func linked(p *process) bool   { return p.link != nil }

func (g *processGroup) kill(ctx context.Context, rng random) error {
	p := g.pick(ctx, rng, killable)
	if p.Kill(); p.ExitCode() >= 0 {
		return errMissed // It had already exited, and restartExited will check why.
	}
	if rng.IntN(2) == 0 {
		rng.wait(ctx, longestFault)
	}
	g.start(p)
	return nil
}

func (g *processGroup) freeze(ctx context.Context, rng random) error {
	p := g.pick(ctx, rng, anyone)
	if p.Freeze() != nil {
		return errMissed // It has already exited, and restartExited will check why.
	}
	rng.wait(ctx, longestFault)
	return p.Resume()
}

func (g *processGroup) partition(ctx context.Context, rng random) error {
	link := g.pick(ctx, rng, linked).link
	link.Cut()
	rng.wait(ctx, longestFault)
	link.Heal()
	return nil
}

func (g *processGroup) delay(ctx context.Context, rng random) error {
	link := g.pick(ctx, rng, linked).link
	for range 5 {
		link.Cut()
		rng.wait(ctx, time.Second)
		link.Heal()
		rng.wait(ctx, 20*time.Millisecond)
	}
	return nil
}

// matchBriefly returns a context that lasts two seconds, and a matcher that matches nothing after
// that. So a trap that has caught no request cannot go off during a later fault.
func matchBriefly(ctx context.Context, match func(claimtest.Request) bool) (context.Context, context.CancelFunc, func(claimtest.Request) bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	return ctx, cancel, func(r claimtest.Request) bool { return ctx.Err() == nil && match(r) }
}

func (g *processGroup) loseReply(ctx context.Context, rng random) error {
	link := g.pick(ctx, rng, linked).link
	ctx, cancel, match := matchBriefly(ctx, harness.Calls("Txn"))
	defer cancel()
	if link.LoseReply(match).Wait(ctx) != nil {
		return errMissed
	}
	return nil
}

// lateWrite returns a fault that freezes the holder of name, and holds back one of that holder's
// writes to key. It delivers the write three to six seconds later, when there may be a successor.
func (g *processGroup) lateWrite(name, key string) fault {
	return fault{"late write", func(ctx context.Context, rng random) error {
		p := g.holder(ctx, name)
		if p == nil || !linked(p) {
			return errMissed
		}
		waitCtx, cancel, match := matchBriefly(ctx, claimtest.Writes(key))
		defer cancel()
		write := p.link.Hold(match)
		if write.Wait(waitCtx) != nil || p.Freeze() != nil {
			return errMissed
		}
		harness.Sleep(ctx, 3*time.Second)
		rng.wait(ctx, 3*time.Second)
		err := attempt(ctx, write.Deliver)
		return errors.Join(p.Resume(), err)
	}}
}

// attempt gives a request to etcd three seconds. If the request fails, the fault is not counted.
func attempt(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if request(ctx) != nil {
		return errMissed
	}
	return nil
}

func (g *processGroup) deleteKey(ctx context.Context, rng random) error {
	keys := []string{termKey, claimKey}
	if g.service != "" {
		keys = []string{g.electionKey(), harness.Key(g.service, "instances/") + g.pick(ctx, rng, anyone).Address}
	}
	// Half of the time, cut the primary off first, so that it cannot see the deletion.
	if p := g.holder(ctx, g.electionKey()); rng.IntN(2) == 0 && p != nil && linked(p) {
		p.link.Cut()
		defer p.link.Heal()
		defer rng.wait(ctx, longestFault)
	}
	return attempt(ctx, func(ctx context.Context) error {
		resp, err := g.bed.Client.Delete(ctx, keys[rng.IntN(len(keys))])
		if err == nil && resp.Deleted == 0 {
			return errMissed
		}
		return err
	})
}

// duplicate starts a second instance that advertises the address of a running one.
func (g *processGroup) duplicate(ctx context.Context, rng random) error {
	p := g.pick(ctx, rng, killable)
	name := p.name + "-duplicate"
	second := g.bed.Start(name, g.service, g.bed.InstanceFlags(name, "--advertise-listen-addr="+p.Address)...)
	// It is refused and exits, unless the original's registration expires meanwhile.
	ctx, cancel := context.WithTimeout(ctx, longestFault)
	defer cancel()
	_ = harness.Poll(ctx, harness.Often, name+" exits", second.Exited)
	second.Kill()
	return nil
}

// stepClock moves the wall clock of a process that runs [RunTSO].
func (g *processGroup) stepClock(ctx context.Context, rng random) error {
	p := g.pick(ctx, rng, killable)
	// Until the process logs this line, it may have no signal handler, and the signal would kill it.
	if p.Logged("registering") == "" || p.Signal([]syscall.Signal{syscall.SIGUSR1, syscall.SIGUSR2}[rng.IntN(2)]) != nil {
		return errMissed
	}
	return nil
}
