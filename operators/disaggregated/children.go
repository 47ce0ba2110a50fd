package disaggregated

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/operators/api/v1alpha1"
)

// copiedAnnotation lists the labels and annotations that were copied to a child from its role, so
// that they can be removed later without touching those that others have added.
const copiedAnnotation = "tenure.example.com/copied"

type copiedKeys struct {
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
}

func (p position) labels(set string) labels.Set {
	return labels.Set{
		v1alpha1.SetLabel: set, v1alpha1.SliceLabel: strconv.Itoa(p.slice), v1alpha1.RevisionLabel: p.revision, v1alpha1.RoleLabel: p.role,
	}
}

func newChild(set *v1alpha1.DisaggregatedSet, role *v1alpha1.Role, at position) *lwsv1.LeaderWorkerSet {
	child := &lwsv1.LeaderWorkerSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: ChildName(set.Name, at.slice, at.revision, at.role)},
		Spec: lwsv1.LeaderWorkerSetSpec{
			LeaderWorkerTemplate: *role.Spec.LeaderWorkerTemplate.DeepCopy(),
			NetworkConfig:        role.Spec.NetworkConfig.DeepCopy(),
			// Do not copy the role's maxSurge and maxUnavailable: they are for updates of the whole
			// set, and may not suit a child that has only a few of the role's replicas.
			RolloutStrategy: lwsv1.RolloutStrategy{
				Type:                       lwsv1.RollingUpdateStrategyType,
				RollingUpdateConfiguration: &lwsv1.RollingUpdateConfiguration{MaxUnavailable: intstr.FromInt32(1)},
			},
		},
	}
	template := &child.Spec.LeaderWorkerTemplate
	for _, pod := range []*corev1.PodTemplateSpec{template.LeaderTemplate, &template.WorkerTemplate} {
		if pod != nil {
			pod.Labels = labels.Merge(pod.Labels, at.labels(set.Name))
		}
	}
	configure(child, set, role, at)
	return child
}

// configure sets the fields that can change without a new revision: the startup policy, labels and
// annotations.
func configure(child *lwsv1.LeaderWorkerSet, set *v1alpha1.DisaggregatedSet, role *v1alpha1.Role, at position) {
	child.Spec.StartupPolicy = role.Spec.StartupPolicy

	var copied copiedKeys
	_ = json.Unmarshal([]byte(child.Annotations[copiedAnnotation]), &copied) // If it is missing or invalid, nothing is removed.
	maps.DeleteFunc(child.Labels, func(key, _ string) bool { return slices.Contains(copied.Labels, key) })
	maps.DeleteFunc(child.Annotations, func(key, _ string) bool { return key == copiedAnnotation || slices.Contains(copied.Annotations, key) })
	child.Labels = labels.Merge(labels.Merge(child.Labels, role.Metadata.Labels), at.labels(set.Name))
	child.Annotations = labels.Merge(child.Annotations, role.Metadata.Annotations)
	if len(role.Metadata.Labels)+len(role.Metadata.Annotations) > 0 {
		keys, _ := json.Marshal(copiedKeys{ //nolint:errchkjson // Strings always encode.
			slices.Sorted(maps.Keys(role.Metadata.Labels)), slices.Sorted(maps.Keys(role.Metadata.Annotations)),
		})
		child.Annotations[copiedAnnotation] = string(keys)
	}
}

// configureService makes service select the pods of one child, legacy or not.
func configureService(service *corev1.Service, set string, c child) {
	service.Labels = labels.Merge(service.Labels, c.labels(set))
	service.Spec.Selector = map[string]string{lwsv1.SetNameLabelKey: c.Name}
}
