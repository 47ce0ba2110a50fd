package races

import (
	"fmt"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/samples/unguarded"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

var pausedPrimary = Race{
	Name:          "paused-primary",
	Story:         "the primary is frozen past its term with a write and a command on their way, then resumes",
	UnguardedCode: "concurrency.Election, plain writes, and stores that compare no tokens",
	script: func(r *run) {
		// tso-1 is the primary, and tso-2 a standby.
		link := r.Link()
		paused := r.startInstance("tso-1", "--endpoints="+link.Endpoint())
		r.awaitTimestamp(paused)
		successor := r.startInstance("tso-2")

		// The primary regularly saves its bound, beyond which it hands out no timestamp. It is
		// frozen after it has sent such a write, but before etcd receives it.
		save := link.Hold(claimtest.Writes(harness.Key("tso", "bound")))
		r.Must(save.Wait(r.Ctx))
		r.Must(paused.Freeze())

		// The successor takes over. It moves an hour ahead, so that the clock cannot hide a step back.
		r.advanceOneHour(successor)
		newest := r.awaitTimestamp(successor)
		r.killPrimary(successor)

		// The successor is gone too when the old write arrives.
		r.Must(save.Deliver(r.Ctx))
		r.recordLateWrite(storedBound(r) < newest, paused, "lowered the bound")

		// The former primary wakes up with a request waiting, and later becomes the primary again.
		awaitAnswer := r.requestTimestamp(paused)
		r.Must(paused.Resume())
		next := awaitAnswer()
		if next == 0 {
			next = r.awaitTimestamp(paused)
		}
		r.damageIf(next <= newest, "timestamps went back by %v", newest.Time().Sub(next.Time()).Round(time.Minute))
		r.otherwiseSafe("the stale write was refused, and timestamps kept rising")
		r.expectExpiryBeforeWin(paused.Name, successor.Name)
		r.expectEvent(inProgram+"election.campaign", "election.refused", attrs{"holder": paused.Name, "held_by": successor.Name})
	},
	schedulingScript: func(r *run) {
		// scheduling-1 is the primary, and two simulated stores have received its token.
		link := r.Link()
		paused := r.startInstance("scheduling-1", "--endpoints="+link.Endpoint())
		r.awaitSetReplicas(paused, 1)
		successor := r.startInstance("scheduling-2")
		command := &delayedCommand{}
		stores := r.startStores(command, paused, successor)
		oldToken := r.awaitToken(stores, 0)

		// The primary is frozen with two messages in flight: a command to add a second replica, and
		// a write of its settings.
		r.Must(r.setReplicas(paused, 2))
		r.Until("the command is on its way", func() bool { return command.held.Load() != nil })
		save := link.Hold(claimtest.Writes(harness.Key("scheduling", "settings")))
		r.Go(func() { _ = r.setReplicas(paused, 5) })
		r.Must(save.Wait(r.Ctx))
		r.Must(paused.Freeze())

		// The successor takes over and saves its own settings. Then the old write arrives.
		r.awaitSetReplicas(successor, 1)
		r.awaitToken(stores, oldToken)
		r.Must(save.Deliver(r.Ctx))
		r.recordLateWrite(r.storedReplicas() != 1, paused, "replaced the successor's settings")

		// The store gets the old command first. If it refuses that one, the successor sends the
		// same command again.
		r.Must(paused.Resume())
		command.released.Store(true)
		r.Until("the store obeys a command", func() bool {
			return r.setReplicas(successor, 2) == nil && stores[0].tokens().obeyed != 0
		})
		r.Require(command.delivered.Load(), "the old command never arrived")
		seen := stores[0].tokens()
		r.damageIf(seen.stale != 0, "a store that had seen token %d obeyed token %d", seen.newest, seen.stale)
		r.otherwiseSafe("the stale write was refused, and so was the stale command")
		r.expectEvent(inProgram+"election.campaign > election.term ~ scheduling.move > scheduling.obey", "command.refused",
			attrs{"token": fmt.Sprint(oldToken), "newest_token": fmt.Sprint(seen.newest)})
	},
}

// BrokenFence returns the Scheduling half of paused-primary, with a fence in the shipped client
// that sees no token change. Its guarded run must show damage, which proves that the script can
// detect a broken fence.
func BrokenFence() Race {
	return Race{Name: pausedPrimary.Name, script: func(r *run) {
		r.service, r.brokenFence = "scheduling", true
		pausedPrimary.schedulingScript(r)
	}}
}

// recordLateWrite records a late write as damage if etcd applied it, and otherwise as a refusal.
// The sender is frozen, so its own trace cannot show that refusal.
func (r *run) recordLateWrite(applied bool, from harness.Instance, effect string) {
	r.damageIf(applied, "a stale write %s", effect)
	if !applied {
		r.note("refused", "etcd refuses the late write of %s", from.Name)
	}
}

func storedBound(r *run) (bound tso.Timestamp) {
	kvs := r.readKeys("bound")
	r.Require(len(kvs) == 1, "there is no stored bound")
	_, err := fmt.Sscanf(string(kvs[0].Value), unguarded.BoundFormat, &bound)
	r.Must(err)
	return bound
}
