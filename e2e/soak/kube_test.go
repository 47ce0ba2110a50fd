package soak

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure/tenure/e2e/harness/load"
)

func TestAdmittedWriteIsJudgedByWhoHeldTheLease(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(int64(second), 0) }
	holdings := []holding{{from: at(0), sender: "a"}, {from: at(10), sender: "b"}, {from: at(20), missing: true}, {from: at(30), sender: "a"}}
	for _, c := range []struct {
		sender                         string
		sent                           int
		withoutLease, late, violations int
	}{
		{sender: "a", sent: 5}, {sender: "a", sent: 35}, {sender: "a", sent: 11, late: 1}, {sender: "b", sent: 25, withoutLease: 1},
		{sender: "a", sent: 15, violations: 1}, {sender: "b", sent: 5, violations: 1}, {sender: "b", sent: 35, violations: 1},
	} {
		h := &writeHistory{holdings: holdings, admitted: []admittedWrite{{sender: c.sender, Interval: load.Interval{From: at(c.sent), To: at(c.sent)}}}}
		if v := h.judge(2 * time.Second); v.withoutLease != c.withoutLease || v.late != c.late || len(v.violations) != c.violations {
			t.Errorf("%+v gave %+v", c, v)
		}
	}
}

func TestChangeToAnotherOwnersChildIsFound(t *testing.T) {
	for want, change := range map[string]childChange{
		"taken over":  {event: watch.Modified, uid: "child", controller: "new"},
		"deleted":     {event: watch.Deleted, uid: "child", controller: "old"},
		"scaled to 2": {event: watch.Modified, uid: "child", controller: "old", replicas: new(int32(2))},
	} {
		h := newChildHistory()
		h.want("old", 1)
		h.want("new", 2)
		h.changes = []childChange{{event: watch.Added, uid: "child", controller: "old", replicas: new(int32(1))}, change}
		if problems := h.violations(); len(problems) != 1 || !strings.HasSuffix(problems[0], want) {
			t.Errorf("got %q, want %q", problems, want)
		}
	}
}
