package hold

import (
	"testing"
	"time"
)

func TestScheduleDecides(t *testing.T) {
	// With this length, renewals are 300 ms apart, a resend follows after 100 ms, and the margin
	// is 60 ms. All numbers below are milliseconds.
	const full = 1200
	ms := func(n int) time.Duration { return time.Duration(n) * time.Millisecond }
	type event func(Schedule) Schedule
	sent := func(at int) event { return func(s Schedule) Schedule { return s.Sent(ms(at)) } }
	acked := func(sent, granted, at int) event {
		return func(s Schedule) Schedule { return s.Acknowledged(ms(sent), ms(granted), ms(at)) }
	}
	wait := func(d int) Action { return Action{Wait: ms(d)} }
	renew := func(d int) Action { return Action{Renew: true, Wait: ms(d)} }

	for name, tc := range map[string]struct {
		events        []event
		now, deadline int
		want          Action
	}{
		"a new hold gives up the margin":         {nil, 0, 1140, wait(300)},
		"it renews after a quarter":              {nil, 300, 1140, renew(100)},
		"sending alone extends nothing":          {[]event{sent(300)}, 350, 1140, wait(50)},
		"an unanswered renewal is sent again":    {[]event{sent(300)}, 400, 1140, renew(100)},
		"a reply counts from the send time":      {[]event{sent(300), acked(300, full, 390)}, 390, 1440, wait(210)},
		"a reply to an older renewal is ignored": {[]event{acked(400, full, 410), acked(300, full, 420)}, 420, 1540, wait(280)},
		"a short grant extends less":             {[]event{acked(300, 1100, 310)}, 310, 1340, wait(190)},
		"a short grant takes nothing back":       {[]event{acked(300, full, 310), acked(600, 100, 610)}, 610, 1440, wait(90)},
		"a long grant counts as a full one":      {[]event{acked(300, 9000, 310)}, 310, 1440, wait(290)},
		"one slow reply changes nothing":         {[]event{acked(0, full, 120)}, 300, 1140, renew(100)},
		"two make it slower to resend":           {[]event{acked(0, full, 120), acked(300, full, 430)}, 600, 1440, renew(240)},
		"but never slower than to renew":         {[]event{acked(0, full, 500), acked(300, full, 800)}, 800, 1440, renew(300)},
		"and it still tries near the deadline":   {[]event{acked(0, full, 500), acked(300, full, 800), sent(1200)}, 1200, 1440, wait(140)},
		"no wait goes past the deadline":         {[]event{sent(1100)}, 1139, 1140, wait(1)},
		"nor does the wait after a renewal":      {nil, 1100, 1140, renew(40)},
		"nothing is sent at the deadline":        {nil, 1140, 1140, Action{}},
		"a reply at the deadline is too late":    {[]event{acked(1100, full, 1140)}, 1140, 1140, Action{}},
	} {
		t.Run(name, func(t *testing.T) {
			s := NewSchedule(ms(full))
			for _, apply := range tc.events {
				s = apply(s)
			}
			if got := s.Decide(ms(tc.now)); got != tc.want {
				t.Errorf("decided %+v, want %+v", got, tc.want)
			}
			if s.Deadline() != ms(tc.deadline) || s.Expired(ms(tc.now)) != (tc.now >= tc.deadline) {
				t.Errorf("the deadline is %v (expired: %v), want %v", s.Deadline(), s.Expired(ms(tc.now)), ms(tc.deadline))
			}
		})
	}
}
