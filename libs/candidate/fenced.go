package candidate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/libs/candidate/fence"
	"github.com/tenure/tenure/libs/candidate/internal/admission"
)

// RESTConfig returns a copy of server for the work's clients. With [Config.Fenced], their requests
// name this term, so that a fence refuses their writes once the Lease has changed hands.
//
// Such a write fails with an error that wraps a [*fence.Refusal]. That alone does not end the term,
// because the API server may be behind. The candidate reads the Lease, and ends the term if it is
// no longer its own.
func (t *Term) RESTConfig(server *rest.Config) *rest.Config {
	server = rest.CopyConfig(server)
	if t != nil && t.account != "" {
		server.Impersonate = impersonation(t.account, t.name)
		server.Wrap(func(next http.RoundTripper) http.RoundTripper { return refusalReader{t, next} })
	}
	return server
}

// impersonation makes an account act as itself, which is the only way to add an extra to a request.
func impersonation(account, term string) rest.ImpersonationConfig {
	return rest.ImpersonationConfig{UserName: account, Extra: map[string][]string{admission.TermKey: {term}}}
}

// A refusalReader turns a fence's refusal into a typed error, and tells the term of it.
type refusalReader struct {
	term *Term
	next http.RoundTripper
}

// WrappedRoundTripper lets client-go reach the transport, as for closing its idle connections.
func (r refusalReader) WrappedRoundTripper() http.RoundTripper { return r.next }

func (r refusalReader) RoundTrip(req *http.Request) (*http.Response, error) {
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
	refusedWrites.Add(req.Context(), 1)
	trace.SpanFromContext(req.Context()).AddEvent("fence.refused", trace.WithAttributes(
		attribute.String("key", refusal.Lease), attribute.String("held_by", refusal.Holder), attribute.String("token", string(r.term.token))))
	select {
	case r.term.refused <- struct{}{}:
	default:
	}
	return nil, refusal
}

// leasesAs returns a client for Leases whose requests name a term.
func (c *Candidate) leasesAs(account, term string) coordinationclient.LeaseInterface {
	server := rest.CopyConfig(c.server)
	server.Impersonate = impersonation(account, term)
	return coordinationclient.NewForConfigOrDie(server).Leases(c.cfg.Namespace) // New has tried this config.
}

// findAccount returns the user name of the process's service account, once it has seen that the
// account may name a term. It returns "" for any other user, because no fence applies to one. It
// tries until the server has answered or ctx ends.
func (c *Candidate) findAccount(ctx context.Context) (account string, err error) {
	ask := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, c.timing.ReadTimeout())
		defer cancel()
		review, err := authenticationclient.NewForConfigOrDie(c.server).SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		if account = review.Status.UserInfo.Username; !strings.HasPrefix(account, "system:serviceaccount:") {
			c.log.WarnContext(ctx, "no fence applies, because this process does not run as a service account", "user", account)
			account = ""
			return nil
		}
		if _, err := c.leasesAs(account, "none").Get(ctx, c.cfg.Lease, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	}
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		err = ask(ctx)
		if apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err) {
			return true, nil
		}
		if apierrors.IsForbidden(err) {
			err = fmt.Errorf("with Config.Fenced, the account must be allowed to impersonate itself and userextras/%s: %w", admission.TermKey, err)
			return true, nil
		}
		if err != nil && ctx.Err() == nil {
			c.log.WarnContext(ctx, "cannot reach the API server; trying again", "error", err)
		}
		return err == nil, nil
	})
	if ctx.Err() != nil {
		return "", nil
	}
	return account, err
}

// fenced returns work that starts once the API server admits its term, and whose refused writes make
// the candidate read the Lease.
func (c *Candidate) fenced(work Work) Work {
	return func(ctx context.Context, term *Term) error {
		if err := c.awaitAdmission(ctx, term); err != nil {
			return err
		}
		var reader sync.WaitGroup
		defer reader.Wait()
		// The reader outlives ctx, because work that is slow to stop may lose its term meanwhile.
		readerCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
		defer stop()
		reader.Go(func() { c.readAfterRefusals(readerCtx, term) })
		return work(ctx, term)
	}
}

// awaitAdmission waits until the server has seen the new term. From then on it refuses the former one.
func (c *Candidate) awaitAdmission(ctx context.Context, term *Term) error {
	leases, started := c.leasesAs(term.account, term.name), time.Now()
	for delay := time.Duration(0); ; {
		attemptCtx, cancel := context.WithTimeout(ctx, c.timing.RenewInterval())
		err := admission.DryRun(attemptCtx, leases, c.cfg.Lease)
		cancel()
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		// Give way, because another replica may reach a server that is not behind.
		if time.Since(started) > c.cfg.LeaseDuration {
			return fmt.Errorf(`candidate %s: the API server does not admit its term; see "tenure fence check": %w`, c.cfg.Name, err)
		}
		if delay = c.timing.NextRetryDelay(delay); delay >= min(c.timing.RenewInterval(), time.Second) {
			c.log.WarnContext(ctx, "the work waits until the API server admits its term", "error", err)
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
	}
}

// readAfterRefusals passes the stored Lease to the loop after a refusal, at most ten times a second.
func (c *Candidate) readAfterRefusals(ctx context.Context, term *Term) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		select {
		case <-term.refused:
		case <-ctx.Done():
			return
		}
		ctx, cancel := context.WithTimeout(ctx, c.timing.RenewInterval())
		defer cancel()
		if lease, err := c.read(ctx); err == nil { // Otherwise the next renewal will tell.
			term.reads.put(lease)
		}
	}, 100*time.Millisecond)
}
