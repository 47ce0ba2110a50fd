package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"
)

// GroupVersion is the API group and version of these types.
var GroupVersion = schema.GroupVersion{Group: "tenure.example.com", Version: "v1alpha1"}

// AddToScheme registers the types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &LeaseCandidate{}, &LeaseCandidateList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// A Client reads and writes LeaseCandidates without needing controller-runtime.
//
// +kubebuilder:object:generate=false
type Client struct {
	rest       rest.Interface
	parameters runtime.ParameterCodec
}

// NewClient returns a client.
func NewClient(cfg *rest.Config) (*Client, error) {
	scheme := runtime.NewScheme()
	if err := AddToScheme(scheme); err != nil {
		return nil, err
	}
	cfg = rest.CopyConfig(cfg)
	cfg.APIPath, cfg.ContentConfig = "/apis", rest.ContentConfig{
		GroupVersion: &GroupVersion, NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion(),
	}
	client, err := rest.RESTClientFor(cfg)
	return &Client{client, runtime.NewParameterCodec(scheme)}, err
}

// In returns a client for one namespace, or for all namespaces if it is empty.
func (c *Client) In(namespace string) *gentype.ClientWithList[*LeaseCandidate, *LeaseCandidateList] {
	return gentype.NewClientWithList("leasecandidates", c.rest, c.parameters, namespace,
		func() *LeaseCandidate { return &LeaseCandidate{} }, func() *LeaseCandidateList { return &LeaseCandidateList{} })
}
