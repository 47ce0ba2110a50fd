package claim

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

// A modelLease answers LeaseTimeToLive as etcd's lessor does.
type modelLease struct {
	now, expiry time.Time
	raftTerm    uint64
}

func millis(t *rapid.T, label string, lo, hi int) time.Duration {
	return time.Duration(rapid.IntRange(lo, hi).Draw(t, label)) * time.Millisecond
}

func (m *modelLease) poll(there, back time.Duration) ttlSample {
	s := ttlSample{sent: m.now, raftTerm: m.raftTerm, seconds: int64(m.expiry.Sub(m.now.Add(there)).Seconds())}
	m.now = m.now.Add(there + back)
	s.received = m.now
	return s
}

func TestLeaseThatNobodyRenewsIsNeverLive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ttl := millis(t, "ttl", 2000, 10000).Truncate(time.Second)
		m := modelLease{now: time.Unix(1, 0), expiry: time.Unix(1, 0).Add(ttl)}
		var l liveness
		for range 200 {
			changed := rapid.IntRange(0, 20).Draw(t, "fault") == 0
			if changed {
				m.expiry = m.now.Add(ttl + time.Second)
			}
			// The first answer after a change still has the old Raft term.
			s := m.poll(millis(t, "there", 0, 1500), millis(t, "back", 0, 1500))
			if l.observe(s) {
				t.Fatalf("live after %+v", s)
			}
			if changed {
				m.raftTerm++
			}
		}
	})
}

func TestRenewedLeaseIsFoundLive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ttl := millis(t, "ttl", 2000, 60000).Truncate(time.Second)
		start := time.Unix(1, 0)
		m := modelLease{now: start}
		renewed := start.Add(-millis(t, "phase", 0, 499))
		var l liveness
		for m.now.Sub(start) < ttl/2+3*time.Second {
			for m.now.Sub(renewed) >= ttl/4 {
				renewed = renewed.Add(ttl / 4)
			}
			m.expiry = renewed.Add(ttl)
			if l.observe(m.poll(time.Millisecond, time.Millisecond)) {
				return
			}
			m.now = m.now.Add(pollInterval)
		}
		t.Fatalf("still unknown after %v", m.now.Sub(start))
	})
}
