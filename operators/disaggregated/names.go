package disaggregated

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/operators/api/v1alpha1"
)

// ServiceSuffix distinguishes a child's Service from the one that the LeaderWorkerSet controller
// creates under the child's own name.
const ServiceSuffix = "-prv"

// A podSettings value holds every setting from which LeaderWorkerSet builds a role's pods. If one
// of them were changed in place, that controller would replace the pods without regard to the
// role's maxSurge and maxUnavailable.
type podSettings struct {
	lwsv1.LeaderWorkerTemplate
	UniqueSubdomains bool   `json:"uniqueSubdomains,omitempty"`
	Topology         string `json:"exclusiveTopology,omitempty"`
	SubGroupTopology string `json:"subGroupExclusiveTopology,omitempty"`
}

// Revision hashes a set's role names and pod templates, with the settings that end up in
// those templates. It must never change for a stored set, or an upgrade of the operator
// would restart every pod.
func Revision(set *v1alpha1.DisaggregatedSet) string {
	templates := map[string]podSettings{}
	for _, role := range set.Spec.Roles {
		network, annotations := role.Spec.NetworkConfig, role.Metadata.Annotations
		templates[role.Name] = podSettings{
			LeaderWorkerTemplate: role.Spec.LeaderWorkerTemplate,
			UniqueSubdomains:     network != nil && ptr.Deref(network.SubdomainPolicy, "") == lwsv1.SubdomainUniquePerReplica,
			Topology:             annotations[lwsv1.ExclusiveKeyAnnotationKey],
			SubGroupTopology:     annotations[lwsv1.SubGroupExclusiveKeyAnnotationKey],
		}
	}
	// Converting to maps sorts the fields, so the hash does not depend on their order in Go structs.
	var tree any
	typed, _ := json.Marshal(templates) //nolint:errchkjson // They were decoded from JSON.
	_ = json.Unmarshal(typed, &tree)
	canonical, _ := json.Marshal(withoutNulls(tree)) //nolint:errchkjson // It was just decoded from JSON.
	return fmt.Sprintf("%.4x", sha256.Sum256(canonical))
}

// withoutNulls drops null fields, which Kubernetes' types may emit in one release and omit in the
// next.
func withoutNulls(tree any) any {
	switch node := tree.(type) {
	case map[string]any:
		maps.DeleteFunc(node, func(_ string, value any) bool { return withoutNulls(value) == nil })
	case []any:
		for _, item := range node {
			withoutNulls(item)
		}
	}
	return tree
}

// ChildName returns the name of a LeaderWorkerSet.
func ChildName(set string, slice int, revision, role string) string {
	return fmt.Sprintf("%s-%d-%s-%s", set, slice, revision, role)
}

// A position is the slice, revision and role that are encoded in a child's name.
type position struct {
	slice          int
	revision, role string
	// legacy means that the name has the older form, without a slice.
	legacy bool
}

var childNameSuffix = regexp.MustCompile(`^-(?:(0|[1-9][0-9]?)-)?([0-9a-f]{8})-(.+)$`)

func parseName(set, name string) (position, bool) {
	rest, ok := strings.CutPrefix(name, set)
	match := childNameSuffix.FindStringSubmatch(rest)
	if !ok || match == nil {
		return position{}, false
	}
	slice, _ := strconv.Atoi(match[1])
	return position{slice: slice, revision: match[2], role: match[3], legacy: match[1] == ""}, true
}

// setsThatCouldWant returns the names of all sets that could have a child or a Service of this
// name.
func setsThatCouldWant(name string) (sets []string) {
	for i := 1; i < len(name); i++ {
		if name[i] == '-' && childNameSuffix.MatchString(name[i:]) {
			sets = append(sets, name[:i])
		}
	}
	return sets
}
