// Package kube runs a real Kubernetes API server for races, tests and benchmarks.
// It has no garbage collector, so children outlive their owners, and no pods. A race
// on kind uses that cluster's instead.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	candidatev1 "github.com/tenure/tenure/libs/candidate/v1alpha1"
	"github.com/tenure/tenure/operators/disaggregated"
)

// A Cluster is an API server with the CRDs of Tenure and LeaderWorkerSet.
type Cluster struct {
	// Admin may do anything. The others have the shipped roles of the operator, the election
	// controller and a candidate.
	Admin, Operator, Elector, Candidate *rest.Config
	// Client is the admin's, with no cache.
	Client client.WithWatch

	env *envtest.Environment
}

// A Mode is how much of coordinated leader election the API server has itself.
type Mode int

// A default server has none.
const (
	Default Mode = iota
	// NativeAPI serves candidates, and does not elect or keep a Lease's strategy.
	NativeAPI
	// GateOn does all three.
	GateOn
)

// Start takes the manifests from a checkout, and the programs from its bin/tools or
// from $KUBEBUILDER_ASSETS.
func Start(ctx context.Context, checkout string, mode Mode) (_ *Cluster, err error) {
	tools := filepath.Join(checkout, "bin", "tools")
	binaries, crds := cmp.Or(os.Getenv("KUBEBUILDER_ASSETS"), tools), []string{filepath.Join(checkout, "deploy", "crds"), filepath.Join(tools, "lws-crds")}
	for _, path := range append([]string{filepath.Join(binaries, "kube-apiserver"), filepath.Join(binaries, "etcd")}, crds...) {
		if _, err := os.Stat(path); err != nil { //nolint:gosec // It is the user's own setting.
			return nil, fmt.Errorf(`%w; run "make kube" in a checkout`, err)
		}
	}
	ctrllog.SetLogger(logr.Discard())
	c := &Cluster{env: &envtest.Environment{
		BinaryAssetsDirectory: binaries, CRDDirectoryPaths: crds, UseExistingCluster: new(false),
		ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute,
		CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: time.Minute},
	}}
	flags := c.env.ControlPlane.GetAPIServer().Configure().Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement")
	if mode != Default {
		flags.Set("runtime-config", "coordination.k8s.io/v1beta1=true")
	}
	if mode == GateOn {
		flags.Set("feature-gates", "CoordinatedLeaderElection=true")
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.Close())
		}
	}()
	if c.Admin, err = c.env.Start(); err != nil {
		return nil, err
	}
	if c.Client, err = NewClient(c.Admin); err != nil {
		return nil, err
	}
	for path, user := range map[string]**rest.Config{
		"ownership-operator/role.yaml": &c.Operator, "election-controller/role.yaml": &c.Elector, "election-controller/candidate-role.yaml": &c.Candidate,
	} {
		if *user, err = c.addUser(ctx, filepath.Join(checkout, "deploy", path)); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Attach uses a cluster that has the shipped roles. Its users have them in one namespace.
func Attach(ctx context.Context, admin *rest.Config, namespace string) (_ *Cluster, err error) {
	c := &Cluster{Admin: admin}
	if c.Client, err = NewClient(admin); err != nil {
		return nil, err
	}
	for role, user := range map[string]**rest.Config{"ownership-operator": &c.Operator, "election-controller": &c.Elector, "lease-candidate": &c.Candidate} {
		*user = rest.CopyConfig(admin)
		(*user).Impersonate.UserName = role
		err = errors.Join(err, c.Client.Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: role},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role}},
		}))
	}
	return c, err
}

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(clientgoscheme.AddToScheme(scheme), disaggregated.AddToScheme(scheme), candidatev1.AddToScheme(scheme)))
	return scheme
}

// NewClient returns a client with no cache, that knows the types of Tenure and LeaderWorkerSet.
func NewClient(user *rest.Config) (client.WithWatch, error) {
	ctrllog.SetLogger(logr.Discard())
	return client.NewWithWatch(user, client.Options{Scheme: newScheme()})
}

// addUser adds a user who has the ClusterRole in a file, and its name.
func (c *Cluster) addUser(ctx context.Context, path string) (*rest.Config, error) {
	var role rbacv1.ClusterRole
	text, err := os.ReadFile(path) //nolint:gosec // It is the checkout's.
	if err := cmp.Or(err, yaml.UnmarshalStrict(text, &role)); err != nil {
		return nil, err
	}
	user, err := c.env.AddUser(envtest.User{Name: role.Name}, c.Admin)
	if err != nil {
		return nil, err
	}
	return user.Config(), errors.Join(c.Client.Create(ctx, &role), c.Client.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role.Name}},
	}))
}

// Close stops the server and removes its data.
func (c *Cluster) Close() error { return c.env.Stop() }

// NewNamespace makes one and returns its name.
func (c *Cluster) NewNamespace(ctx context.Context) (string, error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "lab-"}}
	err := c.Client.Create(ctx, namespace)
	return namespace.Name, err
}
