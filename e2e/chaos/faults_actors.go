package chaos

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
)

// outage is the longest that a fault lasts: well over a term, and over a registration.
const outage = 7 * time.Second

func (t *troupe) lane() lane {
	faults := []fault{
		{"kill", t.kill}, {"freeze", t.freeze}, {"partition", t.partition}, {delayedReplies, t.delay},
		{"lost reply", t.loseReply}, {"key deleted", t.deleteKey},
	}
	switch t.service {
	case "":
		faults = append(faults, t.lateWrite(termKey, lastKey(termKey)), t.lateWrite(claimKey, lastKey(claimKey)))
	case "tso":
		faults = append(faults, t.lateWrite(t.seat(), lab.Key("tso", "bound")), fault{duplicate, t.duplicate}, fault{clockStep, t.stepClock})
	default:
		faults = append(faults, t.lateWrite(t.seat(), t.seat()), fault{duplicate, t.duplicate})
	}
	return lane{name: cmp.Or(t.service, "workers"), faults: faults, calm: 3 * time.Second, mend: t.revive}
}

func (t *troupe) seat() string {
	if t.service == "" {
		return termKey
	}
	return lab.Key(t.service, "primary")
}

// holder returns nil if etcd names none of the actors in time.
func (t *troupe) holder(ctx context.Context, key string) *actor {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var name string
	if key == claimKey {
		entry, _ := claim.Current(ctx, t.lab.Client, key)
		name = entry.Holder
	} else {
		primary, _ := election.Current(ctx, t.lab.Client, key)
		name = primary.Name
	}
	if i := slices.IndexFunc(t.actors, func(a *actor) bool { return a.name == name }); i >= 0 {
		return t.actors[i]
	}
	return nil
}

// pick returns an actor that suits, and two times in three the primary if that does.
func (t *troupe) pick(ctx context.Context, d dice, suits func(*actor) bool) *actor {
	suited := slices.DeleteFunc(slices.Clone(t.actors), func(a *actor) bool { return !suits(a) })
	picked, aim := suited[d.IntN(len(suited))], d.IntN(3) > 0
	if primary := t.holder(ctx, t.seat()); aim && slices.Contains(suited, primary) {
		return primary
	}
	return picked
}

func anyone(*actor) bool   { return true }
func mortal(a *actor) bool { return !a.elder }
func linked(a *actor) bool { return a.link != nil }

func (t *troupe) kill(ctx context.Context, d dice) error {
	a := t.pick(ctx, d, mortal)
	if a.Kill(); a.ExitCode() >= 0 {
		return errMissed // It had just exited, which revive looks into.
	}
	if d.IntN(2) == 0 {
		d.wait(ctx, outage)
	}
	return t.start(a)
}

func (t *troupe) freeze(ctx context.Context, d dice) error {
	a := t.pick(ctx, d, anyone)
	if a.Freeze() != nil {
		return errMissed // It has just exited, which revive looks into.
	}
	d.wait(ctx, outage)
	return a.Resume()
}

func (t *troupe) partition(ctx context.Context, d dice) error {
	link := t.pick(ctx, d, linked).link
	link.Cut()
	d.wait(ctx, outage)
	link.Heal()
	return nil
}

func (t *troupe) delay(ctx context.Context, d dice) error {
	link := t.pick(ctx, d, linked).link
	for range 5 {
		link.Cut()
		d.wait(ctx, time.Second)
		link.Heal()
		d.wait(ctx, 20*time.Millisecond)
	}
	return nil
}

// armed returns a match that gives up after a while, so that no trap outlasts its fault.
func armed(ctx context.Context, match func(claimtest.Request) bool) (context.Context, context.CancelFunc, func(claimtest.Request) bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	return ctx, cancel, func(r claimtest.Request) bool { return ctx.Err() == nil && match(r) }
}

func (t *troupe) loseReply(ctx context.Context, d dice) error {
	link := t.pick(ctx, d, linked).link
	ctx, cancel, match := armed(ctx, func(r claimtest.Request) bool { return r.Method == "/etcdserverpb.KV/Txn" })
	defer cancel()
	if link.LoseReply(match).Wait(ctx) != nil {
		return errMissed
	}
	return nil
}

// lateWrite freezes a name's holder with a write on its way, and delivers that when there
// may be a successor.
func (t *troupe) lateWrite(name, key string) fault {
	return fault{"late write", func(ctx context.Context, d dice) error {
		a := t.holder(ctx, name)
		if a == nil || !linked(a) {
			return errMissed
		}
		waitCtx, cancel, match := armed(ctx, claimtest.Writes(key))
		defer cancel()
		write := a.link.Hold(match)
		if write.Wait(waitCtx) != nil || a.Freeze() != nil {
			return errMissed
		}
		sleep(ctx, 3*time.Second)
		d.wait(ctx, 3*time.Second)
		err := attempt(ctx, write.Deliver)
		return errors.Join(a.Resume(), err)
	}}
}

// attempt gives a request to etcd a little time. If it fails, the fault does not count.
func attempt(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if request(ctx) != nil {
		return errMissed
	}
	return nil
}

func (t *troupe) deleteKey(ctx context.Context, d dice) error {
	keys := []string{termKey, claimKey}
	if t.service != "" {
		keys = []string{t.seat(), lab.Key(t.service, "instances/") + t.pick(ctx, d, anyone).address}
	}
	// A holder that is cut off cannot hear of it.
	if a := t.holder(ctx, t.seat()); d.IntN(2) == 0 && a != nil && linked(a) {
		a.link.Cut()
		defer a.link.Heal()
		defer d.wait(ctx, outage)
	}
	return attempt(ctx, func(ctx context.Context) error {
		resp, err := t.lab.Client.Delete(ctx, keys[d.IntN(len(keys))])
		if err == nil && resp.Deleted == 0 {
			return errMissed
		}
		return err
	})
}

func (t *troupe) duplicate(ctx context.Context, d dice) error {
	a := t.pick(ctx, d, mortal)
	p, err := t.lab.Run(a.name+"-duplicate", t.service, t.lab.InstanceFlags(a.name+"-duplicate", "--advertise-listen-addr="+a.address)...)
	if err != nil {
		return err
	}
	// It wins if the other's registration lapses meanwhile.
	ctx, cancel := context.WithTimeout(ctx, outage)
	defer cancel()
	_ = p.AwaitExit(ctx)
	p.Kill()
	return nil
}

func (t *troupe) stepClock(ctx context.Context, d dice) error {
	a := t.pick(ctx, d, mortal)
	// Until it logs, the signal would end it.
	if a.Logged("registering") == "" || a.Signal([]syscall.Signal{syscall.SIGUSR1, syscall.SIGUSR2}[d.IntN(2)]) != nil {
		return errMissed
	}
	return nil
}
