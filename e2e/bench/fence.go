package bench

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/libs/candidate"
	"github.com/tenure/tenure/libs/candidate/fence"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// A fenceBed is an API server with an account "operator", whose pods a and b compete for the Lease
// "by-pod".
type fenceBed struct {
	run
	operator harness.Account
	pods     map[string]client.Client
	written  int
}

// fences measures how long a former leader is still admitted, and what fences add to a write.
func fences(r run) {
	r.Env.StartKubernetes(r.Testbed)
	b := &fenceBed{run: r, operator: r.NewAccount("operator"), pods: map[string]client.Client{}}
	for _, name := range []string{"a", "b"} {
		b.pods[name] = b.connect(b.operator.Pod(name))
	}
	anchor := fence.Anchor()
	for _, obj := range []client.Object{anchor.Policy, anchor.Binding, &corev1.ConfigMap{ObjectMeta: b.meta("written")}} {
		r.Must(r.Kube.Client.Create(r.Ctx, obj))
	}
	b.handTo("by-pod", "a")
	b.measureWrites()
	b.measureWindow()
}

func (b *fenceBed) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: b.Namespace, Name: name}
}

func (b *fenceBed) connect(user *rest.Config) client.Client {
	c, err := apiserver.NewClient(user)
	b.Must(err)
	return c
}

// handTo makes holder the holder of a Lease, which it creates if need be.
func (b *fenceBed) handTo(name, holder string) {
	lease := &coordinationv1.Lease{ObjectMeta: b.meta(name)}
	b.Must(client.IgnoreNotFound(b.Kube.Client.Get(b.Ctx, client.ObjectKeyFromObject(lease), lease)))
	lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: &holder, RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(15))}
	v1alpha1.SetOffer(lease, v1alpha1.PredecessorReleased)
	b.Must(b.Kube.Client.Update(b.Ctx, lease))
}

// write changes a ConfigMap, and reports whether that was admitted.
func (b *fenceBed) write(c client.Client) bool {
	b.written++
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"data":{"n":"%d"}}`, b.written))
	err := c.Patch(b.Ctx, &corev1.ConfigMap{ObjectMeta: b.meta("written")}, patch)
	if fence.RefusalIn(err) == nil {
		b.Must(err)
	}
	return err == nil
}

// install creates fences, and returns once the server applies them. The last must refuse the pod b.
func (b *fenceBed) install(fences ...fence.Fence) (remove func()) {
	var created []client.Object
	for _, f := range fences {
		f.Namespace = b.Namespace
		objects, err := f.Objects()
		b.Must(err)
		created = append(created, objects.Policy, objects.Binding)
	}
	for _, obj := range created {
		b.Must(b.Kube.Client.Create(b.Ctx, obj))
	}
	b.Until("the fences are in force", func() bool { return len(fences) == 0 || !b.write(b.pods["b"]) })
	return func() {
		for _, obj := range created {
			b.Must(b.Kube.Client.Delete(b.Ctx, obj))
		}
		b.Until("the fences are gone", func() bool { return b.write(b.pods["b"]) })
	}
}

var fenceByPod = fence.Fence{Lease: "by-pod", ServiceAccount: "operator"}

// startTerm returns a client for a term on the Lease "by-term", which lasts as long as the testbed.
func (b *fenceBed) startTerm() client.Client {
	user, terms := b.operator.Pod("c"), make(chan *candidate.Term, 1)
	c, err := candidate.New(user, candidate.Config{
		Namespace: b.Namespace, Lease: "by-term", Name: "c", BinaryVersion: "1.0.0", LeaseDuration: time.Hour, Fenced: true, Logger: slog.New(slog.DiscardHandler),
	})
	b.Must(err)
	b.handTo("by-term", "c")
	b.Go(func() {
		b.Must(c.Run(b.Ctx, func(ctx context.Context, term *candidate.Term) error {
			terms <- term
			<-ctx.Done()
			return nil
		}))
	})
	b.Until("the term begins", func() bool { return len(terms) > 0 })
	return b.connect((<-terms).RESTConfig(user))
}

// measureWrites compares with a second server on the same etcd, which applies no admission policy.
// So the two can take turns at every write, whereas installing a fence takes a second.
func (b *fenceBed) measureWrites() {
	unfenced, err := b.Kube.StartPeer(map[string]string{"disable-admission-plugins": "ValidatingAdmissionPolicy,ServiceAccount"})
	b.Must(err)
	defer func() { b.Must(unfenced.Close()) }()
	account := b.NewAccount("bystander")
	bystander, baseline := b.connect(account.Pod("bystander")), b.connect(account.PodAt(unfenced, "baseline"))
	measure := func(name string, writer client.Client, want target, fences ...fence.Fence) {
		defer b.install(fences...)()
		seconds := map[client.Client]*sample{writer: {}, baseline: {}}
		interleave(100*b.Rounds, func(c client.Client) {
			start := time.Now()
			b.Require(b.write(c), "a write was refused")
			seconds[c].add(time.Since(start).Seconds())
		}, writer, baseline)
		b.compare(name, *seconds[writer], *seconds[baseline], inSeconds, want)
	}

	var hundred []fence.Fence
	for i := range 99 {
		hundred = append(hundred, fence.Fence{Lease: fmt.Sprint("other-", i), ServiceAccount: fmt.Sprint("other-", i)})
		b.handTo(hundred[i].Lease, "someone")
	}
	measure("a write with no fence", bystander, noTarget)
	measure("the holder's write under a fence by pod", b.pods["a"], atMost(1.15), fenceByPod)
	measure("the holder's write under a fence by term", b.startTerm(), atMost(1.15), fence.Fence{Lease: "by-term", ServiceAccount: "operator", By: fence.ByTerm})
	measure("another account's write with 1 fence", bystander, noTarget, fenceByPod)
	measure("another account's write with 100 fences", bystander, noTarget, append(hundred, fenceByPod)...)
	measure("another account's write with 2 fences, one of whose Leases is missing", bystander, noTarget, fence.Fence{Lease: "missing", ServiceAccount: "other"}, fenceByPod)
}

// measureWindow times each takeover from its reply until the former leader, which writes without a
// pause, has received a refusal. That is an upper bound: it includes the refused request.
func (b *fenceBed) measureWindow() {
	const takeovers, limit = 1000, 50 * time.Millisecond
	defer b.install(fenceByPod)()
	var windows sample
	admittedAfter := 0
	for former, next := "a", "b"; len(windows) < takeovers; former, next = next, former {
		b.handTo("by-pod", next)
		start, writes := time.Now(), 0
		for ; b.write(b.pods[former]); writes++ {
			b.Require(time.Since(start) < time.Minute, "the former leader is never refused")
		}
		windows.add(time.Since(start).Seconds())
		admittedAfter += min(writes, 1)
	}
	b.check("from a takeover until the former leader is refused, in 1,000", medianAndWorst(windows), "", "worst ≤ 50 ms", slices.Max(windows) <= limit.Seconds())
	b.row("those takeovers after which a write of the former leader was still admitted", fmt.Sprint(admittedAfter), "", "", "", notJudged)
}
