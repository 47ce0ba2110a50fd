package disaggregated

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/ptr"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/libs/ownership"
	"github.com/tenure/tenure/operators/api/v1alpha1"
	"github.com/tenure/tenure/operators/disaggregated/internal/rollout"
)

// A child is a LeaderWorkerSet that the set controls.
type child struct {
	*lwsv1.LeaderWorkerSet
	position
	current bool
}

func (c child) old() bool { return !c.current }

func (c child) replicas() int { return int(ptr.Deref(c.Spec.Replicas, 1)) }

// ready returns the number of ready groups that will remain. If the child is shrinking, it assumes
// the worst case, in which the groups about to be deleted are the ready ones.
func (c child) ready() int {
	leaving := max(int(c.Status.Replicas)-c.replicas(), 0)
	return max(min(int(c.Status.ReadyReplicas)-leaving, c.replicas()), 0)
}

// A pass is one reconcile of one set. It updates its view of the children after each write.
type pass struct {
	client   *ownership.Client
	events   events.EventRecorder
	set      *v1alpha1.DisaggregatedSet
	revision string
	roles    []rollout.Role

	slices   map[int][]child // newest first, and none that is being deleted
	services map[string]*corev1.Service

	unvalidated bool // a child of the current revision was created without strict field validation
	updating    bool // the pass began with children of older revisions
	stepped     bool // the pass has taken a step of a rolling update
}

func observe(ctx context.Context, client *ownership.Client, events events.EventRecorder, set *v1alpha1.DisaggregatedSet) (*pass, error) {
	p := &pass{client: client, events: events, set: set, revision: Revision(set), slices: map[int][]child{}, services: map[string]*corev1.Service{}}
	for _, role := range set.Spec.Roles {
		p.roles = append(p.roles, rolloutRole(role))
	}
	var (
		children lwsv1.LeaderWorkerSetList
		services corev1.ServiceList
	)
	if err := cmp.Or(client.List(ctx, &children), client.List(ctx, &services)); err != nil {
		return nil, err
	}
	for i, service := range services.Items {
		if service.DeletionTimestamp == nil {
			p.services[service.Name] = &services.Items[i]
		}
	}
	all := slices.DeleteFunc(children.Items, func(c lwsv1.LeaderWorkerSet) bool { return c.DeletionTimestamp != nil })
	slices.SortFunc(all, func(a, b lwsv1.LeaderWorkerSet) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	for i := range all {
		at, ok := parseName(set.Name, all[i].Name)
		if !ok {
			continue
		}
		current := at.revision == p.revision && p.role(at.role) != nil
		if at.legacy {
			// A legacy child counts as the current slice 0 while the set has only one slice. Once a
			// child with the newer form of name has been created to replace it, the legacy child
			// never counts as current again.
			successor := ChildName(set.Name, 0, at.revision, at.role)
			current = current && set.Spec.Slices == 1 && !slices.ContainsFunc(all, func(c lwsv1.LeaderWorkerSet) bool { return c.Name == successor })
		}
		p.slices[at.slice] = append(p.slices[at.slice], child{&all[i], at, current})
		p.unvalidated = p.unvalidated || (at.revision == p.revision && all[i].Annotations[validatedAnnotation] == "")
	}
	p.updating = p.hasOldChildren()
	return p, nil
}

func (p *pass) hasOldChildren() bool {
	for _, children := range p.slices {
		if slices.ContainsFunc(children, child.old) {
			return true
		}
	}
	return false
}

func (p *pass) role(name string) *v1alpha1.Role {
	if i := slices.IndexFunc(p.set.Spec.Roles, func(r v1alpha1.Role) bool { return r.Name == name }); i >= 0 {
		return &p.set.Spec.Roles[i]
	}
	return nil
}

func rolloutRole(role v1alpha1.Role) rollout.Role {
	r := rollout.Role{Name: role.Name, Replicas: int(ptr.Deref(role.Spec.Replicas, 1))}
	if config := role.Spec.RolloutStrategy.RollingUpdateConfiguration; config != nil {
		// The CRD validates both values, and refuses two zeros while there are replicas.
		r.MaxSurge, _ = intstr.GetScaledValueFromIntOrPercent(config.MaxSurge, r.Replicas, true)
		r.MaxUnavailable, _ = intstr.GetScaledValueFromIntOrPercent(config.MaxUnavailable, r.Replicas, false)
	}
	if r.MaxSurge+r.MaxUnavailable == 0 {
		r.MaxSurge = 1
	}
	return r
}
