package claim

import (
	"math"
	"time"
)

// A ttlSample is one answer to LeaseTimeToLive.
type ttlSample struct {
	sent, received time.Time
	raftTerm       uint64
	seconds        int64 // the remaining TTL, rounded towards zero
}

// liveness decides from samples whether somebody renews a lease.
//
// It compares expiry times and not TTLs, because a lease that is renewed more often than once a
// second always shows the same rounded TTL. A new etcd leader also extends the lease, and a member
// can report the new expiry with the old Raft term. So the expiry must rise twice within one Raft
// term to prove a renewal.
type liveness struct {
	raftTerm    uint64
	latest      time.Time // unless it was renewed, the lease expires before this
	expiryRises int
}

const (
	// noExpiry is the TTL reported by an etcd before 3.5 that has lost leadership.
	noExpiry = int64(math.MaxInt64 / time.Second)
	// sampleSlack allows for drift between etcd's clock and ours. It only has to cover the drift of
	// about a second, after which a newer sample gives a tighter bound on the expiry.
	sampleSlack = 100 * time.Millisecond
)

func (l *liveness) observe(s ttlSample) (live bool) {
	// A TTL of zero proves nothing: an expired lease reports zero until etcd revokes it.
	if s.seconds < 1 || s.seconds >= noExpiry-1 {
		return false
	}
	ttl := time.Duration(s.seconds) * time.Second
	earliest, latest := s.sent.Add(ttl), s.received.Add(ttl+time.Second+sampleSlack)
	switch {
	case l.latest.IsZero() || s.raftTerm != l.raftTerm:
		*l = liveness{raftTerm: s.raftTerm, latest: latest}
	case earliest.After(l.latest):
		l.expiryRises++
		l.latest = latest
	case latest.Before(l.latest):
		l.latest = latest
	}
	return l.expiryRises >= 2
}
