package soak

import (
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/libs/candidate/fence"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// A writeHistory is who held one fenced Lease when, and which writes the API server took from its candidates.
type writeHistory struct {
	by fence.By

	mu       sync.Mutex
	holdings []holding
	admitted []admittedWrite
	refused  int
}

// A holding is a time in which the Lease was missing, vacant, offered or in one term. It lasts until the next.
type holding struct {
	from    time.Time
	missing bool
	sender  string // the only one whom the fence should admit
	term    string // changes when a new holding begins
}

type admittedWrite struct {
	pod, sender, request string
	load.Interval        // from when it reached the server until the answer
}

// addLease takes every version of the Lease, in order.
func (h *writeHistory) addLease(lease *coordinationv1.Lease, deleted bool, now time.Time) {
	next := holding{from: now, missing: true}
	if !deleted {
		next = holding{from: now, sender: v1alpha1.Holder(lease), term: fmt.Sprint(v1alpha1.Holder(lease), lease.Spec.AcquireTime, lease.UID)}
		if h.by == fence.ByTerm {
			next.sender = lease.ResourceVersion // A term's token is the version that began it.
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if n := len(h.holdings); n == 0 || h.holdings[n-1].term != next.term {
		h.holdings = append(h.holdings, next)
	}
}

// fencedPath matches the resources that the workers and the operator write as leaders.
var fencedPath = regexp.MustCompile(`/(configmaps|services|leaderworkersets|disaggregatedsets)(/|$)`)

// addRequest takes any answered request. A worker sends its token as the field manager, so that the
// history does not depend on how the library names a term.
func (h *writeHistory) addRequest(pod string, req *http.Request, status int, during load.Interval) {
	query := req.URL.Query()
	if req.Method == http.MethodGet || query.Has("dryRun") || !fencedPath.MatchString(req.URL.Path) {
		return
	}
	write := admittedWrite{pod, pod, req.Method + " " + req.URL.Path, during}
	if h.by == fence.ByTerm {
		write.sender = query.Get("fieldManager")
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if status == http.StatusForbidden {
		h.refused++
	} else if status < http.StatusMultipleChoices {
		h.admitted = append(h.admitted, write)
	}
}

// writerSince returns the pod whose write was the last to be admitted, or "" if that was sent before a time.
func (h *writeHistory) writerSince(since time.Time) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if n := len(h.admitted); n > 0 && h.admitted[n-1].From.After(since) {
		return h.admitted[n-1].pod
	}
	return ""
}

// A verdict counts the writes. withoutLease and late are the former leaders' writes that are within the
// fence's limits, and latest is how long after its sender's term the latest of the late ones arrived.
type verdict struct {
	admitted, refused, withoutLease, late int
	latest                                time.Duration
	violations                            []string
}

// judge checks each admitted write. While the server had it, its sender must have held the Lease, or the
// Lease must have been missing. The server, and the history itself, may be behind by up to lag.
func (h *writeHistory) judge(lag time.Duration) verdict {
	h.mu.Lock()
	defer h.mu.Unlock()
	v := verdict{admitted: len(h.admitted), refused: h.refused}
	for _, write := range h.admitted {
		if time.Since(write.To) < lag {
			continue // Its term may not be in the history yet.
		}
		sinceHeld := h.timeSince(write.Interval, lag, func(held holding) bool { return held.sender == write.sender })
		switch {
		case sinceHeld == 0:
		case h.timeSince(write.Interval, lag, func(held holding) bool { return held.missing }) <= lag:
			v.withoutLease++
		case sinceHeld <= lag:
			v.late, v.latest = v.late+1, max(v.latest, sinceHeld)
		default:
			v.violations = append(v.violations, fmt.Sprintf("a former leader's write landed at %s, %v after its term: %s from %s",
				write.From.Format("15:04:05.000"), sinceHeld, write.request, write.pod))
		}
	}
	return v
}

// timeSince returns how long before a write the last matching holding ended, or 0 if it had not.
func (h *writeHistory) timeSince(write load.Interval, lag time.Duration, matches func(holding) bool) time.Duration {
	for i, held := range slices.Backward(h.holdings) {
		switch {
		case held.from.After(write.To.Add(lag)) || !matches(held):
		case i == len(h.holdings)-1:
			return 0
		default:
			return max(write.From.Sub(h.holdings[i+1].from), 0)
		}
	}
	return math.MaxInt64
}
