package claim

import (
	"testing"
	"time"
)

func TestTurnDecides(t *testing.T) {
	// With this TTL it looks every 700 ms, and the grace period is 900 ms.
	const ttl = 2 * time.Second
	at := func(ms int) time.Time { return time.Unix(1, 0).Add(time.Duration(ms) * time.Millisecond) }
	type event func(*turn)
	reply := func(s step, ms int, v queueView) event {
		return func(t *turn) {
			v.rev = int64(100 + ms)
			t.begin(s)
			t.observe(s, v, at(ms))
		}
	}
	a, b, servedB := place{"a", 10, false}, place{"b", 20, false}, place{"b", 20, true}
	behindB := reply(stepJoin, 0, queueView{held: true, own: 30, ahead: b})
	first := reply(stepJoin, 0, queueView{held: true, own: 30, noneAhead: true})
	idle := func(ms int, head place) event {
		return reply(stepLookAtHead, ms, queueView{own: 30, ahead: b, head: head})
	}
	deleted := func(rev int64) event { return func(t *turn) { t.sawDeletion(rev, b) } }
	began := func(rev int64) event { return func(t *turn) { t.watchBegan(rev) } }

	for name, tc := range map[string]struct {
		events  []event
		now     int
		want    step
		watched string
	}{
		"it joins first":                        {nil, 0, stepJoin, ""},
		"it watches the place ahead":            {[]event{behindB}, 0, stepWait, "b"},
		"the first watches the key":             {[]event{first}, 0, stepWait, "key"},
		"so does the one behind the holder":     {[]event{reply(stepJoin, 0, queueView{held: true, own: 30, ahead: servedB})}, 0, stepWait, "key"},
		"a deletion wakes it":                   {[]event{behindB, deleted(101)}, 0, stepTake, ""},
		"a release ahead makes it first":        {[]event{behindB, func(t *turn) { t.sawDeletion(100, servedB) }}, 0, stepWait, "key"},
		"an old deletion does not wake it":      {[]event{behindB, deleted(100)}, 0, stepWait, "b"},
		"a watch that began late needs a read":  {[]event{behindB, began(101)}, 0, stepLook, ""},
		"so does one through a proxy":           {[]event{behindB, began(0)}, 0, stepLook, ""},
		"one that began in time does not":       {[]event{behindB, began(100)}, 0, stepWait, "b"},
		"it looks although nothing happens":     {[]event{behindB}, 700, stepLookAtHead, ""},
		"a read can find the place ahead gone":  {[]event{behindB, reply(stepLook, 1, queueView{held: true, own: 30})}, 1, stepTake, ""},
		"or the key free":                       {[]event{first, reply(stepLook, 1, queueView{own: 30})}, 1, stepTake, ""},
		"or its own place gone":                 {[]event{first, reply(stepLook, 1, queueView{})}, 1, stepJoin, ""},
		"a late join's place is not first":      {[]event{behindB, reply(stepTake, 1, queueView{held: true, own: 40, noneAhead: true})}, 1, stepTake, ""},
		"a new place is not first":              {[]event{first, reply(stepJoin, 1, queueView{own: 40, ahead: b})}, 1, stepWait, "b"},
		"a free key is the head's for a while":  {[]event{behindB, idle(1000, a)}, 1899, stepWait, "b"},
		"then it looks again":                   {[]event{behindB, idle(1000, a)}, 1900, stepLookAtHead, ""},
		"and passes over the same head":         {[]event{behindB, idle(1000, a), idle(1900, a)}, 1900, stepPassOver, ""},
		"a new head has its own grace period":   {[]event{behindB, idle(1000, a), idle(1900, b)}, 1900, stepWait, "b"},
		"as has one whose key was held between": {[]event{behindB, idle(1000, a), reply(stepLook, 1200, queueView{held: true, own: 30, ahead: b}), idle(1900, a)}, 1900, stepWait, "b"},
	} {
		t.Run(name, func(t *testing.T) {
			state := newTurn(ttl)
			for _, apply := range tc.events {
				apply(&state)
			}
			if got := state.decide(at(tc.now)); got != tc.want {
				t.Errorf("decided on step %d, want %d", got, tc.want)
			}
			if got := state.watched("key"); tc.want == stepWait && got != tc.watched {
				t.Errorf("it watches %q, want %q", got, tc.watched)
			}
		})
	}
}

func TestHeadIsPassedOverWithinOneTTLButNotBeforeItHasLooked(t *testing.T) {
	for _, ttl := range []time.Duration{2 * time.Second, 5 * time.Second, 24 * time.Hour} {
		if state := newTurn(ttl); state.lookInterval+state.grace >= min(ttl, 5*time.Second) || state.grace <= state.lookInterval {
			t.Errorf("with a TTL of %v it looks every %v, and the grace period is %v", ttl, state.lookInterval, state.grace)
		}
	}
}
