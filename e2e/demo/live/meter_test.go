package live

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenure/tenure/libs/api/tso"
)

func TestMeterCountsRepeatsAndTheGapThatIsStillOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &meter{recent: map[tso.Timestamp]bool{}}
		answer := func(ts tso.Timestamp, err error, meanwhile func()) {
			m.call(t.Context(), func(context.Context) (tso.Timestamp, error) { meanwhile(); return ts, err })
		}
		answer(10, nil, func() {})
		answer(11, nil, func() { answer(12, nil, func() {}) }) // Calls that overlap may return in either order.
		if r := m.read(); r.Repeated != 0 || r.Checked != 3 {
			t.Errorf("read %+v", r)
		}
		answer(13, nil, func() { answer(13, nil, func() {}) })
		answer(5, nil, func() { time.Sleep(time.Second) })
		answer(0, tso.ErrWentBack, func() {})
		if r := m.read(); r.Repeated != 3 || r.LongestGap != time.Second {
			t.Errorf("read %+v", r)
		}
		m.resetGap()
		time.Sleep(300 * time.Millisecond)
		if r := m.read(); r.LongestGap != 300*time.Millisecond {
			t.Errorf("read %+v", r)
		}
	})
}
