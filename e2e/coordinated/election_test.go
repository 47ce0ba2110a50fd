package coordinated_test

import (
	"context"
	"encoding/json"
	"errors"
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

	"github.com/tenure/tenure/e2e/kube"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/workload"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

func TestLifeOfAnElectionUnderTwoControllers(t *testing.T) {
	for name, mode := range map[string]kube.Mode{"gate off": kube.Default, "gate on": kube.GateOn} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, mode)
			controllers := []*lab.Process{f.startController(), f.startController()}
			newer := f.stand(workload.Tenure, "1.10.0")
			f.works("1.10.0")

			newer.Busy.Lock()
			older := f.stand(workload.Tenure, "1.9.0")
			f.until("the older is preferred", func() bool { return v1alpha1.PreferredHolder(f.lease()) == "1.9.0" })
			lease := f.lease()
			newer.Busy.Unlock()
			inFields := lease.Spec.Strategy != nil && lease.Spec.PreferredHolder != nil
			inAnnotations := lease.Annotations[v1alpha1.StrategyAnnotation] != "" || lease.Annotations[v1alpha1.PreferredHolderAnnotation] != ""
			if inFields != (mode == kube.GateOn) || inAnnotations == inFields || v1alpha1.StrategyOf(lease) != v1alpha1.OldestEmulationVersion {
				t.Errorf("the Lease is %v", lease)
			}
			before := f.works("1.9.0")
			f.showsInTheCLI("1.9.0", "version 1.9.0, against version 1.10.0 of 1.10.0")

			f.ok(f.Delete(f.ctx, f.lease()))
			f.until("it works again", func() bool { return f.Working().Name == "1.9.0" && f.Working().Token != before.Token })
			older.Crash()
			f.works("1.10.0")

			idle := f.Route.Requests()
			if f.awaitRenewals(4); !maps.Equal(idle, f.Route.Requests()) {
				t.Errorf("while nothing changed, the requests went from %v to %v", idle, f.Route.Requests())
			}
			for _, p := range controllers {
				p.Kill()
			}
			last := f.Working()
			if f.awaitRenewals(6); f.Working() != last || f.Overlaps() > 0 {
				t.Errorf("the shifts are %v", f.Shifts())
			}
			for shifts, i := f.Shifts(), 1; i < len(shifts); i++ {
				if order, _ := shifts[i].Token.Compare(shifts[i-1].Token); order != 1 {
					t.Errorf("the tokens do not grow: %v", shifts)
				}
			}
		})
	}
}

func (f *fixture) showsInTheCLI(holder, why string) {
	f.Helper()
	route, err := f.Lab.Route(f.cluster.Admin, f.Namespace)
	f.ok(err)
	table, asJSON := f.run("tenure", "leases", route.Flags[0]), f.run("tenure", "leases", route.Flags[0], "-n", f.Namespace, "-o", "json")
	f.ok(errors.Join(table.AwaitExit(f.ctx), asJSON.AwaitExit(f.ctx)))
	var rows []struct {
		Holder, Reason string
		Candidates     []struct{ Name string }
	}
	f.ok(json.Unmarshal([]byte(asJSON.Output()), &rows))
	if len(rows) != 1 || rows[0].Holder != holder || !strings.HasSuffix(rows[0].Reason, why) || len(rows[0].Candidates) != 2 || !strings.Contains(table.Output(), why) {
		f.Errorf("tenure leases gave %+v and\n%s", rows, table.Output())
	}
	f.Log("\n", table.Output())
}

func TestPreferredHolderThatDiesOrIsDeletedIsCleared(t *testing.T) {
	f := newFixture(t, kube.Default)
	f.startController()
	holder := f.stand(workload.Tenure, "1.9.0")
	f.works("1.9.0")
	holder.Busy.Lock()
	defer holder.Busy.Unlock()
	for version, leave := range map[string]func(*workload.Replica){"1.1.0": (*workload.Replica).Crash, "1.2.0": func(r *workload.Replica) { f.ok(r.Stop()) }} {
		better := f.stand(workload.Tenure, version)
		f.until(version+" is preferred", func() bool { return v1alpha1.PreferredHolder(f.lease()) == version })
		leave(better)
		f.until("that is cleared", func() bool { return v1alpha1.PreferredHolder(f.lease()) == "" })
	}
}

func TestRolloutFromPlainElection(t *testing.T) {
	f := newFixture(t, kube.Default)
	f.startController()
	plain := f.stand(workload.Plain, "0.9.0")
	f.works("0.9.0")
	next := f.stand(workload.Plain, "0.9.1")
	f.stand(workload.Tenure, "0.1.0")
	if f.awaitRenewals(9); len(f.Shifts()) != 1 || len(f.lease().Annotations) > 0 {
		t.Fatal("the plain holder was disturbed")
	}
	// The other plain replica and the controller race for it. Either may win.
	plain.Crash()
	f.until("one of them works", func() bool { return f.Working().Name != "" && f.Working().Name != "0.9.0" })
	f.ok(next.Stop())
	if f.works("0.1.0"); f.Overlaps() > 0 {
		t.Error("two worked at once")
	}
}

func TestWrongClocksChangeNothing(t *testing.T) {
	for _, year := range []int{2001, 2099} {
		t.Run(fmt.Sprint(year), func(t *testing.T) {
			f := newFixture(t, kube.Default)
			start := time.Now()
			clock := func() *metav1.MicroTime {
				return new(metav1.NewMicroTime(time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Since(start))))
			}
			// The holder is played by hand, on that clock.
			lease := &coordinationv1.Lease{ObjectMeta: f.meta("lease"), Spec: coordinationv1.LeaseSpec{
				HolderIdentity: new("1.0.0"), LeaseDurationSeconds: new(int32(duration.Seconds())), RenewTime: clock(),
			}}
			f.ok(f.Create(f.ctx, lease))
			c := f.declareOldest()
			c.Spec.RenewTime = clock()
			f.ok(f.Update(f.ctx, c))
			die := f.background(func(ctx context.Context) {
				if lease := f.lease(); v1alpha1.Holder(lease) == "1.0.0" {
					lease.Spec.RenewTime = clock()
					_ = f.Update(ctx, lease)
				}
			})
			f.startController()
			f.stand(workload.Tenure, "2.0.0")
			f.until("longer than a Lease lasts", func() bool { return time.Since(start) > 2*duration })
			if v1alpha1.Holder(f.lease()) != "1.0.0" {
				t.Fatal("a live Lease was taken")
			}
			die()
			f.works("2.0.0")
		})
	}
}

func TestDecisionOnAnOldViewIsRefused(t *testing.T) {
	f := newFixture(t, kube.Default)
	lease := &coordinationv1.Lease{ObjectMeta: f.meta("lease"), Spec: coordinationv1.LeaseSpec{HolderIdentity: new("slow"), LeaseDurationSeconds: new(int32(1))}}
	f.ok(f.Create(f.ctx, lease))
	write := f.Route.Hold(f.ctx, http.MethodPut, "/leases/lease")
	f.startController("--window=1m")
	f.stand(workload.Tenure, "1.0.0")
	f.ok(write.Wait())
	lease.Spec.LeaseDurationSeconds, lease.Spec.RenewTime = new(int32(3600)), new(metav1.NowMicro())
	// The controller clears this preference in its next step, which shows that the last is over.
	lease.Annotations = map[string]string{v1alpha1.StrategyAnnotation: string(v1alpha1.OldestEmulationVersion), v1alpha1.PreferredHolderAnnotation: "gone"}
	f.ok(f.Update(f.ctx, lease))
	f.ok(write.Deliver())
	f.until("the controller has taken its next step", func() bool { return v1alpha1.PreferredHolder(f.lease()) == "" })
	if v1alpha1.Holder(f.lease()) != "slow" {
		t.Error("a renewed Lease was taken")
	}
}

func TestSilentCandidateIsCollectedUnlessItSpeaksInTime(t *testing.T) {
	f := newFixture(t, kube.Default)
	c := f.declareOldest()
	deletion := f.Route.Hold(f.ctx, http.MethodDelete, "/leasecandidates/1.0.0")
	f.startController("--collect-after=6s")
	f.ok(deletion.Wait())
	f.ok(f.Patch(f.ctx, c, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"renewTime":"2001-01-01T00:00:00.000000Z"}}`))))
	f.ok(deletion.Deliver())
	f.ok(f.Get(f.ctx, client.ObjectKeyFromObject(c), c))
	f.until("it is collected", func() bool { return f.Get(f.ctx, client.ObjectKeyFromObject(c), c) != nil })
	f.awaitEvent("NoCandidateAnswers", "no candidate has answered")
}

func TestQuietCandidateIsPingedAndNotCollected(t *testing.T) {
	f := newFixture(t, kube.Default)
	f.startController("--collect-after=6s")
	f.stand(workload.Tenure, "1.0.0")
	f.works("1.0.0")
	first := &v1alpha1.LeaseCandidate{ObjectMeta: f.meta("1.0.0")}
	f.ok(f.Get(f.ctx, client.ObjectKeyFromObject(first), first))
	now := first.DeepCopy()
	f.until("it renews again", func() bool {
		return f.Get(f.ctx, client.ObjectKeyFromObject(now), now) == nil && !now.Spec.RenewTime.Equal(first.Spec.RenewTime)
	})
	if now.UID != first.UID {
		t.Error("it was deleted, and has lost its seniority")
	}
}

func (f *fixture) awaitEvent(reason, text string) {
	f.Helper()
	f.until("an Event says "+text, func() bool {
		var events eventsv1.EventList
		f.ok(f.List(f.ctx, &events, client.InNamespace(f.Namespace)))
		return slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool { return e.Reason == reason && strings.Contains(e.Note, text) })
	})
}

func TestDisputedStrategyIsReportedAndBlocksNothing(t *testing.T) {
	f := newFixture(t, kube.GateOn)
	f.startController()
	f.stand(workload.Tenure, "1.0.0", v1alpha1.OldestEmulationVersion)
	f.stand(workload.Tenure, "2.0.0", v1alpha1.NewestVersion, v1alpha1.OldestEmulationVersion)
	f.works("2.0.0")
	f.stand(workload.Tenure, "3.0.0", v1alpha1.OldestEmulationVersion, v1alpha1.NewestVersion)
	f.awaitEvent("StrategyDisputed", "cycle")
	f.works("3.0.0") // by the strategy that was in force
}

func TestCandidateThatCannotBePingedBlocksNothing(t *testing.T) {
	f := newFixture(t, kube.Default)
	stuck, name := f.declareOldest(), metav1.ObjectMeta{Name: f.Namespace}
	f.ok(f.Create(f.ctx, &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{admissionv1.Update},
			Rule:       admissionv1.Rule{APIGroups: []string{v1alpha1.GroupVersion.Group}, APIVersions: []string{"*"}, Resources: []string{"leasecandidates"}},
		}}}},
		Validations: []admissionv1.Validation{{Expression: fmt.Sprintf("object.metadata.uid != %q", stuck.UID)}},
	}}))
	f.ok(f.Create(f.ctx, &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: name.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}))
	f.until("the policy is in force", func() bool { return f.Update(f.ctx, stuck, client.DryRunAll) != nil })
	f.startController()
	f.stand(workload.Tenure, "2.0.0")
	f.works("2.0.0")
}

func TestCandidateThatAnswersAndNeverAcceptsBlocksNothing(t *testing.T) {
	f := newFixture(t, kube.Default)
	stuck := f.declareOldest()
	f.background(func(ctx context.Context) {
		if f.Get(ctx, client.ObjectKeyFromObject(stuck), stuck) == nil && stuck.Spec.Pinged() {
			stuck.Spec.RenewTime = v1alpha1.NextTime(time.Now(), stuck.Spec.PingTime)
			_ = f.Update(ctx, stuck)
		}
	})
	f.startController()
	f.stand(workload.Tenure, "2.0.0")
	f.works("2.0.0")
	f.awaitEvent("OfferNotAccepted", "1.0.0 answers pings")
}

func TestPingThatHangsBlocksNothing(t *testing.T) {
	f := newFixture(t, kube.Default)
	f.declareOldest()
	f.Route.Hang("/leasecandidates/1.0.0")
	f.startController()
	f.stand(workload.Tenure, "2.0.0")
	f.works("2.0.0")
}
