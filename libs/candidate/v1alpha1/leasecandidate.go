// Package v1alpha1 has the LeaseCandidate API, and the annotations that a coordinated election
// keeps on an ordinary Lease.
//
// +kubebuilder:object:generate=true
// +groupName=tenure.example.com
package v1alpha1

import (
	nativev1 "k8s.io/api/coordination/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Strategy names a way to choose a Lease's holder. A third party's has the form domain/Name.
//
// +kubebuilder:validation:MaxLength=317
// +kubebuilder:validation:XValidation:rule="self == 'OldestEmulationVersion' || self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')",message="must be OldestEmulationVersion, or a name such as tenure.example.com/NewestVersion"
type Strategy string

// The strategies that the election controller implements. In a tie, the LeaseCandidate that was
// created first wins, and then the name that sorts first.
const (
	// OldestEmulationVersion prefers the lowest emulation version, then the lowest binary version.
	OldestEmulationVersion Strategy = "OldestEmulationVersion"
	// NewestVersion prefers the highest emulation version, then the highest binary version.
	NewestVersion Strategy = "tenure.example.com/NewestVersion"
	// HighestPriority prefers the highest priority, then ranks as OldestEmulationVersion does.
	HighestPriority Strategy = "tenure.example.com/HighestPriority"
)

// A Version is a semantic version, such as 1.4.0 or 2.0.0-rc.1.
//
// +kubebuilder:validation:MaxLength=128
// +kubebuilder:validation:XValidation:rule="self.matches('^(0|[1-9][0-9]{0,8})([.](0|[1-9][0-9]{0,8})){2}(-(0|[1-9][0-9]*|[0-9]*[-A-Za-z][-0-9A-Za-z]*)([.](0|[1-9][0-9]*|[0-9]*[-A-Za-z][-0-9A-Za-z]*))*)?([+][-0-9A-Za-z]+([.][-0-9A-Za-z]+)*)?$')",message="must be a semantic version such as 1.4.0, without a leading v"
type Version string

// StandAsideAnnotation is on a LeaseCandidate, and has a time in RFC 3339 format. Until then the candidate
// ranks last, so a holder with it hands over if it can. "tenure leases transfer" sets it.
const StandAsideAnnotation = "tenure.example.com/stand-aside-until"

// A LeaseCandidate registers one replica as a candidate for a Lease in the same namespace. Its name
// becomes the Lease's holderIdentity if it is chosen.
//
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name=Lease,type=string,JSONPath=`.spec.leaseName`
// +kubebuilder:printcolumn:name=Binary,type=string,JSONPath=`.spec.binaryVersion`
// +kubebuilder:printcolumn:name=Emulation,type=string,JSONPath=`.spec.emulationVersion`
// +kubebuilder:printcolumn:name=Priority,type=integer,JSONPath=`.spec.priority`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type LeaseCandidate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	Spec LeaseCandidateSpec `json:"spec"`
}

// LeaseCandidateList is a list of candidates.
//
// +kubebuilder:object:root=true
type LeaseCandidateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []LeaseCandidate `json:"items"`
}

// LeaseCandidateSpec is written by the candidate, except for PingTime, which the controller writes.
//
// +kubebuilder:validation:XValidation:rule="!has(self.emulationVersion) || [0, 1, 2].all(i, [0, 1].exists(j, j < i && self.emulationVersion.split('.')[j] != self.binaryVersion.split('.')[j]) || int(self.emulationVersion.find('^[0-9.]+').split('.')[i]) <= int(self.binaryVersion.find('^[0-9.]+').split('.')[i]))",message="emulationVersion must not be above binaryVersion"
type LeaseCandidateSpec struct {
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="leaseName cannot change"
	LeaseName string `json:"leaseName"`

	BinaryVersion Version `json:"binaryVersion"`
	// EmulationVersion is the version whose behavior the binary emulates. It defaults to
	// BinaryVersion.
	//
	// +optional
	EmulationVersion Version `json:"emulationVersion,omitempty"`

	// PreferredStrategies lists strategies, the most preferred first. The controller merges the lists
	// of all candidates for a Lease.
	//
	// +optional
	// +listType=atomic
	// +kubebuilder:default={OldestEmulationVersion}
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a == b))",message="a strategy is listed twice"
	PreferredStrategies []Strategy `json:"preferredStrategies,omitempty"`

	// +optional
	Priority int32 `json:"priority,omitempty"`

	// The patterns below require six fractional digits, because Go decodes a MicroTime only in that
	// form. One LeaseCandidate that cannot be decoded would make every list request fail.

	// PingTime is set by the controller to check that the candidate is alive. While it is later than
	// RenewTime, the candidate must answer by updating RenewTime.
	//
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`
	PingTime *metav1.MicroTime `json:"pingTime,omitempty"`
	// RenewTime is updated by the candidate, and any change shows that it is alive. The controller
	// never compares it with a clock.
	//
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`
	RenewTime *metav1.MicroTime `json:"renewTime,omitempty"`
}

// Pinged reports whether the candidate has a ping to answer.
func (s *LeaseCandidateSpec) Pinged() bool {
	return s.PingTime != nil && (s.RenewTime == nil || s.RenewTime.Before(s.PingTime))
}

// FromNative converts the spec of a coordination.k8s.io LeaseCandidate.
func FromNative(s nativev1.LeaseCandidateSpec) LeaseCandidateSpec {
	return LeaseCandidateSpec{
		LeaseName: s.LeaseName, BinaryVersion: Version(s.BinaryVersion), EmulationVersion: Version(s.EmulationVersion),
		PreferredStrategies: []Strategy{Strategy(s.Strategy)}, PingTime: s.PingTime, RenewTime: s.RenewTime,
	}
}
