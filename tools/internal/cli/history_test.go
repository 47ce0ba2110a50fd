package cli

import (
	"strings"
	"testing"
	"time"
)

func TestTimeIsTheLastOneThatFits(t *testing.T) {
	now := time.Date(2026, 12, 31, 9, 0, 0, 0, time.FixedZone("", 3600))
	for text, ago := range map[string]time.Duration{
		"08:12": 48 * time.Minute, "09:00:01": 24*time.Hour - time.Second, "2026-12-30 09:00": 24 * time.Hour,
		"2026-12-31T07:00:00Z": time.Hour, "90m": 90 * time.Minute,
	} {
		if got, precision, err := parseTime(text, now); err != nil || now.Sub(got) != ago || (precision == time.Minute) != (strings.Count(text, ":") == 1) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"2027-01-01 00:00", "-1h", "25:00", "yesterday"} {
		if got, _, err := parseTime(text, now); err == nil {
			t.Errorf("%q gave %v", text, got)
		}
	}
}
