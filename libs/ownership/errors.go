package ownership

import (
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Reason says why a call was refused.
type Reason string

// Every reason except Unsupported is temporary: requeue the reconcile.
const (
	// Foreign means that another owner controls the object, or that none does.
	Foreign Reason = "foreign"
	// Changed means that the object was changed or replaced after it was read.
	Changed Reason = "changed"
	// Terminating means that the call must wait for a deletion, as when the object that has the name
	// is being deleted.
	Terminating Reason = "terminating"
	// OwnerGone means that the owner is deleted, being deleted or replaced.
	OwnerGone Reason = "owner_gone"
	// StaleCache means that the cache has not caught up with the guard's own write.
	StaleCache Reason = "stale_cache"
	// Unsupported means that the call cannot be guarded, or that the object cannot be
	// the owner's child, as when it is in another namespace.
	Unsupported Reason = "unsupported"
)

// An Error reports a refused call. The functions of k8s.io/apimachinery/pkg/api/errors see it as
// NotFound after a Get of a foreign object or of a replaced owner, as BadRequest if the reason is
// [Unsupported], and otherwise as a Conflict.
type Error struct {
	// Verb is the call, such as "get" or "patch".
	Verb   string
	Reason Reason
	Kind   schema.GroupKind
	Key    client.ObjectKey
	// Holder is the controller of a foreign object. It is nil if the object has no controller. For
	// another owner's labeled child it has that owner's kind and UID, and NAMESPACE/NAME as its name.
	Holder *metav1.OwnerReference

	detail string
	cause  error
	uid    types.UID // of the object that is foreign, or that a refused write was meant for
}

func (e *Error) Error() string {
	detail := e.detail
	switch {
	case detail != "":
	case e.cause != nil:
		detail = e.cause.Error()
	case e.Reason == Foreign && e.Holder == nil:
		detail = "it has no controller, so it is not ours"
	case e.Reason == Foreign:
		detail = fmt.Sprintf("held by %s %s (uid %s)", e.Holder.Kind, e.Holder.Name, e.Holder.UID)
	}
	return fmt.Sprintf("%s %s %s: %s", e.Verb, e.Kind.Kind, e.Key, detail)
}

// Unwrap returns the API server's error, if it was the server that refused.
func (e *Error) Unwrap() error { return e.cause }

// Status implements the APIStatus interface, so that IsConflict and its like work on an Error.
func (e *Error) Status() metav1.Status {
	status := metav1.Status{
		Status: metav1.StatusFailure, Message: e.Error(), Reason: metav1.StatusReasonConflict, Code: http.StatusConflict,
		Details: &metav1.StatusDetails{Group: e.Kind.Group, Kind: e.Kind.Kind, Name: e.Key.Name},
	}
	if e.Reason == Unsupported {
		status.Reason, status.Code = metav1.StatusReasonBadRequest, http.StatusBadRequest
	} else if (e.Reason == Foreign || e.Reason == OwnerGone) && e.Verb == "get" {
		status.Reason, status.Code = metav1.StatusReasonNotFound, http.StatusNotFound
	}
	return status
}
