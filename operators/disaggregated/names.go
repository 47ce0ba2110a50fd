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
		annotations := role.Metadata.Annotations
		templates[role.Name] = podSettings{
			LeaderWorkerTemplate: role.Spec.LeaderWorkerTemplate,
			UniqueSubdomains:     uniqueSubdomains(role.Spec.NetworkConfig),
			Topology:             annotations[lwsv1.ExclusiveKeyAnnotationKey],
			SubGroupTopology:     annotations[lwsv1.SubGroupExclusiveKeyAnnotationKey],
		}
	}
	canonical, _ := json.Marshal(jsonTree(templates)) //nolint:errchkjson // It was just decoded from JSON.
	return fmt.Sprintf("%.4x", sha256.Sum256(canonical))
}

func uniqueSubdomains(network *lwsv1.NetworkConfig) bool {
	return network != nil && ptr.Deref(network.SubdomainPolicy, "") == lwsv1.SubdomainUniquePerReplica
}

// jsonTree converts API types to maps and slices. Encoding a map sorts its fields, so a hash of the
// result does not depend on their order in Go structs.
func jsonTree(value any) (tree any) {
	typed, _ := json.Marshal(value) //nolint:errchkjson // It was decoded from JSON.
	_ = json.Unmarshal(typed, &tree)
	return withoutNulls(tree)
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

// checkRoleNames returns a problem if a role has the name of another role's group. LeaderWorkerSet
// names a group's StatefulSet of workers <child>-<group>, and also the group's Service if it has one.
// The CRD has the same rule, but a stored set may be older than that rule.
func checkRoleNames(roles []v1alpha1.Role) error {
	for _, role := range roles {
		for _, other := range roles {
			group, err := strconv.ParseUint(strings.TrimPrefix(other.Name, role.Name+"-"), 10, 31)
			if err != nil || other.Name != fmt.Sprint(role.Name, "-", group) || int32(group) >= ptr.Deref(role.Spec.Replicas, 1) {
				continue
			}
			if ptr.Deref(role.Spec.LeaderWorkerTemplate.Size, 1) > 1 || (uniqueSubdomains(role.Spec.NetworkConfig) && !uniqueSubdomains(other.Spec.NetworkConfig)) {
				return problem{roleNamesCollide, fmt.Sprintf("Role %s needs the same names as group %d of role %s. Rename one of the roles.", other.Name, group, role.Name)}
			}
		}
	}
	return nil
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
