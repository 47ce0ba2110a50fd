package console

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A set has the fields of a DisaggregatedSet that the page shows.
type set struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Revision      string             `json:"revision"`
		Replicas      int                `json:"replicas"`
		ReadyReplicas int                `json:"readyReplicas"`
		Conditions    []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

type setRow struct {
	Name, UID, State, Message string
	Degraded                  bool
	// Children are controlled by this very set. Strangers have names that it needs, and are not.
	Children, Strangers []childRow
}

type childRow struct{ Kind, Name, Note string }

// childName is SET-SLICE-REVISION-ROLE. The Service that a set makes for a child has childServiceSuffix after that.
var childName = regexp.MustCompile(`^(.+)-(?:0|[1-9][0-9]?)-([0-9a-f]{8})-.+$`)

const childServiceSuffix = "-prv"

func shortUID(uid types.UID) string { return fmt.Sprintf("%.8s", uid) }

func setRows(sets []*set, children, services []*metav1.PartialObjectMetadata) []setRow {
	rows := make([]setRow, len(sets))
	byUID, byRevision := map[types.UID]*setRow{}, map[[3]string]*setRow{}
	for i, s := range sets {
		rows[i] = setRow{Name: s.Namespace + "/" + s.Name, UID: shortUID(s.UID), State: fmt.Sprintf("%d of %d ready", s.Status.ReadyReplicas, s.Status.Replicas)}
		if degraded := meta.FindStatusCondition(s.Status.Conditions, "Degraded"); degraded != nil && degraded.Status == metav1.ConditionTrue {
			rows[i].Degraded, rows[i].State, rows[i].Message = true, degraded.Reason, degraded.Message
		}
		byUID[s.UID], byRevision[[3]string{s.Namespace, s.Name, s.Status.Revision}] = &rows[i], &rows[i]
	}
	add := func(kind string, object *metav1.PartialObjectMetadata) {
		child, controller := childRow{Kind: kind, Name: object.Name}, metav1.GetControllerOfNoCopy(object)
		if object.DeletionTimestamp != nil {
			child.Note = "being deleted"
		}
		var owner *setRow
		if controller != nil {
			if owner = byUID[controller.UID]; owner != nil {
				owner.Children = append(owner.Children, child)
			}
		}
		parts := childName.FindStringSubmatch(object.Name)
		if parts == nil || (kind == "Service" && !strings.HasSuffix(object.Name, childServiceSuffix)) {
			return
		}
		if wants := byRevision[[3]string{object.Namespace, parts[1], parts[2]}]; wants != nil && wants != owner {
			if child.Note = "has no owner"; controller != nil {
				child.Note = fmt.Sprintf("owned by %s %s", controller.Name, shortUID(controller.UID))
			}
			wants.Strangers = append(wants.Strangers, child)
		}
	}
	for _, child := range children {
		add("LeaderWorkerSet", child)
	}
	for _, service := range services {
		add("Service", service)
	}
	return rows
}
