package bench

import (
	"math"
	"strings"
	"testing"
)

func TestNarrowMissOfTheBaselineIsATie(t *testing.T) {
	for _, tc := range []struct {
		target        target
		ratio, spread float64
		want          verdict
	}{
		{atLeast(1), 1.13, 0.12, met},
		{atLeast(1), 1, 0, met},
		{atLeast(1), 0.94, 0.12, tie},
		{atLeast(1), 0.87, 0.12, missed},
		{atMost(1), 0.81, 0.19, met},
		{atMost(1), 1, 0, met},
		{atMost(1), 1.05, 0.26, tie},
		{atMost(1), 1.27, 0.26, missed},
		{atMost(1), 1.01, 0, missed},
		{atMost(1), math.NaN(), 0.26, missed},
		// Targets other than 1x get no allowance for noise.
		{atLeast(4), 4, 0.17, met},
		{atLeast(4), 3.99, 0.17, missed},
		{atLeast(0.5), 0.49, 0.2, missed},
		{atMost(2), 2.01, 0.32, missed},
		{noTarget, 1.37, 0.17, notJudged},
	} {
		if got := tc.target.judge(tc.ratio, tc.spread); got != tc.want {
			t.Errorf("%vx ±%v against %q is %q, want %q", tc.ratio, tc.spread, tc.target, got, tc.want)
		}
	}
}

func TestOnlyAMissedTargetFailsTheRun(t *testing.T) {
	var out strings.Builder
	results, baseline := newTable(&out), sample{8, 9, 10, 11, 12}
	results.compare("faster", sample{5}, baseline, asCount, atMost(1))
	results.compare("within the noise", sample{11}, baseline, asCount, atMost(1))
	results.compare("for information", sample{50}, baseline, asCount, noTarget)
	if err := results.err(); err != nil {
		t.Error(err)
	}

	results.compareCounts("one more request", 11, 10, asCount, atMost(1))
	results.check("failed calls", "1 of 9", "", "0", false)
	if err := results.err(); err == nil || !strings.HasSuffix(err.Error(), ": one more request; failed calls") {
		t.Errorf("got %v, want the last two rows named", err)
	}
	const want = `| faster | 5.0 | 10.0 | 0.50x ±20% | ≤ 1x | yes |
| within the noise | 11.0 | 10.0 | 1.10x ±20% | ≤ 1x | tie |
| for information | 50.0 | 10.0 | 5.00x ±20% |  |  |
| one more request | 11.0 | 10.0 | 1.10x | ≤ 1x | **no** |
| failed calls | 1 of 9 |  |  | 0 | **no** |
`
	if !strings.HasSuffix(out.String(), want) {
		t.Errorf("the table is:\n%s", &out)
	}
}
