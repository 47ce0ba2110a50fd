package candidate

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/libs/candidate/fence"
	"github.com/tenure/tenure/libs/candidate/internal/admission"
	"github.com/tenure/tenure/libs/candidate/internal/series"
)

// RESTConfig returns a copy of server for the work's clients. They call [Term.Check] just before they
// send a write, so a process that was frozen past its term sends none.
//
// With [Config.Fenced], their requests also name this term, so that a fence refuses a write that was
// already on its way when the Lease changed hands. Such a write fails with an error that wraps a
// [*fence.Refusal]. That alone does not end the term, because the API server may be behind. The
// candidate reads the Lease, and ends the term if it is no longer its own.
func (t *Term) RESTConfig(server *rest.Config) *rest.Config {
	server = rest.CopyConfig(server)
	if t == nil {
		return server
	}
	if t.account != "" {
		server.Impersonate = impersonation(t.account, t.name)
	}
	server.Wrap(func(next http.RoundTripper) http.RoundTripper { return termTransport{t, next} })
	return server
}

// impersonation makes an account act as itself, which is the only way to add an extra to a request.
func impersonation(account, term string) rest.ImpersonationConfig {
	return rest.ImpersonationConfig{UserName: account, Extra: map[string][]string{admission.TermKey: {term}}}
}

// A termTransport sends no write after its term. It turns a fence's refusal into a typed error, and
// tells the term of it.
type termTransport struct {
	term *Term
	next http.RoundTripper
}

// WrappedRoundTripper lets client-go reach the transport, as for closing its idle connections.
func (r termTransport) WrappedRoundTripper() http.RoundTripper { return r.next }

func (r termTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := r.term.Check(); err != nil && req.Method != http.MethodGet {
		if req.Body != nil {
			err = errors.Join(err, req.Body.Close())
		}
		return nil, err
	}
	resp, err := r.next.RoundTrip(req)
	if err != nil || resp.StatusCode != http.StatusForbidden {
		return resp, err
	}
	body, err := io.ReadAll(resp.Body)
	if err := errors.Join(err, resp.Body.Close()); err != nil {
		return nil, err
	}
	status := &apierrors.StatusError{}
	_, _, _ = scheme.Codecs.UniversalDeserializer().Decode(body, nil, &status.ErrStatus) // If it is no Status, it is no refusal.
	refusal := fence.RefusalIn(status)
	if refusal == nil {
		resp.Body = io.NopCloser(bytes.NewReader(body))
		return resp, nil
	}
	series.RefusedWrites.Add(req.Context(), 1)
	trace.SpanFromContext(req.Context()).AddEvent("fence.refused", trace.WithAttributes(
		attribute.String("key", refusal.Lease), attribute.String("held_by", refusal.Holder), attribute.String("token", string(r.term.token))))
	select {
	case r.term.refused <- struct{}{}:
	default:
	}
	return nil, refusal
}
