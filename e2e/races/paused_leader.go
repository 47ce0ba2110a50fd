package races

import (
	"context"
	"net/http"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/e2e/harness/traces"
	"github.com/tenure/tenure/libs/candidate/fence"
)

var pausedLeader = Race{
	Name:          "paused-leader",
	Story:         "a controller's leader is frozen with writes on their way, and they arrive after its successor has acted",
	UnguardedCode: "a controller-runtime manager with leader election",
	Kubernetes:    true,
	script: func(r *run) {
		// Both runs use the stock manager. The guarded one only adds a fence.
		r.pauseLeader("stock", fence.ByPod)
		if r.guarded {
			r.startElectionController()
			r.pauseLeader("candidate", fence.ByTerm)
		}
		r.otherwiseSafe("the API server refused the former leader's create, scale and delete, by pod and by term")
	},
}

// pauseLeader runs the race once. name is the name of the Lease, the account, the plan and the Deployment.
func (r *run) pauseLeader(name string, by fence.By) {
	meta := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: r.Namespace, Name: name} }
	blue, green, labels := name+"-blue", name+"-green", map[string]string{"app": name}
	plan := &corev1.ConfigMap{ObjectMeta: meta(name), Data: map[string]string{"wanted": blue, "unwanted": green, "replicas": "1"}}
	deployment := &appsv1.Deployment{ObjectMeta: meta(name), Spec: appsv1.DeploymentSpec{
		Paused: true, Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: harness.IdlePodSpec("")},
	}}
	r.Must(r.Kube.Client.Create(r.Ctx, deployment))
	r.Must(r.Kube.Client.Create(r.Ctx, plan))
	replan := func(wanted, unwanted, replicas string) {
		plan.Data = map[string]string{"wanted": wanted, "unwanted": unwanted, "replicas": replicas}
		r.Must(r.Kube.Client.Update(r.Ctx, plan))
	}
	account := r.NewAccount(name)
	start := func(replica string) (*harness.Process, harness.Route) {
		route := r.Route(account.Pod(replica))
		args := []string{"planner", "--name=" + replica, "--lease=" + name, "--lease-duration=" + leaseDuration.String()}
		if by == fence.ByTerm {
			args = append(args, "--fenced")
		}
		return r.Start(replica, "tenure-demo", append(args, route.Flags...)...).AwaitLog("campaigning"), route
	}

	// One replica leads, and another stands by.
	former, route := start(name + "-a")
	former.AwaitLog("replicas=1")
	successor, _ := start(name + "-b")
	if r.guarded {
		r.addFence(fence.Fence{Namespace: r.Namespace, Lease: name, ServiceAccount: account.Name, By: by})
	}
	endBar := func() {}
	if by == fence.ByPod { // libs/candidate has spans of its own.
		r.beginTimeline()
		endBar = r.drawHolder(former.Name, name)
	}

	// The plan changes. The leader's three writes are held up, and it is frozen.
	writes := []*apiserver.Trap{
		route.Hold(r.Ctx, http.MethodPost, "/secrets"), route.Hold(r.Ctx, http.MethodPatch, "/scale"), route.Hold(r.Ctx, http.MethodDelete, "/"+blue),
	}
	replan(green, blue, "5")
	for _, write := range writes {
		r.Must(write.Wait())
	}
	r.Must(former.Freeze())
	r.noteStep("%s is frozen with three writes on their way", former.Name)

	// The change is taken back, and the successor carries out that plan. Then the writes arrive.
	replan(blue, green, "2")
	successor.AwaitLog("replicas=2")
	if endBar(); by == fence.ByPod {
		r.drawHolder(successor.Name, name)
	}
	for _, write := range writes {
		r.Must(write.Deliver())
	}
	r.noteStep("the writes of %s arrive", former.Name)

	// Look before the former leader wakes up, because it may write again before it notices its loss.
	exists := func(secret string) bool {
		err := r.Kube.Client.Get(r.Ctx, client.ObjectKey{Namespace: r.Namespace, Name: secret}, &corev1.Secret{})
		r.Must(client.IgnoreNotFound(err))
		return err == nil
	}
	r.Must(r.Kube.Client.Get(r.Ctx, client.ObjectKeyFromObject(deployment), deployment))
	r.damageIf(exists(green), "%s created a Secret that is no longer wanted", former.Name)
	r.damageIf(*deployment.Spec.Replicas != 2, "%s scaled the Deployment from 2 to %d", former.Name, *deployment.Spec.Replicas)
	r.damageIf(!exists(blue), "%s deleted the Secret that is wanted", former.Name)

	r.Must(former.Resume())
	if by == fence.ByTerm {
		former.AwaitLog("term ended")
		r.expectEvent(inProgram+"candidate.term", "fence.refused", attrs{"key": r.Namespace + "/" + name, "held_by": successor.Name})
	}
}

func (r *run) addFence(f fence.Fence) {
	fences, err := fence.NewClient(r.Kube.Admin)
	r.Must(err)
	_, err = fences.Add(r.Ctx, f)
	r.Must(err)
	r.Defer(func() { r.Must(fences.Remove(context.WithoutCancel(r.Ctx), f.Namespace, f.Lease)) })
	r.expectSpan(inScript+"fence.add", "the Lease "+f.Lease, func(_ traces.Spans, span traces.Span) bool { return span.Attrs["key"] == f.Namespace+"/"+f.Lease })
}
