package fence

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// By says how a fence recognizes the holder's writes.
type By string

const (
	// ByPod compares the Lease's holder with the name of the pod that the request's token is bound
	// to. It works for any controller whose identity begins with its pod's name, as with client-go and
	// controller-runtime. It cannot tell apart two terms of one pod name.
	ByPod By = "pod"
	// ByTerm compares the Lease with the term that the request names. It is for a candidate with
	// Config.Fenced.
	ByTerm By = "term"
)

// A Fence says whose writes are tied to which Lease. A Lease has at most one.
type Fence struct {
	// Namespace and Lease name the Lease.
	Namespace string `json:"namespace"`
	Lease     string `json:"lease"`
	// ServiceAccount is the NAME of an account in the Lease's namespace, or NAMESPACE/NAME. Only the
	// replicas in this election may use it, because all its other users are refused.
	ServiceAccount string `json:"service_account"`
	// By defaults to ByPod.
	By By `json:"by"`
	// Separator, for ByPod, is the character that follows the pod's name in the holder's identity, if
	// anything does. It defaults to "_". [Client.Add] finds it out from the Lease.
	Separator string `json:"separator,omitempty"`
	// Warn admits the writes that the fence would refuse. It reports each as a warning to its sender,
	// and in the audit log.
	Warn bool `json:"warn"`
	// Except lists the resources that standbys may write too, as RESOURCE[.GROUP][/SUBRESOURCE]:
	// "secrets", "deployments.apps/scale".
	Except []string `json:"except,omitempty"`
}

var separatorPattern = regexp.MustCompile(`^[^a-z0-9]?$`)

// complete fills in the defaults, and checks the fence.
func (f *Fence) complete() error {
	var errs []error
	check := func(field, value string, problems []string) {
		if len(problems) > 0 {
			errs = append(errs, fmt.Errorf("%s %.80q: %s", field, value, problems[0]))
		}
	}
	check("namespace", f.Namespace, validation.IsDNS1123Label(f.Namespace))
	check("Lease name", f.Lease, validation.IsDNS1123Subdomain(f.Lease))
	namespace, account := f.account()
	if namespace != f.Namespace {
		check("the service account's namespace", namespace, validation.IsDNS1123Label(namespace))
	}
	check("service account", account, validation.IsDNS1123Subdomain(account))
	for _, text := range f.Except {
		resource, subresource := parseResource(text)
		check("excepted resource", text, validation.IsDNS1123Subdomain(resource.String()))
		if strings.Contains(text, "/") {
			check("excepted subresource", text, validation.IsDNS1123Label(subresource))
		}
	}
	switch f.By {
	case "", ByPod:
		if f.By = ByPod; f.Separator == "" {
			f.Separator = "_"
		}
	case ByTerm:
	default:
		errs = append(errs, fmt.Errorf("a fence is by pod or by term, not by %.80q", f.By))
	}
	if !separatorPattern.MatchString(f.Separator) {
		errs = append(errs, fmt.Errorf("the separator %.80q must be one character, and no lower-case letter or digit", f.Separator))
	}
	return errors.Join(errs...)
}

func parseResource(text string) (resource schema.GroupResource, subresource string) {
	text, subresource, _ = strings.Cut(text, "/")
	return schema.ParseGroupResource(text), subresource
}

func (f *Fence) account() (namespace, name string) {
	if namespace, name, ok := strings.Cut(f.ServiceAccount, "/"); ok {
		return namespace, name
	}
	return f.Namespace, f.ServiceAccount
}

func (f *Fence) userName() string {
	namespace, name := f.account()
	return "system:serviceaccount:" + namespace + ":" + name
}

// The prefixes of the names of a fence's objects, and of the copy that Add tries first.
const (
	fencePrefix = "tenure-fence"
	trialPrefix = "tenure-fence-trial"
)

// objectName returns the name of a Lease's policy and binding. A namespace has no dot in it, so no
// two Leases get the same name.
func objectName(prefix, namespace, lease string) string {
	name := prefix + "." + namespace + "." + lease
	if len(name) > validation.DNS1123SubdomainMaxLength {
		return fmt.Sprintf("%s.%s.%x", prefix, namespace, sha256.Sum256([]byte(lease)))
	}
	return name
}
