package live

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/claim/registry"
)

// faultLasts is how long a fault stays after its effect has shown, so that a viewer can see it.
const faultLasts = 2 * time.Second

// An instance is a registered process of a service.
type instance struct {
	registry.Instance
	service string
}

func (d *demo) registered(s *harness.Scope) (all []instance) {
	for _, service := range []string{"tso", "scheduling"} {
		list, err := registry.New(d.client, harness.Key(service, "instances")).List(s.Ctx)
		s.Must(err)
		for _, in := range list {
			all = append(all, instance{in, service})
		}
	}
	return all
}

// primary waits until a service has one.
func (d *demo) primary(s *harness.Scope, service string) (p election.Primary) {
	s.Until(service+" has a primary", func() bool {
		var err error
		p, err = election.Current(s.Ctx, d.client, harness.Key(service, "primary"))
		s.Must(err)
		return p.Held()
	})
	return p
}

// find returns the instance with a name, or the primary of the service with that name.
func (d *demo) find(s *harness.Scope, target string) instance {
	if target == "tso" || target == "scheduling" {
		target = d.primary(s, target).Name
	}
	all := d.registered(s)
	i := slices.IndexFunc(all, func(in instance) bool { return in.Name == target })
	s.Require(i >= 0, "no instance named %.50q is registered", target)
	return all[i]
}

// awaitRegistered waits until an instance is in the registry, with a token of at least the given one.
func (d *demo) awaitRegistered(s *harness.Scope, in instance, token int64) {
	s.Until(in.Name+" is registered", func() bool {
		return slices.ContainsFunc(d.registered(s), func(now instance) bool { return now.Name == in.Name && int64(now.Token) >= token })
	})
}

// observeFault is called just after a fault has hit an instance. It waits for the effect, and describes it.
func (d *demo) observeFault(s *harness.Scope, in instance, before election.Primary) string {
	began, now := time.Now(), before
	s.Until("there is a new term", func() bool {
		now = d.primary(s, in.service)
		return now.Token != before.Token || (before.Name != in.Name && time.Since(began) > election.DefaultTerm+time.Second)
	})
	if now.Token == before.Token {
		return fmt.Sprintf("%s stayed the primary", now.Name)
	}
	return fmt.Sprintf("%s took over %s later, with token %d", now.Name, seconds(time.Since(began)), now.Token)
}

// loadSince waits until timestamps flow, and says what their callers have seen during this action.
func (d *demo) loadSince(s *harness.Scope, before reading) string {
	checked := d.meter.read().Checked
	s.Until("timestamps are served", func() bool { return d.meter.read().Checked > checked+2*callers })
	now, repeated := d.meter.read(), "none"
	if now.Repeated > before.Repeated {
		repeated = fmt.Sprint(now.Repeated - before.Repeated)
	}
	return fmt.Sprintf("timestamps paused for at most %s, and %s repeated", seconds(now.LongestGap), repeated)
}

func (d *demo) killInstance(s *harness.Scope, f form) string {
	in, load := d.find(s, f.target), d.meter.read()
	before := d.primary(s, in.service)
	restart := d.kill(s, in.Name)
	d.say("%s was killed, so it can release nothing", in.Name)
	effect := d.observeFault(s, in, before)
	d.say("%s was killed, and %s. It now restarts, and must wait for its old address to be free", in.Name, effect)
	restart()
	d.awaitRegistered(s, in, int64(in.Token)+1)
	return fmt.Sprintf("%s was killed and %s; %s.", in.Name, effect, d.loadSince(s, load))
}

func (d *demo) freezeInstance(s *harness.Scope, f form) string {
	in, load := d.find(s, f.target), d.meter.read()
	before, key := d.primary(s, in.service), harness.Key(in.service, "primary")
	var deliver func() error
	if before.Name == in.Name {
		if write := d.holdWrite(in.Name, key); write != nil {
			s.Must(write.Wait(s.Ctx))
			deliver = func() error { return write.Deliver(s.Ctx) }
		}
	}
	resume := d.freeze(s, in.Name)
	d.say("%s is frozen", in.Name)
	effect := d.observeFault(s, in, before)
	d.say("%s is frozen, and %s", in.Name, effect)
	harness.Sleep(s.Ctx, faultLasts)
	if deliver != nil {
		// The write would have put the former primary back on record.
		s.Must(deliver())
		if d.primary(s, in.service).Token == before.Token {
			effect += ", but etcd APPLIED its late write"
		} else {
			effect += ", and etcd refused the late write of " + in.Name
			d.console.MarkRefusal(key, fmt.Sprintf("etcd refused a write that %s had sent with token %d, before it was frozen.", in.Name, before.Token))
		}
	}
	resume()
	d.awaitRegistered(s, in, 0)
	return fmt.Sprintf("%s was frozen, %s; %s.", in.Name, effect, d.loadSince(s, load))
}

func (d *demo) cutOffInstance(s *harness.Scope, f form) string {
	in, load := d.find(s, f.target), d.meter.read()
	before := d.primary(s, in.service)
	heal := d.cutOff(s, in.Name)
	d.say("%s cannot reach etcd, though its clients can still reach it", in.Name)
	effect := d.observeFault(s, in, before)
	harness.Sleep(s.Ctx, faultLasts)
	heal()
	d.awaitRegistered(s, in, 0)
	return fmt.Sprintf("%s was cut off from etcd and %s; %s.", in.Name, effect, d.loadSince(s, load))
}

func (d *demo) duplicateInstance(s *harness.Scope, f form) string {
	in := d.find(s, f.target)
	d.say("A second process is starting with the address of %s", in.Name)
	began := time.Now()
	status, log := d.runDuplicate(s, in.service, in.Address)
	s.Require(status != 0 && strings.Contains(log, "held by "+in.Name), "the duplicate exited with status %d: %s", status, log[max(len(log)-300, 0):])
	d.console.MarkRefusal(harness.Key(in.service, "instances/"+in.Address), fmt.Sprintf("A duplicate asked for the address of %s, was refused, and exited.", in.Name))
	kept := map[bool]string{true: "kept its registration", false: "LOST its registration"}[d.find(s, in.Name).Token == in.Token]
	return fmt.Sprintf("A duplicate was refused the address of %s, and exited with status %d after %s; %s %s.", in.Name, status, seconds(time.Since(began)), in.Name, kept)
}

func (d *demo) rollTSO(s *harness.Scope, _ form) string {
	load, began, replaced, terms := d.meter.read(), time.Now(), 0, 0
	for _, in := range d.registered(s) {
		if in.service != "tso" {
			continue
		}
		d.say("Replacing %s", in.Name)
		before := d.primary(s, "tso")
		d.replace(s, in.Name)
		d.awaitRegistered(s, in, int64(in.Token)+1)
		if replaced++; d.primary(s, "tso").Token != before.Token {
			terms++
		}
		harness.Sleep(s.Ctx, faultLasts)
	}
	handovers := map[bool]string{true: "1 handover", false: fmt.Sprint(terms, " handovers")}[terms == 1]
	return fmt.Sprintf("%d instances of tso were replaced one by one in %s, with %s; %s.", replaced, seconds(time.Since(began)), handovers, d.loadSince(s, load))
}
