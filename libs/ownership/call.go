package ownership

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const scope = "github.com/tenure/tenure/libs/ownership"

var (
	tracer      = otel.Tracer(scope)
	refusals, _ = otel.Meter(scope).Int64Counter("tenure.ownership.refusals", metric.WithDescription("Calls that were refused, by verb, kind and reason."))
)

// A call is one method call of a Client, on one object name.
type call struct {
	*Client
	target
	verb   string
	dryRun bool
}

// do checks that the owner can have a child in this namespace, runs f, and records the outcome.
// Reads get no span of their own, because the cache answers most of them.
func (c *Client) do(ctx context.Context, verb string, obj client.Object, key client.ObjectKey, f func(context.Context, *call) error) error {
	if c.err != nil {
		return c.err
	}
	t, err := c.guard.locate(obj, key)
	if err != nil {
		return err
	}
	span, traced := trace.SpanFromContext(ctx), verb != "get" && verb != "list"
	if traced {
		ctx, span = tracer.Start(ctx, "ownership."+verb, trace.WithAttributes(
			attribute.Stringer("kind", t.kind), attribute.Stringer("key", t.key), attribute.String("owner_uid", string(c.ref.UID))))
		defer span.End()
	}

	k := &call{Client: c, target: t, verb: verb}
	if err = k.checkNamespace(obj); err == nil {
		err = f(ctx, k)
	}

	if refusal := (*Error)(nil); errors.As(err, &refusal) {
		k.recordRefusal(ctx, refusal)
	}
	if err != nil && traced {
		span.SetStatus(codes.Error, err.Error())
	}
	return err
}

// checkNamespace refuses an object that cannot be the owner's child because of where it is.
func (k *call) checkNamespace(obj client.Object) error {
	if !k.labeled() {
		return nil
	}
	switch namespaced, unknownKind := k.IsObjectNamespaced(obj); {
	case k.guard.ownerLabel == "":
		refusal := k.refuse(Unsupported, "it is not in the namespace of %s %s; to own such objects set Config.OwnerLabel, and to read them use Unscoped", k.ref.Kind, k.owner.key)
		refusal.cause = unknownKind // so that meta.IsNoMatchError finds a missing CRD
		return refusal
	case namespaced && k.key.Namespace == "" && k.verb != "list":
		return k.refuse(Unsupported, "it is given no namespace")
	default:
		return nil
	}
}

func (k *call) recordRefusal(ctx context.Context, e *Error) {
	facts := []attribute.KeyValue{attribute.String("verb", e.Verb), attribute.Stringer("kind", e.Kind), attribute.String("reason", string(e.Reason))}
	refusals.Add(ctx, 1, metric.WithAttributes(facts...))
	facts = append(facts, attribute.Stringer("key", e.Key), attribute.String("owner_uid", string(k.ref.UID)))
	if e.uid != "" {
		facts = append(facts, attribute.String("uid", string(e.uid)))
	}
	if e.Holder != nil {
		facts = append(facts, attribute.String("held_by", e.Holder.Kind+"/"+e.Holder.Name), attribute.String("held_by_uid", string(e.Holder.UID)))
	}
	trace.SpanFromContext(ctx).AddEvent("ownership.refused", trace.WithAttributes(facts...))
}

func (k *call) isOwner() bool { return k.name == k.owner.name }

func (k *call) refuse(reason Reason, format string, args ...any) *Error {
	return &Error{Verb: k.verb, Reason: reason, Kind: k.kind, Key: k.key, detail: fmt.Sprintf(format, args...)}
}

func (k *call) foreign(s observation) *Error {
	return &Error{Verb: k.verb, Reason: Foreign, Kind: k.kind, Key: k.key, Holder: s.controller, uid: s.uid}
}

// ownerReplaced returns the error for a call that met another object with the owner's name.
func (k *call) ownerReplaced(newUID types.UID) *Error {
	return k.refuse(OwnerGone, "the owner (uid %s) has been deleted, and another object (uid %s) now has its name", k.ref.UID, newUID)
}

// recordWrite records the outcome of a write. result is the object that the server returned.
func (k *call) recordWrite(result client.Object, err error) error {
	if err == nil && !k.dryRun {
		k.key.Name = result.GetName() // It may have been generated.
		k.guard.writes.add(k.ref.UID, k.name, writeFromReply(result))
		k.observe(k.name, result)
	}
	return k.recordFailure(err)
}

// recordFailure records a write that failed. It turns a conflict on our precondition into an
// [*Error], and returns other errors unchanged.
func (k *call) recordFailure(err error) error {
	if err == nil {
		return nil
	}
	// Only an HTTP status below 500 proves that nothing was written.
	var answer apierrors.APIStatus
	last := k.forget(k.name)
	if (!errors.As(err, &answer) || answer.Status().Code >= http.StatusInternalServerError) && !k.dryRun && k.key.Name != "" {
		k.guard.writes.add(k.ref.UID, k.name, &write{identity: last.identity, outcome: unanswered})
	}
	if !failedPrecondition(err) || k.isOwner() {
		return err
	}
	return &Error{Verb: k.verb, Reason: Changed, Kind: k.kind, Key: k.key, cause: err, uid: last.uid}
}
