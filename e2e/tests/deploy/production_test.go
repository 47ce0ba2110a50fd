//go:build deploy

package deploy_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// These tests check that the parts of the production overlay fit each other, which no schema can.

func (f fixture) production() objects {
	return byName(f.render("kustomize", "build", "deploy/overlays/production"))
}

// pods returns the pod template of each workload, by the workload's name.
func (f fixture) pods(all objects) map[string]corev1.PodTemplateSpec {
	pods := map[string]corev1.PodTemplateSpec{}
	for _, object := range all {
		switch object.GetKind() {
		case "Deployment", "StatefulSet":
			pods[object.GetName()] = field[corev1.PodTemplateSpec](f, object, "spec", "template")
		case "CronJob":
			pods[object.GetName()] = field[corev1.PodTemplateSpec](f, object, "spec", "jobTemplate", "spec", "template")
		}
	}
	f.Require(len(pods) > 0, "there is no workload")
	return pods
}

func variable(pod corev1.PodTemplateSpec, name string) string {
	for _, env := range pod.Spec.Containers[0].Env {
		if env.Name == name {
			return env.Value
		}
	}
	return ""
}

func TestProductionPodsHaveLimitsAPriorityAndZones(t *testing.T) {
	f := newFixture(t)
	all := f.production()
	for name, pod := range f.pods(all) {
		limit := pod.Spec.Containers[0].Resources.Limits.Memory()
		if soft, err := resource.ParseQuantity(strings.TrimSuffix(variable(pod, "GOMEMLIMIT"), "B")); err != nil || soft.Cmp(*limit) >= 0 {
			t.Errorf("%s: GOMEMLIMIT %q is not below the memory limit %v", name, variable(pod, "GOMEMLIMIT"), limit)
		}
		if all["CronJob/"+name] != nil {
			continue
		}
		if all["PriorityClass/"+pod.Spec.PriorityClassName] == nil {
			t.Errorf("%s has no priority class", name)
		}
		if !slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
			return c.TopologyKey == corev1.LabelTopologyZone && f.selects(c.LabelSelector, pod.Labels)
		}) {
			t.Errorf("%s is not spread over zones", name)
		}
	}
}

func TestCertificatesFitThePodsInAnyNamespace(t *testing.T) {
	f := newFixture(t)
	type certificate struct {
		SecretName string   `json:"secretName"`
		CommonName string   `json:"commonName"`
		DNSNames   []string `json:"dnsNames"`
	}
	for namespace, all := range map[string]objects{"tenure": f.production(), "other": byName(f.renderOverlay(`
namespace: other
resources: [../deploy/overlays/production]
transformers: [../deploy/components/cert-manager/follow-namespace]`))} {
		for name, pod := range f.pods(all) {
			if all["Deployment/"+name] != nil { // The controllers talk only to the API server.
				continue
			}
			cert := field[certificate](f, all["Certificate/"+name], "spec")
			if !slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Secret != nil && v.Secret.SecretName == cert.SecretName }) {
				t.Errorf("%s does not mount %s", name, cert.SecretName)
			}
			args := pod.Spec.Containers[0].Args
			if !slices.Contains(args, "--cert=/tls/tls.crt") {
				t.Errorf("%s shows etcd no certificate", name)
			}
			if want := "*." + name + "." + namespace + ".svc"; all["Service/"+name] != nil && !slices.Contains(cert.DNSNames, want) {
				t.Errorf("%s has the names %q, want %s", name, cert.DNSNames, want)
			}
			if name != "tso" && name != "scheduling" {
				continue
			}
			for flag, holder := range map[string]string{"--admins=": "tenure-admin", "--stores=": "tenure-store"} {
				if want := flag + field[certificate](f, all["Certificate/"+holder], "spec").CommonName; !slices.Contains(args, want) {
					t.Errorf("%s lacks %s", name, want)
				}
			}
		}
	}
}

func (f fixture) selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	f.Must(err)
	return parsed.Matches(set)
}

// A caller is a pod, with the labels of its namespace. Those are nil for Tenure's own namespace.
type caller struct{ pod, namespace labels.Set }

// admits reads the network policies as Kubernetes specifies them, as far as they use named ports and
// selectors. It does not show that a network plugin enforces them.
func (f fixture) admits(all objects, from caller, to corev1.PodTemplateSpec, port string) bool {
	f.Require(slices.ContainsFunc(to.Spec.Containers[0].Ports, func(p corev1.ContainerPort) bool { return p.Name == port }), "%v has no port %s", to.Labels, port)
	isPort := func(p networkingv1.NetworkPolicyPort) bool { return p.Port.String() == port }
	isCaller := func(peer networkingv1.NetworkPolicyPeer) bool {
		inNamespace := peer.NamespaceSelector == nil && from.namespace == nil || f.selects(peer.NamespaceSelector, from.namespace)
		return inNamespace && (peer.PodSelector == nil || f.selects(peer.PodSelector, from.pod))
	}
	isolated := false
	for _, object := range all {
		if object.GetKind() != "NetworkPolicy" {
			continue
		}
		policy := field[networkingv1.NetworkPolicySpec](f, object, "spec")
		if !f.selects(&policy.PodSelector, to.Labels) {
			continue
		}
		isolated = true
		for _, rule := range policy.Ingress {
			if (rule.Ports == nil || slices.ContainsFunc(rule.Ports, isPort)) && (rule.From == nil || slices.ContainsFunc(rule.From, isCaller)) {
				return true
			}
		}
	}
	return !isolated
}

func TestNetworkPoliciesAdmitOnlyWhoNeedsAPort(t *testing.T) {
	f := newFixture(t)
	all := f.production()
	pods := f.pods(all)
	check := func(want bool, from caller, to, port string) {
		if got := f.admits(all, from, pods[to], port); got != want {
			t.Errorf("from %v to the port %s of %s: admitted is %v", from, port, to, got)
		}
	}
	prometheus := caller{namespace: labels.Set{corev1.LabelMetadataName: "monitoring"}}
	client := caller{namespace: labels.Set{"tenure.example.com/client": "true"}}
	stranger := caller{pod: pods["tso"].Labels, namespace: labels.Set{}}
	for name, pod := range pods {
		check(name == "etcd" || variable(pod, "ETCDCTL_ENDPOINTS") != "", caller{pod: pod.Labels}, "etcd", "client")
		check(name == "etcd", caller{pod: pod.Labels}, "etcd", "peer")
		if all["CronJob/"+name] == nil {
			check(true, prometheus, name, "metrics")
			check(false, stranger, name, "metrics")
		}
	}
	for _, service := range []string{"tso", "scheduling"} {
		check(true, client, service, "grpc")
		check(false, stranger, service, "grpc")
	}
	check(false, client, "etcd", "client")
	check(false, stranger, "etcd", "client")
}
