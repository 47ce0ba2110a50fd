package election

import (
	"context"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/tenure/tenure/libs/claim"
)

func TestSwapComparesTheRevisionThatWasWaitedOn(t *testing.T) {
	s := newSeat(Config{Name: "me", Address: "here:1", Term: 2 * time.Second}, "mine")
	for a, want := range map[action]swap{
		{verb: markVacant, length: 3 * time.Second}: {modRevisionIs(0), pulse{State: vacant, TermMillis: 3000}, time.Second},
		{verb: take, rev: 5, token: 8}: {
			modRevisionIs(5),
			pulse{State: held, TermMillis: 2000, Holder: "me", Address: "here:1", Incarnation: "mine", Token: 8, Trace: "trace"},
			time.Second,
		},
	} {
		if got := s.swapFor(a, "trace"); got != want {
			t.Errorf("%+v gave %+v, want %+v", a, got, want)
		}
	}
}

func TestStoppingCandidateReleasesOnlyAPulseThatIsSurelyItsOwn(t *testing.T) {
	for name, c := range map[string]struct {
		pulse   pulse
		cause   error
		release bool
	}{
		"its own":                   {pulse{State: held, Incarnation: "mine"}, context.Canceled, true},
		"its own, already released": {pulse{State: released, Incarnation: "mine"}, context.Canceled, false},
		"another candidate's":       {pulse{State: held, Incarnation: "other"}, context.Canceled, false},
		"its own, before a restore": {pulse{State: held, Incarnation: "mine"}, claim.ErrRewound, false},
	} {
		s := newSeat(Config{Name: "me", Term: time.Second}, "mine")
		s.rev, s.pulse = 5, c.pulse
		w, release := s.withdrawal(c.cause, "")
		if release != c.release || w.when != modRevisionIs(5) || w.pulse.State != released {
			t.Errorf("%s: got %+v, %v", name, w, release)
		}
	}
}

func TestSeatDecides(t *testing.T) {
	const second = time.Second
	by := func(s state, incarnation, successor string, ms int64) string {
		return pulse{State: s, Incarnation: incarnation, Successor: successor, TermMillis: ms}.encode()
	}
	other := by(held, "other", "", 3000)
	ownTerm := pulse{State: held, Incarnation: "mine", Token: 4, TermMillis: 2000}.encode()
	// An observation is the key's value at a revision and a time. No value means absent.
	type observation struct {
		at        time.Duration
		rev, asOf int64
		value     string
	}
	waitFor := func(d time.Duration) action { return action{verb: wait, delay: d} }
	takeAt := func(rev int64) action { return action{verb: take, rev: rev, token: claim.Token(rev)} }

	for name, tc := range map[string]struct {
		observations []observation
		now          time.Duration
		want         action
	}{
		"nothing before the first read":          {nil, time.Hour, waitFor(2 * second)},
		"no pulse is marked vacant":              {[]observation{{0, 0, 9, ""}}, time.Hour, action{verb: markVacant, length: 2 * second}},
		"vacant for the longest length seen":     {[]observation{{0, 5, 5, other}, {0, 0, 9, ""}}, 0, action{verb: markVacant, length: 3 * second}},
		"vacant is waited on":                    {[]observation{{0, 5, 5, other}, {second, 9, 9, by(vacant, "", "", 500)}}, second, waitFor(3 * second)},
		"the primary's length counts":            {[]observation{{0, 5, 5, other}}, 2 * second, waitFor(second)},
		"an unchanged pulse is taken":            {[]observation{{0, 5, 5, other}, {second, 5, 8, other}}, 3 * second, action{verb: take, rev: 5, token: 8}},
		"a new revision restarts the wait":       {[]observation{{0, 5, 5, other}, {second, 6, 6, other}}, 3 * second, waitFor(second)},
		"an older state is ignored":              {[]observation{{0, 7, 7, other}, {0, 5, 5, by(released, "other", "", 3000)}}, 0, waitFor(3 * second)},
		"its own pulse is taken at once":         {[]observation{{0, 5, 5, by(held, "mine", "", 2000)}}, 0, takeAt(5)},
		"a release is taken at once":             {[]observation{{0, 5, 5, by(released, "other", "", 3000)}}, 0, takeAt(5)},
		"a release to it is taken at once":       {[]observation{{0, 5, 5, by(released, "other", "me", 3000)}}, 0, takeAt(5)},
		"a release to another is waited on":      {[]observation{{0, 5, 5, by(released, "other", "you", 3000)}}, 0, waitFor(3 * second)},
		"its own release is left to others":      {[]observation{{0, 5, 5, by(released, "mine", "", 2000)}}, 0, waitFor(2 * second)},
		"its own deleted term is left to others": {[]observation{{0, 5, 5, ownTerm}, {0, 6, 6, by(vacant, "", "", 2000)}}, 0, waitFor(3 * second)},
		"garbage is waited on":                   {[]observation{{0, 5, 5, other}, {0, 6, 6, "garbage"}}, 0, waitFor(3 * second)},
		"a later format's length is obeyed":      {[]observation{{0, 5, 5, `{"v":2,"state":"released","term_ms":7000}`}}, 0, waitFor(7 * second)},
		"even if its other fields have changed":  {[]observation{{0, 5, 5, `{"v":2,"token":"12","term_ms":7000}`}}, 0, waitFor(7 * second)},
		"an impossible length is not trusted":    {[]observation{{0, 5, 5, by(held, "other", "", 0)}}, 0, waitFor(2 * second)},
	} {
		t.Run(name, func(t *testing.T) {
			start := time.Unix(1, 0)
			s := seat{name: "me", incarnation: "mine", longest: 2 * second}
			for _, o := range tc.observations {
				var kv *mvccpb.KeyValue
				if o.value != "" {
					kv = &mvccpb.KeyValue{Value: []byte(o.value), ModRevision: o.rev}
				}
				s.observe(kv, o.asOf, start.Add(o.at))
			}
			if got := s.decide(start.Add(tc.now)); got != tc.want {
				t.Errorf("decided %+v, want %+v", got, tc.want)
			}
		})
	}
}

// seatAfter returns a seat that has seen one pulse after another, each at its second.
func seatAfter(giveUpAt time.Time, seconds []int64, pulses ...pulse) *seat {
	s := newSeat(Config{Name: "me", Term: 8 * time.Second}, "mine")
	s.beginRun(giveUpAt)
	for i, p := range pulses {
		p.TermMillis = 8000
		s.observe(&mvccpb.KeyValue{Value: []byte(p.encode()), ModRevision: int64(10 + i)}, int64(10+i), time.Unix(seconds[i], 0))
	}
	return &s
}

func TestSeatGivesUpOnlyForALiveRival(t *testing.T) {
	rival, done := pulse{State: held, Incarnation: "other", Token: 4}, pulse{State: released, Incarnation: "other", Token: 4}
	for name, c := range map[string]struct {
		pulses        []pulse // seen at 100 s and 102 s
		giveUpAt, now int64
		want          verb
	}{
		"a pulse that was only read":            {[]pulse{rival}, 100, 107, wait},
		"a pulse that has stood still":          {[]pulse{rival}, 100, 108, take},
		"a pulse that is renewed":               {[]pulse{rival, rival}, 100, 102, giveUp},
		"a term that was released meanwhile":    {[]pulse{rival, done}, 100, 102, giveUp},
		"the same, with time left to wait":      {[]pulse{rival, done}, 103, 102, take},
		"a new election":                        {[]pulse{{State: vacant}, {State: vacant}}, 100, 102, wait},
		"a renewal just before the wait's end":  {[]pulse{rival, rival}, 103, 103, giveUp},
		"a renewal long before the wait's end":  {[]pulse{rival, rival}, 107, 107, wait},
		"a renewal, with time left to wait":     {[]pulse{rival, rival}, 104, 103, wait},
		"its own takeover, whose reply is lost": {[]pulse{done, {State: held, Incarnation: "mine", Token: 10}}, 100, 102, take},
	} {
		if got := seatAfter(time.Unix(c.giveUpAt, 0), []int64{100, 102}, c.pulses...).decide(time.Unix(c.now, 0)); got.verb != c.want {
			t.Errorf("%s: decided %+v, want verb %d", name, got, c.want)
		}
	}
}

func TestPulseThatMayBeOldDoesNotDateItsHolder(t *testing.T) {
	rival := pulse{State: held, Incarnation: "other", Token: 4}
	// The last two pulses arrive together, after the candidate was frozen for an hour.
	if got := seatAfter(time.Time{}, []int64{100, 102, 3700, 3700}, rival, rival, rival, rival).previous(); got.HeldAt.Unix() != 102 || !got.Direct || got.Ended != "expired" {
		t.Errorf("got %+v", got)
	}
}
