package cli

import (
	"testing"
	"time"
)

func TestDailyJobRunsOnceEachDay(t *testing.T) {
	now := time.Now()
	for ago, skipped := range map[time.Duration]bool{
		-time.Minute: true, time.Second: true, 21 * time.Hour: true,
		22*time.Hour + 30*time.Minute: false, // It began half an hour late, before a day of 23 hours.
		-365 * 24 * time.Hour:         false,
	} {
		if got := (lastSuccess{Began: now.Add(-ago)}).covers(now, now, 24*time.Hour); got != skipped {
			t.Errorf("after a run %v ago, skipping is %v", ago, got)
		}
	}
}
