package soak

import (
	"context"
	"slices"
	"syscall"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/holders"
)

// injector returns an injector of the faults that suit every group, and of the extra ones.
func (g *processGroup) injector(extra ...fault) injector {
	faults := []fault{
		{"kill", g.kill}, {"freeze", g.freeze}, {"partition", g.partition}, {delayedReplies, g.delay},
		{"lost reply", g.loseReply}, {"key deleted", g.deleteKey},
	}
	return injector{part: g.name, faults: append(faults, extra...), maxPause: 3 * time.Second, check: g.restartExited}
}

// holder returns the process that holds a key, or nil if etcd does not name one within a second.
func (g *processGroup) holder(ctx context.Context, key string) *process {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	held, _ := holders.Get(ctx, g.bed.Client, key)
	if i := slices.IndexFunc(g.processes, func(p *process) bool { return p.Name == held.Holder }); i >= 0 {
		return g.processes[i]
	}
	return nil
}

// pick returns a random one of choices. Two times in three it prefers the primary, if that is among them.
func (g *processGroup) pick(ctx context.Context, rng random, choices []*process) *process {
	picked, preferPrimary := choices[rng.IntN(len(choices))], rng.IntN(3) > 0
	if primary := g.holder(ctx, g.electionKey); preferPrimary && slices.Contains(choices, primary) {
		return primary
	}
	return picked
}

func (g *processGroup) kill(ctx context.Context, rng random) bool {
	p := g.pick(ctx, rng, g.killable)
	if p.Kill(); p.ExitCode() >= 0 {
		return false // It had already exited, and restartExited will check why.
	}
	if rng.IntN(2) == 0 {
		rng.wait(ctx, longestFault)
	}
	p.start()
	return true
}

func (g *processGroup) freeze(ctx context.Context, rng random) bool {
	p := g.pick(ctx, rng, g.processes)
	if p.Freeze() != nil {
		return false // It has already exited, and restartExited will check why.
	}
	rng.wait(ctx, longestFault)
	return p.Resume() == nil
}

func (g *processGroup) partition(ctx context.Context, rng random) bool {
	link := g.pick(ctx, rng, g.linked).link
	link.Cut()
	rng.wait(ctx, longestFault)
	link.Heal()
	return true
}

func (g *processGroup) delay(ctx context.Context, rng random) bool {
	link := g.pick(ctx, rng, g.linked).link
	for range 5 {
		link.Cut()
		rng.wait(ctx, time.Second)
		link.Heal()
		rng.wait(ctx, 20*time.Millisecond)
	}
	return true
}

type matcher = func(claimtest.Request) bool

// catch sets a trap on a link, and reports whether it caught a request within two seconds. After
// that the trap matches nothing, so that it cannot catch a request during a later fault.
func catch(ctx context.Context, setTrap func(matcher) *claimtest.Trap, match matcher) (*claimtest.Trap, bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	trap := setTrap(func(r claimtest.Request) bool { return ctx.Err() == nil && match(r) })
	return trap, trap.Wait(ctx) == nil
}

func (g *processGroup) loseReply(ctx context.Context, rng random) bool {
	_, caught := catch(ctx, g.pick(ctx, rng, g.linked).link.LoseReply, harness.Calls("Txn"))
	return caught
}

// lateWrite returns a fault that freezes the holder of name, and holds back one of that holder's
// writes to key. It delivers the write three to six seconds later, when there may be a successor.
func (g *processGroup) lateWrite(name, key string) fault {
	return fault{"late write", func(ctx context.Context, rng random) bool {
		p := g.holder(ctx, name)
		if !slices.Contains(g.linked, p) {
			return false
		}
		write, caught := catch(ctx, p.link.Hold, claimtest.Writes(key))
		if !caught || p.Freeze() != nil {
			return false
		}
		harness.Sleep(ctx, 3*time.Second+rng.upTo(3*time.Second))
		delivered := attempt(ctx, write.Deliver)
		return p.Resume() == nil && delivered
	}}
}

// deleteKey deletes the group's election key, the workers' claim or an instance's registration.
func (g *processGroup) deleteKey(ctx context.Context, rng random) bool {
	keys := []string{g.electionKey, claimKey}
	if g.electionKey != termKey {
		keys[1] = harness.Key(g.name, "instances/") + g.pick(ctx, rng, g.processes).Address
	}
	return g.delete(ctx, rng, g.electionKey, keys[rng.IntN(len(keys))])
}

// deleteFleetKey deletes a shard's key, all the workers' keys, the epoch, the set, or all of them.
func (g *processGroup) deleteFleetKey(ctx context.Context, rng random) bool {
	prefixes := []string{shardKeys[0], fleetPrefix + "/workers/", fleetPrefix + "/epoch", fleetPrefix + "/set", fleetPrefix + "/"}
	return g.delete(ctx, rng, shardKeys[0], prefixes[rng.IntN(len(prefixes))], clientv3.WithPrefix())
}

// delete deletes a key. Half of the time it first cuts off the holder of name, so that it cannot see that.
func (g *processGroup) delete(ctx context.Context, rng random, name, key string, opts ...clientv3.OpOption) bool {
	if p := g.holder(ctx, name); rng.IntN(2) == 0 && slices.Contains(g.linked, p) {
		p.link.Cut()
		defer p.link.Heal()
		defer rng.wait(ctx, longestFault)
	}
	deleteCtx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	resp, err := g.bed.Client.Delete(deleteCtx, key, opts...)
	return err == nil && resp.Deleted > 0
}

// duplicate starts a second instance that advertises the address of a running one.
func (g *processGroup) duplicate(ctx context.Context, rng random) bool {
	p := g.pick(ctx, rng, g.killable)
	name := p.Name + "-duplicate"
	second := g.bed.Start(name, g.name, g.bed.InstanceFlags(name, "--advertise-listen-addr="+p.Address)...)
	// It is refused and exits, unless the original's registration expires meanwhile.
	ctx, cancel := context.WithTimeout(ctx, longestFault)
	defer cancel()
	_ = harness.Poll(ctx, harness.Often, name+" exits", second.Exited)
	second.Kill()
	return true
}

// stepClock moves the wall clock of a process that runs [RunTSO].
func (g *processGroup) stepClock(ctx context.Context, rng random) bool {
	p, signal := g.pick(ctx, rng, g.killable), []syscall.Signal{syscall.SIGUSR1, syscall.SIGUSR2}[rng.IntN(2)]
	// Until the process logs this line, it may have no signal handler, and the signal would kill it.
	return p.Logged("registering") != "" && p.Signal(signal) == nil
}
