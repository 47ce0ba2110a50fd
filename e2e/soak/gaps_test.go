package soak

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/tenure/tenure/e2e/harness/load"
)

// ms returns an interval between two times in milliseconds.
func ms(from, to int64) load.Interval {
	return load.Interval{From: time.UnixMilli(from), To: time.UnixMilli(to)}
}

func TestEachActiveFaultAddsToACallsAllowance(t *testing.T) {
	call, during := ms(10_000, 15_000), ms(9_000, 16_000)
	for name, tc := range map[string]struct {
		faults  []appliedFault
		outages []load.Interval
		wantMS  int64
	}{
		"no fault":                         {nil, nil, 300},
		"a frozen follower":                {[]appliedFault{{"etcd", followerFrozen, during}}, nil, 300},
		"a frozen leader and its election": {[]appliedFault{{"etcd", leaderFrozen, during}}, []load.Interval{ms(9_000, 11_400)}, 1700},
		"an election that was over":        {[]appliedFault{{"etcd", leaderFrozen, during}}, []load.Interval{ms(9_000, 9_900)}, 300},
		"an instance frozen for long":      {[]appliedFault{{"tso", "freeze", during}}, nil, 2300},
		"another service's instance":       {[]appliedFault{{"scheduling", "freeze", during}}, nil, 300},
		"a partition just before":          {[]appliedFault{{"tso", "partition", ms(7_000, 8_500)}}, nil, 2300},
		"a partition long before":          {[]appliedFault{{"tso", "partition", ms(1_000, 7_000)}}, nil, 300},
		"a kill afterwards":                {[]appliedFault{{"tso", "kill", ms(15_001, 16_000)}}, nil, 300},
		"replies delayed throughout":       {[]appliedFault{{"tso", delayedReplies, during}}, nil, 9300},
		"two at once":                      {[]appliedFault{{"tso", "kill", during}, {"etcd", memberKilled, during}}, nil, 3000},
	} {
		if got := (timeline{tc.faults, tc.outages, 300 * time.Millisecond}).explain(call).allowed; got.Milliseconds() != tc.wantMS {
			t.Errorf("%s: %v is allowed, want %d ms", name, got, tc.wantMS)
		}
	}
}

func TestGapBeyondItsAllowanceIsReportedOnce(t *testing.T) {
	run := timeline{faults: []appliedFault{{"etcd", followerFrozen, ms(10_000, 22_000)}}, slack: 300 * time.Millisecond}
	if err := run.judge([]load.Interval{ms(10_000, 10_290)}, io.Discard); err != nil {
		t.Error(err)
	}
	err := run.judge([]load.Interval{ms(10_000, 10_290), ms(12_000, 13_000), ms(12_002, 13_001)}, io.Discard)
	if err == nil || strings.Count(err.Error(), "no timestamp for 1.00s") != 1 || !strings.Contains(err.Error(), followerFrozen) {
		t.Errorf("got %v", err)
	}
}
