package fence

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure/tenure/libs/candidate/internal/admission"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

const (
	// fenceKey is a label of every fence's objects, and the annotation with the Fence as JSON.
	fenceKey = "tenure.example.com/fence"
	// podKey is the extra that the API server takes from a token that is bound to a pod.
	podKey     = "authentication.kubernetes.io/pod-name"
	anchorName = "tenure-fence-anchor"
)

// Objects are a policy and its binding, which have the same name.
type Objects struct {
	Policy  *admissionv1.ValidatingAdmissionPolicy
	Binding *admissionv1.ValidatingAdmissionPolicyBinding
}

// Objects returns the fence's objects. It makes no request, so nothing shows that the holder would
// pass. The cluster also needs the [Anchor], before or together with its first fence.
func (f Fence) Objects() (Objects, error) {
	if err := f.complete(); err != nil {
		return Objects{}, fmt.Errorf("fence: %w", err)
	}
	return f.objects(fencePrefix), nil
}

// objects builds expressions that cannot fail, because an error would admit the request. The
// account's name is in them as a quoted string, and the Lease's name comes from the parameter.
func (f *Fence) objects(prefix string) Objects {
	description, _ := json.Marshal(f) //nolint:errchkjson // It has only strings and a bool.
	meta := metav1.ObjectMeta{
		Name:   objectName(prefix, f.Namespace, f.Lease),
		Labels: map[string]string{fenceKey: string(f.By)}, Annotations: map[string]string{fenceKey: string(description)},
	}
	o := newObjects(meta, f.Namespace, f.Lease, rule("*", "*/*"))
	if f.Warn {
		o.Binding.Spec.ValidationActions[0] = admissionv1.Warn
	}

	spec := &o.Policy.Spec
	open := []admissionv1.NamedRuleWithOperations{rule("", "events"), rule("events.k8s.io", "events"), rule(v1alpha1.GroupVersion.Group, "leasecandidates"), rule(coordinationv1.GroupName, "leasecandidates")}
	openLease := `request.resource.group == 'coordination.k8s.io' && request.resource.resource == 'leases' && !request.?dryRun.orValue(false)`
	ownLease := ` && request.?namespace.orValue('') == params.metadata.namespace && request.?name.orValue('') == params.metadata.name`
	for _, text := range f.Except {
		switch resource, subresource := parseResource(text); {
		case resource == coordinationv1.Resource("leases"):
			// Except every Lease in the expression. Excepting them with a rule, like other resources,
			// would also except the dry runs that test the fence.
			ownLease = ""
		case subresource == "":
			open = append(open, rule(resource.Group, resource.Resource+"/*"))
		default:
			open = append(open, rule(resource.Group, resource.Resource+"/"+subresource))
		}
	}
	spec.MatchConstraints.ExcludeResourceRules = open
	// This matches every namespace that exists. Without a selector, the server would fail anyone's
	// write to an object that has outlived its namespace, whatever the failure policy.
	spec.MatchConstraints.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: []string{"No.Such.Namespace"}},
	}}

	const holder = admission.HolderExpression
	key, who, isHolder := admission.TermKey, "term", "sender == "+admission.TermExpression
	if f.By == ByPod {
		separator := strconv.Quote(f.Separator)
		key, who, isHolder = podKey, "holder", "("+holder+" + "+separator+").startsWith(sender + "+separator+")"
	}
	// The condition matches only the writes to refuse. For a request that matches, the server also
	// evaluates every validation and its message, so this way an admitted write costs one expression.
	spec.MatchConditions = []admissionv1.MatchCondition{{Name: "not-from-the-holder", Expression: strings.Join([]string{
		"request.userInfo.username == " + strconv.Quote(f.userName()),
		"!request.userInfo.?extra[?'" + key + "'].orValue([]).exists(sender, " + isHolder + ")",
		"!(" + openLease + ownLease + ")",
	}, " &&\n")}}
	spec.Validations = []admissionv1.Validation{{
		Expression: "false",
		Reason:     ptr.To(metav1.StatusReasonForbidden),
		// RefusalIn parses this. The server uses Message if the holder is too long or has a line break.
		MessageExpression: `'only the current ` + who + ` may write: Lease ' + params.metadata.namespace + '/' + params.metadata.name + ` +
			`' (resourceVersion ' + params.metadata.resourceVersion + ') ' + (` + holder + ` == '' ? 'has no holder' : 'is held by ' + ` + holder + `)`,
		Message: fmt.Sprintf("only the current %s may write: Lease %s/%s", who, f.Namespace, f.Lease),
	}}
	return o
}

// Anchor returns a policy and a binding that match no request. They keep the API server watching
// Leases, so they must never be deleted. Their annotations ask Helm, Argo CD and Flux to keep them,
// and a finalizer keeps them in force if something deletes them all the same.
func Anchor() Objects {
	meta := metav1.ObjectMeta{
		Name: anchorName, Finalizers: []string{"tenure.example.com/fences-need-this"},
		Annotations: map[string]string{
			"kubernetes.io/description":         "Never delete this. The API server would stop watching Leases until its restart, and later fences would refuse the real leader.",
			"helm.sh/resource-policy":           "keep",
			"argocd.argoproj.io/sync-options":   "Prune=false,Delete=false",
			"kustomize.toolkit.fluxcd.io/prune": "disabled",
		},
	}
	o := newObjects(meta, metav1.NamespaceSystem, anchorName, rule(v1alpha1.GroupVersion.Group, "nothing"))
	o.Policy.Spec.Validations = []admissionv1.Validation{{Expression: "true"}}
	return o
}

// newObjects returns a policy and a binding that fail open. The server looks up the Lease before it
// evaluates the match conditions, so otherwise a missing Lease would stop everyone's writes.
func newObjects(meta metav1.ObjectMeta, namespace, lease string, match admissionv1.NamedRuleWithOperations) Objects {
	apiVersion := admissionv1.SchemeGroupVersion.String()
	return Objects{
		Policy: &admissionv1.ValidatingAdmissionPolicy{
			TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: "ValidatingAdmissionPolicy"}, ObjectMeta: *meta.DeepCopy(),
			Spec: admissionv1.ValidatingAdmissionPolicySpec{
				ParamKind:        &admissionv1.ParamKind{APIVersion: coordinationv1.SchemeGroupVersion.String(), Kind: "Lease"},
				MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{match}},
				FailurePolicy:    ptr.To(admissionv1.Ignore),
			},
		},
		Binding: &admissionv1.ValidatingAdmissionPolicyBinding{
			TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: "ValidatingAdmissionPolicyBinding"}, ObjectMeta: meta,
			Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
				PolicyName:        meta.Name,
				ParamRef:          &admissionv1.ParamRef{Namespace: namespace, Name: lease, ParameterNotFoundAction: ptr.To(admissionv1.AllowAction)},
				ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny, admissionv1.Audit},
			},
		},
	}
}

func rule(group, resource string) admissionv1.NamedRuleWithOperations {
	return admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.OperationAll},
		Rule:       admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: []string{resource}},
	}}
}

// fenceOf returns the fence that a binding belongs to. Whether it only warns is taken from the
// binding's actions, which someone may have edited.
func fenceOf(binding *admissionv1.ValidatingAdmissionPolicyBinding) (f Fence, err error) {
	if err = json.Unmarshal([]byte(binding.Annotations[fenceKey]), &f); err == nil {
		err = f.complete()
	}
	if err != nil {
		return f, fmt.Errorf("the annotation %s of the binding %s: %w", fenceKey, binding.Name, err)
	}
	f.Warn = !slices.Contains(binding.Spec.ValidationActions, admissionv1.Deny)
	return f, nil
}
