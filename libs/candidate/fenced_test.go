package candidate_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/tenure/tenure/libs/candidate"
	"github.com/tenure/tenure/libs/candidate/fence"
	"github.com/tenure/tenure/libs/candidate/managed"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// allowTerms gives the account "operator" what Config.Fenced needs, and returns its config.
func (f fixture) allowTerms() *rest.Config {
	f.ok(admin.Create(f.ctx, &rbacv1.ClusterRole{ObjectMeta: f.meta(f.namespace), Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"serviceaccounts"}, ResourceNames: []string{"operator"}, Verbs: []string{"impersonate"}},
		{APIGroups: []string{"authentication.k8s.io"}, Resources: []string{"userextras/tenure.example.com/term"}, Verbs: []string{"impersonate"}},
	}}))
	f.ok(admin.Create(f.ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: f.meta(f.namespace), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: f.namespace},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: f.namespace, Name: "operator"}},
	}))
	cfg := f.token("operator", nil)
	itself := rest.CopyConfig(cfg)
	itself.Impersonate.UserName = "system:serviceaccount:" + f.namespace + ":operator"
	c := f.connect(itself)
	f.until("the role is in force", func() bool { return f.write(c) == nil })
	return cfg
}

func (f fixture) fencedConfig() candidate.Config {
	cfg := f.config("a")
	cfg.Fenced, cfg.LeaseDuration = true, time.Hour // So only a refusal can prompt a read.
	return cfg
}

func (f fixture) byTerm() fence.Fence {
	want := f.fence()
	want.By = fence.ByTerm
	return want
}

func TestFenceByTermTellsTwoTermsOfOneNameApart(t *testing.T) {
	f := newFixture(t)
	f.newAccount("operator")
	account := f.allowTerms()
	p := f.runOn(rest.CopyConfig(account), f.fencedConfig(), nil)
	f.offer("a", v1alpha1.PredecessorExpired)
	former := await(f, p.terms)
	f.add(f.byTerm())
	old := f.connect(former.RESTConfig(account))
	f.ok(errors.Join(f.fencedWrites(old)...))
	if fence.RefusalIn(f.write(f.connect(account))) == nil {
		t.Error("a write that names no term was not refused")
	}

	// Another process takes over under the same name, and the first does not hear of it.
	p.watches.Lock()
	defer p.watches.Unlock()
	wrote := make(chan error, 1)
	f.runOn(rest.CopyConfig(account), f.fencedConfig(), managed.Work(account, manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}},
		func(_ context.Context, mgr manager.Manager) error {
			wrote <- f.write(mgr.GetClient())
			return nil
		}))
	f.offer("a", v1alpha1.PredecessorExpired)
	f.ok(await(f, wrote))
	f.ok(former.Check())
	err := f.write(old)
	if refusal := (*fence.Refusal)(nil); !errors.As(err, &refusal) || refusal.Holder != "a" || !apierrors.IsForbidden(err) {
		t.Errorf("the former term's write gave %v", err)
	}
	f.requireEnd(former, candidate.ErrLost)

	// Other errors reach the caller as they are.
	err = old.List(f.ctx, &coordinationv1.LeaseList{})
	if !apierrors.IsForbidden(err) || errors.As(err, new(*fence.Refusal)) || !strings.Contains(err.Error(), "cannot list") {
		t.Errorf("a list of all Leases gave %v", err)
	}
}

func TestFenceIsNotAddedWhileItWouldRefuseACandidate(t *testing.T) {
	f := newFixture(t)
	f.newAccount("operator")
	p := f.runOn(f.allowTerms(), f.fencedConfig(), nil)
	f.offer("a", v1alpha1.PredecessorExpired)
	await(f, p.terms)
	f.newPod("a")
	if _, err := f.fences(server).Add(f.ctx, f.fence()); err == nil || !strings.Contains(err.Error(), "fence it by term") {
		t.Errorf("a fence by pod gave %v", err)
	}
	f.start("older")
	if _, err := f.fences(server).Add(f.ctx, f.byTerm()); err == nil || !strings.Contains(err.Error(), "older does not name its term") {
		t.Errorf("got %v", err)
	}
}

func TestFencedCandidateThatMayNotNameItsTermDoesNotStand(t *testing.T) {
	f := newFixture(t)
	f.newAccount("operator")
	err := await(f, f.runOn(f.token("operator", nil), f.fencedConfig(), nil).result)
	if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "impersonate itself") || f.registered("a").Name != "" {
		t.Errorf("got %v", err)
	}
}

func TestFencedCandidateAlsoRunsAsADeveloper(t *testing.T) {
	f := newFixture(t)
	p := f.run(f.fencedConfig(), nil)
	f.offer("a", v1alpha1.PredecessorExpired)
	f.ok(f.write(f.connect(await(f, p.terms).RESTConfig(server))))
}
