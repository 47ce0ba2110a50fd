package election

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

func TestOnlyShortOrFailedTermsCauseABackOff(t *testing.T) {
	lease := func(holder string, annotations map[string]string) *coordinationv1.Lease {
		return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Annotations: annotations}, Spec: coordinationv1.LeaseSpec{HolderIdentity: &holder, LeaseDurationSeconds: new(int32(90))}}
	}
	var h termHistory
	now := time.Now()
	for i, term := range []struct {
		version          v1alpha1.Version
		lasts            time.Duration
		preferred, ended string // ended is "expired", or the annotation of the release
		want             time.Duration
	}{
		{"1.0.0", time.Second, "", "shutdown", 0},
		{"1.0.0", time.Second, "b", "", 0},
		{"1.0.0", 2 * time.Minute, "", "expired", 0},
		{"1.0.0", time.Second, "", "expired", 30 * time.Second},
		{"1.0.0", time.Second, "", "", time.Minute},
		{"1.0.0", 2 * time.Minute, "", "failed", 2 * time.Minute},
		{"1.0.1", time.Second, "", "unready", 30 * time.Second},
		{"1.0.1", time.Second, "", "failed", time.Minute},
		{"1.0.1", 10 * time.Minute, "", "failed", 30 * time.Second},
	} {
		a := []entry{{Object: &v1alpha1.LeaseCandidate{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, LeaseCandidateSpec: v1alpha1.LeaseCandidateSpec{BinaryVersion: term.version}}}
		held := lease("a", map[string]string{v1alpha1.IncarnationAnnotation: "a/1", v1alpha1.PreferredHolderAnnotation: term.preferred})
		if h.observe(held, now, a, now); h.backOff(a[0], now) != 0 {
			t.Errorf("term %d: the holder is backing off", i)
		}
		if now = now.Add(term.lasts); term.ended == "expired" {
			renewedAt := now
			now = now.Add(v1alpha1.Duration(held))
			h.observe(held, renewedAt, a, now)
		} else {
			h.observe(lease("", map[string]string{v1alpha1.EndedAnnotation: term.ended}), now, nil, now)
		}
		if got := h.backOff(a[0], now); got != term.want {
			t.Errorf("term %d: it backs off for %v, want %v", i, got, term.want)
		}
	}
}
