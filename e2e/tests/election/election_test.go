package election_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/e2e/samples/workload"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

func TestLifeOfAnElectionUnderTwoControllers(t *testing.T) {
	for name, mode := range map[string]apiserver.Mode{"gate off": apiserver.Default, "gate on": apiserver.GateOn} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, mode)
			controllers := []*harness.Process{f.startController(), f.startController()}
			newer := f.addCandidate(workload.Tenure, "1.10.0")
			f.awaitLeader("1.10.0")

			newer.Busy.Lock()
			older := f.addCandidate(workload.Tenure, "1.9.0")
			f.Until("the older is preferred", func() bool { return v1alpha1.PreferredHolder(f.lease()) == "1.9.0" })
			lease := f.lease()
			newer.Busy.Unlock()
			inFields := lease.Spec.Strategy != nil && lease.Spec.PreferredHolder != nil
			inAnnotations := lease.Annotations[v1alpha1.StrategyAnnotation] != "" || lease.Annotations[v1alpha1.PreferredHolderAnnotation] != ""
			if inFields != (mode == apiserver.GateOn) || inAnnotations == inFields || v1alpha1.StrategyOf(lease) != v1alpha1.OldestEmulationVersion {
				t.Errorf("the Lease is %v", lease)
			}
			before := f.awaitLeader("1.9.0")
			f.showsInTheCLI("1.9.0", "version 1.9.0, against version 1.10.0 of 1.10.0")

			f.Must(f.Delete(f.Ctx, f.lease()))
			f.Until("1.9.0 has a new term", func() bool { return f.replicas.Working().Name == "1.9.0" && f.replicas.Working().Token != before.Token })
			older.Crash()
			f.awaitLeader("1.10.0")

			// Both controllers elect 1.10.0. The slower one's write is refused as a conflict, and can
			// arrive after the term has begun. If it does, count again from there.
			idle := f.route.Requests()
			if f.awaitRenewals(4); f.route.Requests()["PUT"] == idle["PUT"]+1 {
				idle = f.route.Requests()
				f.awaitRenewals(4)
			}
			if !maps.Equal(idle, f.route.Requests()) {
				t.Errorf("while nothing changed, the requests went from %v to %v", idle, f.route.Requests())
			}
			for _, p := range controllers {
				p.Kill()
			}
			last := f.replicas.Working()
			if f.awaitRenewals(6); f.replicas.Working() != last || f.replicas.Overlaps() > 0 {
				t.Errorf("the terms are %v", f.replicas.Terms())
			}
			for terms, i := f.replicas.Terms(), 1; i < len(terms); i++ {
				if order, _ := terms[i].Token.Compare(terms[i-1].Token); order != 1 {
					t.Errorf("the tokens do not grow: %v", terms)
				}
			}
		})
	}
}

func (f *fixture) showsInTheCLI(holder, why string) {
	route := f.Route(f.Kube.Admin)
	table, asJSON := f.run("tenure", "leases", route.Flags[0]), f.run("tenure", "leases", route.Flags[0], "-n", f.Namespace, "-o", "json")
	table.AwaitExit()
	asJSON.AwaitExit()
	var rows []struct {
		Holder, Reason string
		Candidates     []struct{ Name string }
	}
	f.Must(json.Unmarshal([]byte(asJSON.Output()), &rows))
	if len(rows) != 1 || rows[0].Holder != holder || !strings.HasSuffix(rows[0].Reason, why) || len(rows[0].Candidates) != 2 || !strings.Contains(table.Output(), why) {
		f.Errorf("tenure leases gave %+v and\n%s", rows, table.Output())
	}
	f.Log("\n", table.Output())
}

func TestPreferredHolderThatDiesOrIsDeletedIsCleared(t *testing.T) {
	f := newFixture(t, apiserver.Default)
	f.startController()
	holder := f.addCandidate(workload.Tenure, "1.9.0")
	f.awaitLeader("1.9.0")
	holder.Busy.Lock()
	defer holder.Busy.Unlock()
	for version, leave := range map[string]func(*workload.Replica){"1.1.0": (*workload.Replica).Crash, "1.2.0": func(r *workload.Replica) { f.Must(r.Stop()) }} {
		better := f.addCandidate(workload.Tenure, version)
		f.Until(version+" is preferred", func() bool { return v1alpha1.PreferredHolder(f.lease()) == version })
		leave(better)
		f.Until("the preferred holder is cleared", func() bool { return v1alpha1.PreferredHolder(f.lease()) == "" })
	}
}

func TestRolloutFromPlainElection(t *testing.T) {
	f := newFixture(t, apiserver.Default)
	f.startController()
	plain := f.addCandidate(workload.Plain, "0.9.0")
	f.awaitLeader("0.9.0")
	next := f.addCandidate(workload.Plain, "0.9.1")
	f.addCandidate(workload.Tenure, "0.1.0")
	if f.awaitRenewals(9); len(f.replicas.Terms()) != 1 || len(f.lease().Annotations) > 0 {
		t.Fatal("the plain holder was disturbed")
	}
	// The other plain replica and the controller race for the Lease. Either may win.
	plain.Crash()
	f.Until("one of them leads", func() bool { return f.replicas.Working().Name != "" && f.replicas.Working().Name != "0.9.0" })
	f.Must(next.Stop())
	if f.awaitLeader("0.1.0"); f.replicas.Overlaps() > 0 {
		t.Error("two replicas led at once")
	}
}

func TestWrongClocksChangeNothing(t *testing.T) {
	for _, year := range []int{2001, 2099} {
		t.Run(fmt.Sprint(year), func(t *testing.T) {
			f := newFixture(t, apiserver.Default)
			start := time.Now()
			clock := func() *metav1.MicroTime {
				return new(metav1.NewMicroTime(time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Since(start))))
			}
			// The test itself acts as the holder, and renews with that wrong clock.
			lease := &coordinationv1.Lease{ObjectMeta: f.meta("lease"), Spec: coordinationv1.LeaseSpec{
				HolderIdentity: new("1.0.0"), LeaseDurationSeconds: new(int32(duration.Seconds())), RenewTime: clock(),
			}}
			f.Must(f.Create(f.Ctx, lease))
			c := f.declareOldest()
			c.Spec.RenewTime = clock()
			f.Must(f.Update(f.Ctx, c))
			stopRenewing := f.background(func(ctx context.Context) {
				if lease := f.lease(); v1alpha1.Holder(lease) == "1.0.0" {
					lease.Spec.RenewTime = clock()
					_ = f.Update(ctx, lease)
				}
			})
			f.startController()
			f.addCandidate(workload.Tenure, "2.0.0")
			f.Until("two Lease durations have passed", func() bool { return time.Since(start) > 2*duration })
			if v1alpha1.Holder(f.lease()) != "1.0.0" {
				t.Fatal("a live Lease was taken")
			}
			stopRenewing()
			f.awaitLeader("2.0.0")
		})
	}
}

func TestDecisionOnAnOldViewIsRefused(t *testing.T) {
	f := newFixture(t, apiserver.Default)
	lease := &coordinationv1.Lease{ObjectMeta: f.meta("lease"), Spec: coordinationv1.LeaseSpec{HolderIdentity: new("slow"), LeaseDurationSeconds: new(int32(1))}}
	f.Must(f.Create(f.Ctx, lease))
	write := f.route.Hold(f.Ctx, http.MethodPut, "/leases/lease")
	f.startController("--window=1m")
	f.addCandidate(workload.Tenure, "1.0.0")
	f.Must(write.Wait())
	lease.Spec.LeaseDurationSeconds, lease.Spec.RenewTime = new(int32(3600)), new(metav1.NowMicro())
	// The controller clears this preference in its next step, which shows that the held step is over.
	lease.Annotations = map[string]string{v1alpha1.StrategyAnnotation: string(v1alpha1.OldestEmulationVersion), v1alpha1.PreferredHolderAnnotation: "gone"}
	f.Must(f.Update(f.Ctx, lease))
	f.Must(write.Deliver())
	f.Until("the controller has taken its next step", func() bool { return v1alpha1.PreferredHolder(f.lease()) == "" })
	if v1alpha1.Holder(f.lease()) != "slow" {
		t.Error("a renewed Lease was taken")
	}
}

func TestSilentCandidateIsCollectedUnlessItSpeaksInTime(t *testing.T) {
	f := newFixture(t, apiserver.Default)
	c := f.declareOldest()
	deletion := f.route.Hold(f.Ctx, http.MethodDelete, "/leasecandidates/1.0.0")
	f.startController("--collect-after=6s")
	f.Must(deletion.Wait())
	f.Must(f.Patch(f.Ctx, c, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"renewTime":"2001-01-01T00:00:00.000000Z"}}`))))
	f.Must(deletion.Deliver())
	f.Must(f.Get(f.Ctx, client.ObjectKeyFromObject(c), c))
	f.Until("the candidate is deleted", func() bool { return f.Get(f.Ctx, client.ObjectKeyFromObject(c), c) != nil })
	f.awaitEvent("NoCandidateAnswers", "no candidate has answered")
}

func TestQuietCandidateIsPingedAndNotCollected(t *testing.T) {
	f := newFixture(t, apiserver.Default)
	f.startController("--collect-after=6s")
	f.addCandidate(workload.Tenure, "1.0.0")
	f.awaitLeader("1.0.0")
	first := &v1alpha1.LeaseCandidate{ObjectMeta: f.meta("1.0.0")}
	f.Must(f.Get(f.Ctx, client.ObjectKeyFromObject(first), first))
	now := first.DeepCopy()
	f.Until("the candidate renews again", func() bool {
		return f.Get(f.Ctx, client.ObjectKeyFromObject(now), now) == nil && !now.Spec.RenewTime.Equal(first.Spec.RenewTime)
	})
	if now.UID != first.UID {
		t.Error("the candidate was deleted and recreated, and has lost its seniority")
	}
}

func (f *fixture) awaitEvent(reason, text string) {
	f.Until("an Event says "+text, func() bool {
		var events eventsv1.EventList
		f.Must(f.List(f.Ctx, &events, client.InNamespace(f.Namespace)))
		return slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool { return e.Reason == reason && strings.Contains(e.Note, text) })
	})
}

func TestDisputedStrategyIsReportedAndBlocksNothing(t *testing.T) {
	f := newFixture(t, apiserver.GateOn)
	f.startController()
	f.addCandidate(workload.Tenure, "1.0.0", v1alpha1.OldestEmulationVersion)
	f.addCandidate(workload.Tenure, "2.0.0", v1alpha1.NewestVersion, v1alpha1.OldestEmulationVersion)
	f.awaitLeader("2.0.0")
	f.addCandidate(workload.Tenure, "3.0.0", v1alpha1.OldestEmulationVersion, v1alpha1.NewestVersion)
	f.awaitEvent("StrategyDisputed", "cycle")
	f.awaitLeader("3.0.0") // The previous strategy still applies.
}

func TestCandidateThatCannotBePingedBlocksNothing(t *testing.T) {
	f := newFixture(t, apiserver.Default)
	stuck, name := f.declareOldest(), metav1.ObjectMeta{Name: f.Namespace}
	f.Must(f.Create(f.Ctx, &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{admissionv1.Update},
			Rule:       admissionv1.Rule{APIGroups: []string{v1alpha1.GroupVersion.Group}, APIVersions: []string{"*"}, Resources: []string{"leasecandidates"}},
		}}}},
		Validations: []admissionv1.Validation{{Expression: fmt.Sprintf("object.metadata.uid != %q", stuck.UID)}},
	}}))
	f.Must(f.Create(f.Ctx, &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: name.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}))
	f.Until("the policy is in force", func() bool { return f.Update(f.Ctx, stuck, client.DryRunAll) != nil })
	f.startController()
	f.addCandidate(workload.Tenure, "2.0.0")
	f.awaitLeader("2.0.0")
}

func TestCandidateThatAnswersAndNeverAcceptsBlocksNothing(t *testing.T) {
	f := newFixture(t, apiserver.Default)
	stuck := f.declareOldest()
	f.background(func(ctx context.Context) {
		if f.Get(ctx, client.ObjectKeyFromObject(stuck), stuck) == nil && stuck.Spec.Pinged() {
			stuck.Spec.RenewTime = v1alpha1.NextTime(time.Now(), stuck.Spec.PingTime)
			_ = f.Update(ctx, stuck)
		}
	})
	f.startController()
	f.addCandidate(workload.Tenure, "2.0.0")
	f.awaitLeader("2.0.0")
	f.awaitEvent("OfferNotAccepted", "1.0.0 answers pings")
}

func TestPingThatHangsBlocksNothing(t *testing.T) {
	f := newFixture(t, apiserver.Default)
	f.declareOldest()
	f.route.Hang("/leasecandidates/1.0.0")
	f.startController()
	f.addCandidate(workload.Tenure, "2.0.0")
	f.awaitLeader("2.0.0")
}
