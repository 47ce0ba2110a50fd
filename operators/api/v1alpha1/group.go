// Package v1alpha1 has the types of the operator's API.
//
// +kubebuilder:object:generate=true
// +groupName=tenure.example.com
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of these types.
var GroupVersion = schema.GroupVersion{Group: "tenure.example.com", Version: "v1alpha1"}

// AddToScheme registers the types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &DisaggregatedSet{}, &DisaggregatedSetList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
