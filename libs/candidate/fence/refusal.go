package fence

import (
	"errors"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// A Refusal is the error for a write that a fence refused. apierrors.IsForbidden is true of it.
type Refusal struct {
	// Lease is NAMESPACE/NAME.
	Lease string
	// Holder is the holder as far as that API server knew, and is empty if there was none. A server
	// that is behind names the former holder.
	Holder string

	binding string
	version string // of the Lease that the server had
	cause   error
}

func (r *Refusal) Error() string { return r.cause.Error() }

// Unwrap returns the API server's error.
func (r *Refusal) Unwrap() error { return r.cause }

func (r *Refusal) isWarning() bool { return r.cause == nil }

// refusalPattern matches the server's error and its warning.
var refusalPattern = regexp.MustCompile(`with binding '(` + fencePrefix + `[^']*)'(?: denied request)?: only the current \w+ may write: ` +
	`Lease (\S+)(?: \(resourceVersion (\d+)\) (?:has no holder|is held by (.*)))?`)

// RefusalIn returns the refusal that err reports, or nil. It takes the error of any Kubernetes
// client. With a client that was made from a term's RESTConfig, errors.As finds it too.
func RefusalIn(err error) *Refusal {
	var status apierrors.APIStatus
	if !errors.As(err, &status) || !apierrors.IsForbidden(err) {
		return nil
	}
	refusal := parseRefusal(status.Status().Message)
	if refusal != nil {
		refusal.cause = err
	}
	return refusal
}

func parseRefusal(message string) *Refusal {
	parts := refusalPattern.FindStringSubmatch(message)
	if parts == nil {
		return nil
	}
	return &Refusal{binding: parts[1], Lease: parts[2], version: parts[3], Holder: parts[4]}
}
