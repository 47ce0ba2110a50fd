package store

import (
	"slices"
	"testing"
	"time"
)

func TestPulseQueueDecides(t *testing.T) {
	// With this length, pulses gather for 12 ms, and are resent after 100 ms.
	const length = 1200 * time.Millisecond
	at := func(ms int) time.Time { return time.Unix(1, 0).Add(time.Duration(ms) * time.Millisecond) }
	type event func(*pulseQueue[int])
	addWith := func(deadline int, terms ...int) event {
		return func(q *pulseQueue[int]) {
			for _, term := range terms {
				q.add(waitingPulse[int]{term: term, rank: term, length: length, deadline: at(deadline)})
			}
		}
	}
	add := func(terms ...int) event { return addWith(840, terms...) }
	send := func(times ...int) event {
		return func(q *pulseQueue[int]) {
			for _, ms := range times {
				add(1)(q)
				q.next(at(ms))
			}
		}
	}
	finish := func(txn int, ok bool) event { return func(q *pulseQueue[int]) { q.finish(txn, ok, at(160)) } }
	four := send(0, 20, 40, 60)
	slow := func(q *pulseQueue[int]) { // Two replies have taken 250 ms.
		send(-500, -480)(q)
		q.finish(1, true, at(-250))
		q.finish(2, true, at(-230))
	}
	many := make([]int, pulsesPerTxn+1)
	for i := range many {
		many[i] = 100 + i
	}

	for name, tc := range map[string]struct {
		events    []event
		now, wait int
		send      []int
	}{
		"nothing waits":                                 {nil, 0, 0, nil},
		"a lone pulse goes at once":                     {[]event{add(1)}, 0, 0, []int{1}},
		"the next ones gather":                          {[]event{send(0), add(2, 3)}, 2, 10, nil},
		"and share a transaction":                       {[]event{send(0), add(2, 3)}, 12, 0, []int{2, 3}},
		"a full transaction goes at once":               {[]event{send(0), add(many...)}, 0, 0, many[:pulsesPerTxn]},
		"unless four are pending":                       {[]event{four, add(many...)}, 60, 100, nil},
		"then it goes as a resend would":                {[]event{four, add(2, 3)}, 160, 0, []int{2, 3}},
		"on a slow etcd it waits after two, and longer": {[]event{slow, send(0, 20), add(2, 3)}, 120, 150, nil},
		"a success makes room for the earlier too":      {[]event{four, send(160), finish(4, true), add(2)}, 172, 0, []int{2}},
		"a refusal only for itself":                     {[]event{four, send(160), finish(4, false), add(2)}, 172, 88, nil},
		"the oldest terms go first":                     {[]event{add(many...), add(1)}, 0, 0, append([]int{1}, many[:pulsesPerTxn-1]...)},
		"but after those that are running out":          {[]event{addWith(700, many...), add(1)}, 0, 0, many[:pulsesPerTxn]},
		"which on a slow etcd they all are":             {[]event{slow, addWith(700, many...), add(1)}, 0, 0, append([]int{1}, many[:pulsesPerTxn-1]...)},
		"a removed pulse is not sent":                   {[]event{add(1, 2), func(q *pulseQueue[int]) { q.remove(1) }}, 0, 0, []int{2}},
	} {
		t.Run(name, func(t *testing.T) {
			var q pulseQueue[int]
			for _, apply := range tc.events {
				apply(&q)
			}
			if send, wait := q.next(at(tc.now)); !slices.Equal(send, tc.send) || wait != time.Duration(tc.wait)*time.Millisecond {
				t.Errorf("it sends %v and waits %v; want %v and %d ms", send, wait, tc.send, tc.wait)
			}
		})
	}
}
