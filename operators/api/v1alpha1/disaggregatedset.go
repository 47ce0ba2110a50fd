package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"
)

// The labels of a set's children and their pods.
const (
	SetLabel      = "tenure.example.com/set"
	SliceLabel    = "tenure.example.com/slice"
	RevisionLabel = "tenure.example.com/revision"
	RoleLabel     = "tenure.example.com/role"
)

// The types of a set's conditions.
const (
	// Ready means that the spec is fully rolled out, and every replica is ready.
	Ready = "Ready"
	// Available means that every role of every slice has a ready replica, unless it is scaled to
	// zero, and has at most maxUnavailable replicas that are not ready.
	Available = "Available"
	// Progressing means that the set is not ready yet, and is not Degraded.
	Progressing = "Progressing"
	// Degraded means that a child cannot be created or changed, or is not what the spec describes.
	Degraded = "Degraded"
)

// The rule on name lengths below leaves room for the names that are derived from a child's. A
// StatefulSet's name plus an 11-character suffix must fit in a 63-character label value, and the
// StatefulSet of a group's workers also has the group's index in its name. That leaves 52
// characters, or 41 without three dashes and the 8-character revision.

// A DisaggregatedSet is several roles of one workload that roll out together.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=dset
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Slices,type=integer,JSONPath=`.spec.slices`
// +kubebuilder:printcolumn:name=Desired,type=integer,JSONPath=`.status.desiredReplicas`
// +kubebuilder:printcolumn:name=Up-to-date,type=integer,JSONPath=`.status.updatedReplicas`
// +kubebuilder:printcolumn:name=Available,type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name=Revision,type=string,JSONPath=`.status.revision`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z][-a-z0-9]*$')",message="the name must start with a letter and have no dots, as it begins the names of Services"
// +kubebuilder:validation:XValidation:rule="self.spec.roles.all(r, size(self.metadata.name) + size(r.name) + size(string(self.spec.slices - 1)) + (r.spec.leaderWorkerTemplate.size > 1 && r.spec.replicas > 0 ? 1 + size(string(r.spec.replicas - 1)) : 0) <= 41)",message="the names of the set and of a role are too long together: <set>-<slice>-<revision>-<role>, with -<group> if size is above 1, may have 52 characters, of which the revision takes 8"
type DisaggregatedSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is the roles to run, and how many copies of them.
	//
	// +required
	Spec DisaggregatedSetSpec `json:"spec"`
	// Status is what the operator last saw.
	//
	// +optional
	Status DisaggregatedSetStatus `json:"status,omitzero"`
}

// DisaggregatedSetList is a list of sets.
//
// +kubebuilder:object:root=true
type DisaggregatedSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []DisaggregatedSet `json:"items"`
}

// The two rules on Roles below refuse a role that has the name of another role's group. The first is
// for a create. The second is for an update, and exempts a stored set that has such a role already.
// They cannot be one rule, because the API server cannot estimate the cost of looping over an optional.

// DisaggregatedSetSpec has the same fields as the type of this name in sigs.k8s.io/lws. The
// unsupported ones are in the schema too, so that they are refused instead of silently dropped.
//
// +kubebuilder:validation:XValidation:rule="self.roles.all(r, r.spec.replicas == 0) || self.roles.all(r, r.spec.replicas > 0)",message="replicas must be zero for all roles or for none"
// +kubebuilder:validation:XValidation:rule="self.roles.all(r, !self.roles.exists(other, other.name == r.name + '-prv'))",message="no role may be named after another with -prv added, as their Services would collide"
type DisaggregatedSetSpec struct {
	// Roles are the parts of the workload, such as prefill and decode. Adding, removing or renaming a
	// role starts a rolling update of all roles.
	//
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:XValidation:rule="oldSelf.hasValue() || !self.exists(r, self.exists(other, other.name.startsWith(r.name + '-') && other.name.substring(size(r.name) + 1).matches('^(0|[1-9][0-9]{0,5})$') && int(other.name.substring(size(r.name) + 1)) < r.spec.replicas && (r.spec.leaderWorkerTemplate.size > 1 || (r.spec.?networkConfig.?subdomainPolicy.orValue('') == 'UniquePerReplica' && !(other.spec.?networkConfig.?subdomainPolicy.orValue('') == 'UniquePerReplica')))))",optionalOldSelf=true,message="no role may be named <role>-<group> after a group of another role whose size is above 1 or whose subdomainPolicy is UniquePerReplica, as their pods or Services would collide"
	// +kubebuilder:validation:XValidation:rule="!self.exists(r, self.exists(other, other.name.startsWith(r.name + '-') && other.name.substring(size(r.name) + 1).matches('^(0|[1-9][0-9]{0,5})$') && int(other.name.substring(size(r.name) + 1)) < r.spec.replicas && (r.spec.leaderWorkerTemplate.size > 1 || (r.spec.?networkConfig.?subdomainPolicy.orValue('') == 'UniquePerReplica' && !(other.spec.?networkConfig.?subdomainPolicy.orValue('') == 'UniquePerReplica'))))) || oldSelf.exists(r, oldSelf.exists(other, other.name.startsWith(r.name + '-') && other.name.substring(size(r.name) + 1).matches('^(0|[1-9][0-9]{0,5})$') && int(other.name.substring(size(r.name) + 1)) < r.spec.replicas && (r.spec.leaderWorkerTemplate.size > 1 || (r.spec.?networkConfig.?subdomainPolicy.orValue('') == 'UniquePerReplica' && !(other.spec.?networkConfig.?subdomainPolicy.orValue('') == 'UniquePerReplica')))))",message="no role may be named <role>-<group> after a group of another role whose size is above 1 or whose subdomainPolicy is UniquePerReplica, as their pods or Services would collide"
	// +kubebuilder:validation:MinItems=2
	// +kubebuilder:validation:MaxItems=10
	Roles []Role `json:"roles"`

	// Slices is the number of copies of all roles. Each slice rolls out independently.
	//
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Slices int32 `json:"slices,omitempty"`

	// PlacementPolicy is not supported. Put affinities in the pod templates instead.
	//
	// +optional
	PlacementPolicy *PlacementPolicy `json:"placementPolicy,omitempty"`
}

// PlacementPolicy is not supported: it is accepted only if it is empty or has the type None.
//
// +kubebuilder:validation:XValidation:rule="(!has(self.type) || self.type == 'None') && !has(self.topology)",message="placement policies are not supported; put affinities in the pod templates"
type PlacementPolicy struct {
	// Type can only be None.
	//
	// +optional
	Type string `json:"type,omitempty"`
	// Topology is not supported, and must be left out.
	//
	// +optional
	Topology string `json:"topology,omitempty"`
}

// A Role becomes one LeaderWorkerSet for each slice and revision.
type Role struct {
	// Name identifies the role, and ends the names of its LeaderWorkerSets.
	//
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Scaling says what sets the role's replicas. Only spec.replicas is supported.
	//
	// +optional
	Scaling *Scaling `json:"scaling,omitempty"`

	// Metadata has labels and annotations for the LeaderWorkerSets.
	//
	// +optional
	// +kubebuilder:validation:XValidation:rule="!has(self.name) && !has(self.__namespace__) && !has(self.finalizers)",message="only labels and annotations are supported"
	Metadata metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec describes the role's groups of pods, with the fields of a LeaderWorkerSet's spec.
	Spec RoleSpec `json:"spec"`
}

// Scaling is accepted only if it is empty or has the mode Static, which means fixed replicas.
//
// +kubebuilder:validation:XValidation:rule="!has(self.mode) || self.mode == 'Static'",message="only the mode Static is supported; set spec.replicas"
type Scaling struct {
	// Mode can only be Static, which means that spec.replicas sets the number of groups.
	//
	// +optional
	Mode string `json:"mode,omitempty"`
}

// RoleSpec has the fields of a LeaderWorkerSet's spec.
//
// +kubebuilder:validation:XValidation:rule="self.replicas == 0 || !has(self.rolloutStrategy) || !has(self.rolloutStrategy.rollingUpdateConfiguration) || !(string(self.rolloutStrategy.rollingUpdateConfiguration.maxSurge) in ['0', '0%']) || (type(self.rolloutStrategy.rollingUpdateConfiguration.maxUnavailable) == int ? self.rolloutStrategy.rollingUpdateConfiguration.maxUnavailable > 0 : int(self.rolloutStrategy.rollingUpdateConfiguration.maxUnavailable.split('%')[0]) * self.replicas >= 100)",message="maxSurge is 0 and maxUnavailable comes to 0 replicas, so no update could begin"
type RoleSpec struct {
	// Replicas is the number of groups in each slice. It must be zero for all roles or for none.
	//
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	Replicas *int32 `json:"replicas,omitempty"`

	// LeaderWorkerTemplate describes the pods of one group. A change to it, in any role, starts a
	// rolling update of all roles. For the fields of its pod templates, see "kubectl explain pod".
	//
	// +kubebuilder:validation:XValidation:rule="self.size >= 1",message="size must be at least 1"
	LeaderWorkerTemplate lwsv1.LeaderWorkerTemplate `json:"leaderWorkerTemplate"`

	// RolloutStrategy limits how fast the role is replaced in a rolling update.
	//
	// +optional
	RolloutStrategy RolloutStrategy `json:"rolloutStrategy,omitzero"`

	// StartupPolicy says when a group's workers are created: as soon as its leader pod exists
	// (LeaderCreated), or once that pod is ready (LeaderReady).
	//
	// +optional
	// +kubebuilder:default=LeaderCreated
	// +kubebuilder:validation:Enum=LeaderCreated;LeaderReady
	StartupPolicy lwsv1.StartupPolicyType `json:"startupPolicy,omitempty"`

	// NetworkConfig says whether the groups share one headless Service, or have one each. A change to
	// that starts a rolling update of all roles.
	//
	// +optional
	NetworkConfig *lwsv1.NetworkConfig `json:"networkConfig,omitempty"`
}

// RolloutStrategy limits how fast a role is replaced in a rolling update.
type RolloutStrategy struct {
	// Type can only be RollingUpdate.
	//
	// +optional
	// +kubebuilder:validation:Enum=RollingUpdate
	Type string `json:"type,omitempty"`
	// RollingUpdateConfiguration has the limits for each slice. If it is left out, maxSurge is 1 and
	// maxUnavailable is 0.
	//
	// +optional
	RollingUpdateConfiguration *RollingUpdateConfiguration `json:"rollingUpdateConfiguration,omitempty"`
}

// RollingUpdateConfiguration gives each limit as a number of groups, or as a percentage of the
// role's replicas.
type RollingUpdateConfiguration struct {
	// Partition can only be 0, because all roles roll out together.
	//
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == 0",message="partition is not supported: all roles roll out together"
	Partition int32 `json:"partition,omitempty"`

	// MaxUnavailable is how many of the role's groups may be unavailable during an update: a number, or
	// a percentage of its replicas, which is rounded down.
	//
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[1-9]?[0-9])%$')",message="must be a number from 0 to 1000000, or a percentage from 0% to 100%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// MaxSurge is how many groups the role may have beyond its replicas during an update: a number, or
	// a percentage of its replicas, which is rounded up.
	//
	// +optional
	// +kubebuilder:default=0
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[1-9]?[0-9])%$')",message="must be a number from 0 to 1000000, or a percentage from 0% to 100%"
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`
}

// Counts are numbers of groups, summed over all slices. They include only children that the set
// controls.
type Counts struct {
	// DesiredReplicas is the number of groups that the spec asks for, in all slices.
	//
	// +optional
	DesiredReplicas int32 `json:"desiredReplicas"`
	// Replicas is the number of groups of all revisions, in all slices.
	//
	// +optional
	Replicas int32 `json:"replicas"`
	// ReadyReplicas is the number of ready groups of all revisions, in all slices.
	//
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`
	// UpdatedReplicas is the number of groups of the current revision, in all slices.
	//
	// +optional
	UpdatedReplicas int32 `json:"updatedReplicas"`
}

// RoleStatus has one role's counts.
type RoleStatus struct {
	// Name is the role's name.
	Name   string `json:"name"`
	Counts `json:",inline"`
}

// DisaggregatedSetStatus is what the operator last saw.
type DisaggregatedSetStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	//
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Revision is the hash of the spec's role names and pod templates.
	//
	// +optional
	Revision string `json:"revision,omitempty"`
	Counts   `json:",inline"`

	// RoleStatuses has each role's counts, in the spec's order. A removed role comes last, until it is
	// gone.
	//
	// +optional
	// +listType=map
	// +listMapKey=name
	RoleStatuses []RoleStatus `json:"roleStatuses,omitempty"`

	// Conditions are Ready, Available, Progressing and Degraded.
	//
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
