package elector

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// A script plays the candidate's loop, the API server and everyone else.
type script struct {
	*testing.T
	state State
	now   time.Time
	log   []string // what the candidate has decided since the last line

	lease, offered   *coordinationv1.Lease // as stored, and as last offered
	version          int
	request, delayed Action
	reply            Reply
	watching         bool
}

func play(t *testing.T, text string) *script {
	t.Helper()
	s := &script{T: t, state: New("a", "RUN", Timing{15 * time.Second}), watching: true}
	for line := range strings.Lines(text) {
		given, want, found := strings.Cut(strings.TrimSpace(line), " => ")
		if !found {
			continue
		}
		at, events, _ := strings.Cut(given, " ")
		elapsed, err := time.ParseDuration(at)
		if err != nil {
			t.Fatal(err)
		}
		s.now, s.log = epoch.Add(elapsed), nil
		for event := range strings.SplitSeq(events, ",") {
			s.event(strings.TrimSpace(event))
		}
		if s.decide(); strings.Join(s.log, "; ") != want {
			t.Fatalf("%s\n got %s\nwant %s", given, strings.Join(s.log, "; "), want)
		}
	}
	return s
}

func (s *script) event(event string) {
	verb, argument, _ := strings.Cut(event, " ")
	switch {
	case event == "tick":
	case event == "shut down":
		s.state.ShutDown()
	case event == "work returns":
		s.state.WorkReturned(nil)
	case event == "work fails":
		s.state.WorkReturned(errors.New("broken"))
	case event == "watch":
		s.watch(s.lease)
	case event == "watch offer":
		s.watch(s.offered)

	// The server handles the request in flight now ("store") or later ("delay"). Independently
	// of that, the candidate gets the server's reply or an error.
	case event == "store":
		s.reply = s.serve(s.request)
	case event == "delay":
		s.delayed = s.request
	case event == "store delayed":
		s.serve(s.delayed)
	case event == "reply":
		s.replied(s.reply)
	case event == "fail":
		s.replied(Reply{Err: errors.New("connection reset")})
	case event == "cancelled":
		s.replied(Reply{Err: context.Canceled})

	// Someone else changes the Lease.
	case event == "delete":
		s.lease = nil
	case verb == "offer":
		s.setHolder("a", 5)
		v1alpha1.SetOffer(s.lease, v1alpha1.Predecessor(argument))
		s.offered = s.lease
	case event == "other holder":
		s.setHolder("b", 15)
	case event == "third party names us":
		s.setHolder("a", 60)
	case event == "twin accepts":
		s.setHolder("a", 15)
		s.lease.Annotations[v1alpha1.IncarnationAnnotation] = "a/TWIN"
	case event == "client-go renews":
		s.store(s.lease)
		s.lease.Spec.RenewTime = v1alpha1.NextTime(s.now)
	case verb == "prefer":
		s.store(s.lease)
		s.lease.Annotations[v1alpha1.PreferredHolderAnnotation] = argument
	default:
		s.Fatalf("unknown event %q", event)
	}
}

func (s *script) watch(lease *coordinationv1.Lease) {
	if !s.watching {
		s.Fatal("the candidate is not waiting for a watch event")
	}
	s.state.Watched(lease, s.now)
}

func (s *script) replied(r Reply) {
	if warning := s.state.Replied(r, s.now); warning != "" {
		s.log = append(s.log, "warn "+warning)
	}
}

func (s *script) store(lease *coordinationv1.Lease) {
	s.version++
	s.lease = lease.DeepCopy()
	s.lease.ResourceVersion = strconv.Itoa(s.version)
}

func (s *script) setHolder(name string, seconds int32) {
	s.store(&coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{UID: "uid", Annotations: map[string]string{}},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &name, LeaseDurationSeconds: &seconds, RenewTime: v1alpha1.NextTime(s.now)},
	})
}

func (s *script) serve(request Action) Reply {
	if request.Verb != Read {
		if s.lease == nil || request.Lease.UID != s.lease.UID || request.Lease.ResourceVersion != s.lease.ResourceVersion {
			return Reply{Err: apierrors.NewConflict(coordinationv1.Resource("leases"), "lease", errors.New("changed"))}
		}
		s.store(request.Lease)
	}
	return Reply{Lease: s.lease}
}

// decide starts actions until the candidate waits or exits.
func (s *script) decide() {
	for range 10 {
		a := s.state.Decide(s.now)
		s.state.Start(a, s.now)
		s.log = append(s.log, s.describe(a))
		if a.Verb == Read || a.Lease != nil {
			s.request = a
		}
		if valid := s.state.Term().EndedBy(s.now) == ""; (a.Verb == StartWork && !valid) || (a.Verb == Release && valid) {
			s.Fatalf("%s, although the term's validity is %t", a.Verb, valid)
		}
		if s.watching = a.Watch; a.Verb == Wait || a.Verb == Exit {
			return
		}
	}
}

func (s *script) describe(a Action) string {
	switch a.Verb {
	case Wait:
		text := "wait"
		if a.Watch {
			text = "watch"
		}
		if !a.Until.IsZero() {
			text += fmt.Sprint(" until ", a.Until.Sub(epoch))
		}
		return text
	case Read:
		return fmt.Sprint("read by ", a.Until.Sub(epoch))
	case Accept, Renew, Release:
		return fmt.Sprintf("%s v%s for %ds by %v", a.Verb, a.Lease.ResourceVersion, *a.Lease.Spec.LeaseDurationSeconds, a.Until.Sub(epoch))
	case BeginTerm:
		return "begin term " + s.state.Term().Token
	default:
		return strings.TrimSpace(fmt.Sprintf("%s %s %s", a.Verb, a.Cause, a.Preferred))
	}
}
