package elector

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// Each scenario is a script for the candidate "a", with a Lease duration of 15 s. So it renews
// every 3 s, and a term lasts 10 s. A line is "TIME EVENTS => ACTIONS": the events (see
// script.event) happen at that time, and the actions are all that the candidate then decides, up
// to the next wait. A wait on a "watch" also ends with a watch event. A write shows the
// resourceVersion on which it is conditional, and the Lease duration that it sets.
const leading = `
	0s offer released, watch => accept v1 for 15s by 5s; wait
	0s store, reply          => begin term 2; start work; watch until 3s
`

var scenarios = map[string]string{
	"a standby ignores a Lease that is missing or names another": `
		0s watch               => watch
		1s other holder, watch => watch
		2s shut down           => exit shutdown`,
	"an expired predecessor is not waited for": `
		0s offer expired, watch => accept v1 for 15s by 5s; wait
		1s store, reply         => begin term 2; start work; watch until 3s`,
	"an unknown predecessor is waited for, with renewals meanwhile": `
		0s  offer unknown, watch => accept v1 for 15s by 5s; wait
		0s  store, reply         => begin term 2; watch until 3s
		7s  tick                 => renew v2 for 15s by 10s; wait until 10s
		7s  store, reply         => watch until 10s
		14s tick                 => renew v3 for 15s by 17s; wait until 15s
		15s tick                 => start work; wait until 17s`,
	"the wait for a longer Lease is kept in the Lease, and by a release too": `
		0s third party names us, watch => accept v1 for 60s by 5s; wait
		0s store, reply                => begin term 2; watch until 3s
		3s tick                        => renew v2 for 57s by 7.5s; wait until 10s
		3s store, reply                => watch until 6s
		4s prefer b, watch             => stop work preferred b; end term preferred; release v4 for 57s by 9s; wait`,
	"a term that expires during the wait never starts its work": `
		0s  offer unknown, watch => accept v1 for 15s by 5s; wait
		0s  store, reply         => begin term 2; watch until 3s
		15s tick                 => stop work expired; end term expired; report term expired; read by 30s; wait
		15s store, reply         => accept v2 for 15s by 20s; wait
		15s store, reply         => begin term 3; start work; watch until 18s`,
	"an acceptance that is answered after its deadline starts no work": `
		0s  offer released, watch  => accept v1 for 15s by 5s; wait
		10s store, reply           => begin term 2; stop work expired; end term expired; report term expired; read by 25s; wait`,
	"an acceptance whose reply is lost is recognized": `
		0s    offer released, watch => accept v1 for 15s by 5s; wait
		1s    store, fail           => warn cannot reach the Lease; trying again; watch until 1.01s
		1.01s tick                  => read by 16.01s; wait
		2s    store, reply          => accept v2 for 15s by 7s; wait
		2s    store, reply          => begin term 3; start work; watch until 5s`,
	"it is recognized even if it is stored just before the next attempt": `
		0s offer released, watch => accept v1 for 15s by 5s; wait
		1s delay, fail           => warn cannot reach the Lease; trying again; watch until 1.01s
		1s watch                 => accept v1 for 15s by 6s; wait
		1s store delayed         => wait
		1s store, reply          => watch until 1.02s
		1s watch                 => accept v2 for 15s by 6s; wait`,
	"another process with our name accepts first": `
		0s offer released, watch      => accept v1 for 15s by 5s; wait
		0s twin accepts, store, reply => watch until 10ms
		0s watch                      => watch`,
	"a shutdown lets an acceptance finish, and then releases": `
		0s offer released, watch => accept v1 for 15s by 5s; wait
		1s shut down             => wait
		2s store, reply          => begin term 2; stop work shutdown; end term shutdown; release v2 for 1s by 7s; wait
		2s store, reply          => report term shutdown; exit shutdown`,
	"a shutdown cancels a standby's read": `
		0s offer released, watch => accept v1 for 15s by 5s; wait
		0s fail                  => warn cannot reach the Lease; trying again; watch until 10ms
		1s tick                  => read by 16s; wait
		2s shut down             => cancel; wait
		2s cancelled             => exit shutdown`,

	"the deadline counts from when the renewal was sent": leading + `
		3s tick         => renew v2 for 15s by 7.5s; wait until 10s
		7s store, reply => renew v3 for 15s by 11.5s; wait until 13s`,
	"a renewal that is answered after the deadline does not revive the term": leading + `
		9s  tick         => renew v2 for 15s by 10s; wait until 10s
		10s store, reply => stop work expired; wait
		11s work fails   => end term expired; report term expired; read by 26s; wait
		11s store, reply => accept v3 for 15s by 16s; wait
		11s store, reply => begin term 4; start work; watch until 14s`,
	"the work is stopped at the deadline while a renewal hangs": leading + `
		9s  tick => renew v2 for 15s by 10s; wait until 10s
		10s tick => stop work expired; wait`,
	"failed renewals back off, until one succeeds": leading + `
		3s tick         => renew v2 for 15s by 7.5s; wait until 10s
		3s fail         => warn Lease not renewed; watch until 3.01s
		4s tick         => renew v2 for 15s by 8.5s; wait until 10s
		4s fail         => warn Lease not renewed; watch until 4.02s
		5s tick         => renew v2 for 15s by 9.5s; wait until 10s
		5s store, reply => watch until 8s
		8s tick         => renew v3 for 15s by 12.5s; wait until 15s
		8s fail         => warn Lease not renewed; watch until 8.01s`,
	"a renewal whose reply is lost is recognized, within one deadline": leading + `
		3s tick         => renew v2 for 15s by 7.5s; wait until 10s
		3s store, fail  => warn Lease not renewed; watch until 3.01s
		4s tick         => renew v2 for 15s by 8.5s; wait until 10s
		5s store, reply => read by 8.5s; wait until 10s
		6s store, reply => renew v3 for 15s by 8.5s; wait until 10s
		6s store, reply => watch until 9s`,
	"a watch event that is not newer than our write is ignored": leading + `
		1s watch       => watch until 3s
		2s watch offer => watch until 3s`,
	"a deleted Lease revokes the term, and is not released": leading + `
		1s delete, watch => renew v2 for 15s by 5.5s; wait until 10s
		1s store, reply  => read by 5.5s; wait until 10s
		1s store, reply  => stop work revoked; wait
		2s work returns  => end term revoked; report term revoked; read by 17s; wait
		2s store, reply  => watch`,
	"client-go renewing under our name revokes the term": leading + `
		1s client-go renews => watch until 3s
		2s watch            => renew v2 for 15s by 6.5s; wait until 10s
		2s store, reply     => read by 6.5s; wait until 10s
		2s store, reply     => stop work revoked; wait`,

	"a handover stops the work, renews until it returns, and then releases": leading + `
		1s prefer b, watch       => stop work preferred b; watch until 3s
		3s tick                  => renew v3 for 15s by 7.5s; wait until 10s
		3s store, reply          => watch until 6s
		4s work fails            => end term preferred; release v4 for 1s by 9s; wait
		4s store, reply          => report term preferred; read by 19s; wait
		4s store, reply          => watch
		5s offer released, watch => accept v6 for 15s by 10s; wait
		5s store, reply          => begin term 7; start work; watch until 8s`,
	"a renewal finds the preferred holder if the watch does not": leading + `
		3s prefer b     => renew v2 for 15s by 7.5s; wait until 10s
		3s store, reply => read by 7.5s; wait until 10s
		3s store, reply => renew v3 for 15s by 7.5s; wait until 10s
		3s store, reply => stop work preferred b; watch until 6s`,
	"a holder that is itself preferred goes on": leading + `
		1s prefer a, watch => watch until 3s`,
	"a release leaves a successor's Lease alone": leading + `
		1s work returns               => end term finished; release v2 for 1s by 6s; wait
		2s other holder, store, reply => read by 6s; wait
		2s store, reply               => report term finished; exit finished`,
	"a release waits for the cancelled renewal, and recognizes its write": leading + `
		3s tick             => renew v2 for 15s by 7.5s; wait until 10s
		4s work fails       => cancel; wait
		4s store, cancelled => end term failed; release v2 for 1s by 9s; wait
		5s store, reply     => read by 9s; wait
		6s store, reply     => release v3 for 1s by 9s; wait
		6s store, reply     => report term failed; exit failed`,
	"a failed release is not repeated": leading + `
		1s shut down  => stop work shutdown; watch until 3s
		2s work fails => end term shutdown; release v2 for 1s by 7s; wait
		3s fail       => warn Lease not released; a successor waits for it to expire; report term shutdown; exit shutdown`,
	"a shutdown after the work has failed keeps the failure": leading + `
		1s work fails              => end term failed; release v2 for 1s by 6s; wait
		2s shut down, store, reply => report term failed; exit failed`,
	"an expired term is released at a shutdown": leading + `
		10s shut down    => stop work expired; wait
		11s work returns => end term expired; release v2 for 1s by 16s; wait`,
}

func TestScenarios(t *testing.T) {
	for name, text := range scenarios {
		t.Run(name, func(t *testing.T) { play(t, text) })
	}
}

func TestHoldOwnsOnlyTheLeaseThatItWrote(t *testing.T) {
	s := play(t, leading)
	if !s.state.hold.owns(s.lease) {
		t.Error("it does not own the Lease that it has accepted")
	}
	for name, change := range map[string]func(*coordinationv1.Lease){
		"UID":         func(l *coordinationv1.Lease) { l.UID = "recreated" },
		"holder":      func(l *coordinationv1.Lease) { l.Spec.HolderIdentity = ptr.To("b") },
		"incarnation": func(l *coordinationv1.Lease) { l.Annotations[v1alpha1.IncarnationAnnotation] = "a/TWIN" },
		"renewTime":   func(l *coordinationv1.Lease) { l.Spec.RenewTime = v1alpha1.NextTime(s.now, l.Spec.RenewTime) },
	} {
		lease := s.lease.DeepCopy()
		if change(lease); s.state.hold.owns(lease) {
			t.Errorf("it owns a Lease with another %s", name)
		}
	}
}

func TestEachOfferIsAcceptedWithANewIncarnation(t *testing.T) {
	first := play(t, leading).lease.Annotations[v1alpha1.IncarnationAnnotation]
	s := play(t, scenarios["a handover stops the work, renews until it returns, and then releases"])
	if second := s.lease.Annotations[v1alpha1.IncarnationAnnotation]; second == first || !strings.HasPrefix(second, "a/") {
		t.Errorf("the incarnation went from %q to %q", first, second)
	}
}

func TestCopiesOfAStateAreIndependent(t *testing.T) {
	// Two failed renewals leave spare capacity in the slice of renewTimes.
	const text = leading + `
		3s tick => renew v2 for 15s by 7.5s; wait until 10s
		3s fail => warn Lease not renewed; watch until 3.01s
		4s tick => renew v2 for 15s by 8.5s; wait until 10s
		4s fail => warn Lease not renewed; watch until 4.02s`
	renewAt := func(s State, elapsed time.Duration) State {
		s.Start(s.Decide(epoch.Add(elapsed)), epoch.Add(elapsed))
		return s
	}
	original := play(t, text).state
	first := renewAt(original, 5*time.Second)
	renewAt(original, 6*time.Second)
	if fresh := play(t, text).state; !reflect.DeepEqual(original, fresh) || !reflect.DeepEqual(first, renewAt(fresh, 5*time.Second)) {
		t.Error("advancing one copy changed another")
	}
}

func TestRetryDelayDoublesUpToALimit(t *testing.T) {
	for duration, want := range map[time.Duration]string{
		2 * time.Second: "[10ms 20ms 40ms 80ms 160ms 320ms 400ms 400ms 400ms]",
		time.Hour:       "[10ms 20ms 40ms 80ms 160ms 320ms 640ms 1s 1s]",
	} {
		delays := []time.Duration{0}
		for i := range 9 {
			delays = append(delays, Timing{duration}.NextRetryDelay(delays[i]))
		}
		if got := fmt.Sprint(delays[1:]); got != want {
			t.Errorf("with a Lease duration of %v the delays are %s, want %s", duration, got, want)
		}
	}
	if got := Jittered(time.Second, 1); got != 1200*time.Millisecond {
		t.Errorf("the most jitter makes one second %v", got)
	}
}
