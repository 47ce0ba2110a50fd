package soak

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

// A short run on real processes is in e2e/tests/services.
func TestEveryKindOfWrongHistoryIsFound(t *testing.T) {
	entry := func(token, serial int) string { return fmt.Sprintf(entryFormat, termKey, token, serial) }
	served := func(token, at int) string { return fmt.Sprintf(servedFormat, termKey, token, at) }
	good := fmt.Sprintf(beganFormat, termKey, 5) + fmt.Sprintf(beganFormat, claimKey, 5) +
		served(5, 10) + served(5, 20) + served(9, 21) + fmt.Sprintf(ackFormat, entry(5, 0))
	for want, tc := range map[string]struct {
		stored []string
		output string
	}{
		"<nil>":                          {[]string{entry(5, 0), entry(9, 0), fmt.Sprintf(entryFormat, claimKey, 3, 0)}, good},
		"token 5 after one of token 9":   {[]string{entry(5, 0), entry(9, 0), entry(5, 1)}, good},
		"an acknowledged write was lost": {[]string{entry(9, 0)}, good},
		"still served 9ns after token 9": {[]string{entry(5, 0)}, good + served(5, 30)},
		"acquired 2 times with token 5":  {[]string{entry(5, 0)}, good + fmt.Sprintf(beganFormat, termKey, 5)},
		"did nothing":                    {nil, ""},
	} {
		h := newHistory()
		h.addEntries(tc.stored, time.Now())
		if h.addOutput(tc.output); !strings.Contains(fmt.Sprint(h.check()), want) {
			t.Errorf("got %v, want %q", h.check(), want)
		}
	}
}

func TestEntryMustStayInEtcdForTheRetentionPeriod(t *testing.T) {
	h, start := newHistory(), time.Now()
	first, second := fmt.Sprintf(entryFormat, termKey, 1, 0), fmt.Sprintf(entryFormat, termKey, 1, 1)
	h.addEntries([]string{first}, start)
	done := h.addEntries([]string{first, second}, start.Add(retention))
	if h.addEntries(nil, start.Add(retention)); len(done) != 1 || done[0] != first || len(h.vanished) != 1 || !strings.HasSuffix(h.vanished[0], second) {
		t.Errorf("%q may be deleted, and %q vanished", done, h.vanished)
	}
}

func TestGaugeThatKeepsGrowingIsFound(t *testing.T) {
	leaking, warming := &gauge{slack: 5}, &gauge{slack: 5}
	for i := range 100 {
		leaking.samples, warming.samples = append(leaking.samples, float64(40+i)), append(warming.samples, float64(min(i*10, 100)))
	}
	if leaking.check() == nil || warming.check() != nil || new(gauge).check() == nil {
		t.Errorf("a leak gave %v, and a warm-up %v", leaking.check(), warming.check())
	}
}

func TestGaugeThatCannotBeReadDoesNotPassAsFlat(t *testing.T) {
	g := &gauge{read: func(context.Context) (float64, error) { return 0, errors.New("no answer") }}
	for range 100 {
		g.sample(t.Context())
	}
	if g.check() == nil {
		t.Error("it passed")
	}
}
