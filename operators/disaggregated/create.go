package disaggregated

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/operators/disaggregated/internal/rollout"
)

// A set's pod templates can have fields that the cluster's LeaderWorkerSet CRD lacks. With strict
// field validation the API server refuses such a child. Without it, the server drops the fields.
const strict = client.FieldValidation(metav1.FieldValidationStrict)

// validatedAnnotation marks a child that was created with strict field validation.
const validatedAnnotation = "tenure.example.com/validated"

// create creates a child of the current revision.
func (p *pass) create(ctx context.Context, slice int, next rollout.Child) error {
	made, err := p.submit(ctx, slice, next)
	if err != nil {
		return err
	}
	log.FromContext(ctx).Info("created", "child", made.Name, "replicas", next.Replicas)
	p.reportStep(made, "CreatedChild", "Created %s at %d replicas.", made.Name, next.Replicas)
	p.slices[slice] = append(p.slices[slice], made)
	if p.unvalidated || sameTemplate(made.LeaderWorkerSet, p.wanted(made)) {
		return nil
	}
	return p.acceptTemplate(ctx, made)
}

// tryCreate finds out with a dry run whether the API server would create the children.
func (p *pass) tryCreate(ctx context.Context, slice int, children []rollout.Child) error {
	for _, next := range children {
		// A full quota must not stop the step, because deleting old children may be what frees it.
		if _, err := p.submit(ctx, slice, next, client.DryRunAll); err != nil && !exceedsQuota(err) {
			return err
		}
	}
	return nil
}

func exceedsQuota(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
}

// submit sends a new child to the API server, and returns it as the server admitted it.
func (p *pass) submit(ctx context.Context, slice int, next rollout.Child, opts ...client.CreateOption) (child, error) {
	made := child{position: position{slice: slice, revision: p.revision, role: next.Role}, current: true}
	made.LeaderWorkerSet = p.wanted(made)
	made.Spec.Replicas = new(int32(next.Replicas))
	// A revision that began without validation may be running with fields dropped. It must still be
	// able to replace a lost child and to add a slice. checkTemplates reports the fields.
	if !p.unvalidated {
		metav1.SetMetaDataAnnotation(&made.ObjectMeta, validatedAnnotation, "true")
		opts = append(opts, strict)
	}
	return made, explainUnknownFields(next.Role, p.client.Create(ctx, made.LeaderWorkerSet, opts...))
}

// wanted returns a current child as its role describes it, without replicas.
func (p *pass) wanted(c child) *lwsv1.LeaderWorkerSet {
	return newChild(p.set, p.role(c.role), c.position)
}

// explainUnknownFields turns a refusal by strict field validation into a problem, and returns any
// other error unchanged. The API server gives that refusal no code of its own.
func explainUnknownFields(role string, err error) error {
	if !apierrors.IsBadRequest(err) && !apierrors.IsInvalid(err) {
		return err
	}
	const marker = "strict decoding error: "
	i := strings.LastIndex(err.Error(), marker) // The error of a patch first quotes the whole object.
	if i < 0 {
		return err
	}
	return problem{unsupportedField, fmt.Sprintf(
		"Role %s sets a field that this cluster's LeaderWorkerSet lacks. Remove the field, or upgrade LeaderWorkerSet: %s", role, err.Error()[i+len(marker):])}
}
