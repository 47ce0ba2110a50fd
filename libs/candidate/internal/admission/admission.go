// Package admission has what a candidate and its fence must agree on.
package admission

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/util/retry"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

const (
	// TermKey is the impersonation extra in which a request names its term.
	TermKey = "tenure.example.com/term"
	// AccountAnnotation is on the LeaseCandidate of a process whose work names its term. Its value is
	// the user name of that process's service account.
	AccountAnnotation = "tenure.example.com/fenced-account"
)

// TermOf returns the name of the term that a Lease is in: its holder, incarnation and acquireTime.
// The term's token would not do, because the Lease loses it at the next renewal.
func TermOf(lease *coordinationv1.Lease) string {
	acquired := ""
	if at := lease.Spec.AcquireTime; at != nil {
		acquired = at.UTC().Format(metav1.RFC3339Micro)
	}
	return v1alpha1.Holder(lease) + " " + lease.Annotations[v1alpha1.IncarnationAnnotation] + " " + acquired
}

// HolderExpression is the holder in CEL, for a policy whose parameter is the Lease.
const HolderExpression = `string(params.?spec.?holderIdentity.orValue(''))`

// TermExpression is TermOf in CEL.
const TermExpression = HolderExpression + ` + ' ' + ` +
	`params.metadata.?annotations[?'` + v1alpha1.IncarnationAnnotation + `'].orValue('') + ' ' + ` +
	`string(params.?spec.?acquireTime.orValue(''))`

// DryRun asks whether the fence admits the user of leases, by a dry run of an update of the Lease.
// Every holder may update its Lease, so this needs no permission of its own. A fence leaves real
// updates of its Lease alone, but treats a dry run like any other write.
func DryRun(ctx context.Context, leases coordinationclient.LeaseInterface, name string) error {
	return retry.RetryOnConflict(wait.Backoff{Duration: time.Millisecond, Steps: 20}, func() error {
		lease, err := leases.Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			_, err = leases.Update(ctx, lease, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
		}
		return err
	})
}
