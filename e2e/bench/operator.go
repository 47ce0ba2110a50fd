package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	upstreamv1 "sigs.k8s.io/lws/api/disaggregatedset/v1"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"
	upstream "sigs.k8s.io/lws/pkg/controllers/disaggregatedset"

	"github.com/tenure/tenure/e2e/kube"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/operators/api/v1alpha1"
)

// SetupBaselineOperator adds the DisaggregatedSet controller of sigs.k8s.io/lws to a manager.
func SetupBaselineOperator(mgr manager.Manager, _ string) error {
	if err := upstreamv1.AddToScheme(mgr.GetScheme()); err != nil {
		return err
	}
	return (&upstream.DisaggregatedSetReconciler{Client: mgr.GetClient(), Scheme: mgr.GetScheme(), Record: mgr.GetEventRecorder("lws")}).SetupWithManager(mgr)
}

// An operator is a program, and the API of its sets.
type operator struct {
	command    []string
	apiVersion string
}

var (
	ourOperator      = operator{[]string{"ownership-operator"}, v1alpha1.GroupVersion.String()}
	baselineOperator = operator{[]string{"tenure-bench", "lws-operator"}, upstreamv1.GroupVersion.String()}
)

// A trial is one operator in a namespace of its own.
type trial struct {
	operator
	*kube.Cluster
	lab.Tenant
	process *lab.Process
	metrics string // where ours serves them
}

func (o operator) try(ctx context.Context, cfg Config, cluster *kube.Cluster, pause time.Duration, use func(*trial) error) (err error) {
	t := &trial{operator: o, Cluster: cluster}
	if t.Tenant, err = cfg.Programs.NewTenant(ctx, cluster, cluster.Admin); err != nil {
		return err
	}
	l := t.Lab
	defer func() { err = errors.Join(err, l.Close()) }()
	stop, err := cluster.SimulateGroups(ctx, t.Namespace, pause)
	if err != nil {
		return err
	}
	l.Defer(stop)
	args := slices.Concat(o.command[1:], t.Route.Flags)
	if o.apiVersion == ourOperator.apiVersion {
		if t.metrics, err = l.ReservePort(ctx); err != nil {
			return err
		}
		args = append(args, "--metrics-bind-address="+t.metrics)
	}
	if t.process, err = l.Run(o.command[0], o.command[0], args...); err != nil {
		return err
	}
	if _, err := t.process.AwaitLog(ctx, "Starting workers"); err != nil {
		return err
	}
	if err := use(t); err != nil {
		return fmt.Errorf("%w\n%s", err, l.Logs())
	}
	return nil
}

func (t *trial) set(n int, prefill, decode int32) *unstructured.Unstructured {
	typed := kube.Set(t.Namespace, fmt.Sprint("set", n), prefill, decode)
	for i := range typed.Spec.Roles {
		typed.Spec.Roles[i].Spec.RolloutStrategy.Type = "RollingUpdate" // The baseline leaves this default to a webhook.
	}
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(typed) // It is plain data.
	set := &unstructured.Unstructured{Object: content}
	set.SetAPIVersion(t.apiVersion)
	set.SetKind("DisaggregatedSet")
	return set
}

// awaitRest waits until the sets have only ready children with an image in their first
// role, and their Services, and the operator has been silent for longer than its timers.
// It returns the number of its requests so far.
func (t *trial) awaitRest(ctx context.Context, sets int, image string) (requests int, err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	err = lab.Until(ctx, "the sets are at rest", func() bool {
		before := t.Route.Total()
		time.Sleep(3 * time.Second)
		var (
			children lwsv1.LeaderWorkerSetList
			services corev1.ServiceList
		)
		if requests = t.Route.Total(); requests != before ||
			errors.Join(t.Client.List(ctx, &children, client.InNamespace(t.Namespace)), t.Client.List(ctx, &services, client.InNamespace(t.Namespace))) != nil {
			return false
		}
		done := 0
		for _, c := range children.Items {
			if c.Status.ReadyReplicas == *c.Spec.Replicas && (strings.HasSuffix(c.Name, "decode") || c.Spec.LeaderWorkerTemplate.WorkerTemplate.Spec.Containers[0].Image == image) {
				done++
			}
		}
		return done == 2*sets && len(children.Items) == done && len(services.Items) == done
	})
	return requests, err
}

// A cost is requests for each set.
type cost struct{ converge, roll, settled float64 }

func (t *trial) cost(ctx context.Context, prefill, decode int32) (c cost, err error) {
	const sets = 5
	last := 0
	phase := func(into *float64, image string, act func(*unstructured.Unstructured) error) {
		for n := range sets {
			err = errors.Join(err, act(t.set(n, prefill, decode)))
		}
		if err == nil {
			var total int
			total, err = t.awaitRest(ctx, sets, image)
			*into, last = float64(total-last)/sets, total
		}
	}
	patch := func(ops string) func(*unstructured.Unstructured) error {
		return func(set *unstructured.Unstructured) error {
			return t.Client.Patch(ctx, set, client.RawPatch(types.JSONPatchType, []byte(ops)))
		}
	}
	phase(&c.converge, "v1", func(set *unstructured.Unstructured) error { return t.Client.Create(ctx, set) })
	phase(&c.roll, "v2", patch(`[{"op":"replace","path":"/spec/roles/0/spec/leaderWorkerTemplate/workerTemplate/spec/containers/0/image","value":"v2"}]`))
	phase(&c.settled, "v2", patch(`[{"op":"add","path":"/metadata/annotations","value":{"reconcile":"again"}}]`))
	return c, err
}

// sameName says what an operator does to the children of a set that had the same name.
func (t *trial) sameName(ctx context.Context) (string, error) {
	if err := t.Client.Create(ctx, t.set(0, 2, 2)); err != nil {
		return "", err
	}
	if _, err := t.awaitRest(ctx, 1, "v1"); err != nil {
		return "", err
	}
	successor := t.set(0, 5, 5)
	if err := errors.Join(t.Client.Delete(ctx, t.set(0, 2, 2)), t.Client.Create(ctx, successor)); err != nil {
		return "", err
	}
	var children lwsv1.LeaderWorkerSetList
	if _, err := t.awaitRest(ctx, 1, "v1"); err != nil {
		return "", err
	}
	err := t.Client.List(ctx, &children, client.InNamespace(t.Namespace))
	changed := slices.DeleteFunc(children.Items, func(c lwsv1.LeaderWorkerSet) bool {
		return *c.Spec.Replicas == 2 && !metav1.IsControlledBy(&c, successor)
	})
	return fmt.Sprintf("%d of 2", len(changed)), err
}

func operators(ctx context.Context, cfg Config, r *report) (err error) {
	cluster, err := cfg.Programs.StartKube(ctx, kube.Default)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	both := func(use func(i int, t *trial) error) error {
		for i, o := range []operator{ourOperator, baselineOperator} {
			if err := o.try(ctx, cfg, cluster, 200*time.Millisecond, func(t *trial) error { return use(i, t) }); err != nil {
				return err
			}
		}
		return nil
	}

	for _, size := range [][2]int32{{4, 2}, {1, 1}} {
		var costs [2]cost
		if err := both(func(i int, t *trial) (err error) {
			costs[i], err = t.cost(ctx, size[0], size[1])
			return err
		}); err != nil {
			return err
		}
		row := func(what string, got, baseline float64, target string, met bool) {
			r.row(fmt.Sprintf("requests for a set of %d+%d replicas: %s", size[0], size[1], what),
				fmt.Sprintf("%.1f", got), fmt.Sprintf("%.1f", baseline), fmt.Sprintf("%.2fx", got/baseline), target, met)
		}
		ours, theirs := costs[0], costs[1]
		row("to converge", ours.converge, theirs.converge, "≤ 1x", ours.converge <= theirs.converge)
		row("to roll", ours.roll, theirs.roll, "≤ 1x", ours.roll <= theirs.roll)
		row("to be reconciled once settled", ours.settled, theirs.settled, "0", ours.settled == 0)
	}

	var damage [2]string
	if err := both(func(i int, t *trial) (err error) {
		damage[i], err = t.sameName(ctx)
		return err
	}); err != nil {
		return err
	}
	r.row("`same-name-owner`: the old set's children that are scaled or adopted", damage[0], damage[1], "", "0", strings.HasPrefix(damage[0], "0 "))
	return manySets(ctx, cfg, cluster, r)
}
