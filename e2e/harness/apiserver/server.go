// Package apiserver runs a real Kubernetes API server for races, tests and benchmarks. The server
// runs alone: no pods start, and with no garbage collector, children outlive their owners.
package apiserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-logr/logr"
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

// discardLogs keeps controller-runtime from printing a stack trace for want of a logger. SetLogger is not
// safe for concurrent use.
var discardLogs = sync.OnceFunc(func() { ctrllog.SetLogger(logr.Discard()) })

// A Server is an API server with the CRDs of Tenure and LeaderWorkerSet.
type Server struct {
	// Admin may do anything. The other users have the roles that deploy/ gives to those programs.
	Admin, Operator, ElectionController, Candidate *rest.Config
	// Client acts as Admin, and has no cache.
	Client client.WithWatch

	env *envtest.Environment
}

// A Mode says how much of Kubernetes' own coordinated leader election the server has turned on.
type Mode int

const (
	// Default has coordinated leader election turned off.
	Default Mode = iota
	// NativeAPI serves LeaseCandidates, but does not elect and does not store a Lease's strategy.
	NativeAPI
	// GateOn also turns the feature gate on, so the server serves LeaseCandidates, elects holders
	// and stores a Lease's strategy.
	GateOn
)

// Start starts a server. It takes the manifests from a checkout, and the binaries from
// $KUBEBUILDER_ASSETS or the checkout's bin/tools.
func Start(ctx context.Context, checkout string, mode Mode) (_ *Server, err error) {
	tools := filepath.Join(checkout, "bin", "tools")
	binaries, crds := cmp.Or(os.Getenv("KUBEBUILDER_ASSETS"), tools), []string{filepath.Join(checkout, "deploy", "crds"), filepath.Join(tools, "lws-crds")}
	for _, path := range append([]string{filepath.Join(binaries, "kube-apiserver"), filepath.Join(binaries, "etcd")}, crds...) {
		if _, err := os.Stat(path); err != nil { //nolint:gosec // It is the user's own setting.
			return nil, fmt.Errorf(`%w; run "make kube" in a checkout`, err)
		}
	}
	discardLogs()
	s := &Server{env: &envtest.Environment{
		BinaryAssetsDirectory: binaries, CRDDirectoryPaths: crds, UseExistingCluster: new(false),
		ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute,
		CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: time.Minute},
	}}
	flags := s.env.ControlPlane.GetAPIServer().Configure().Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement")
	if mode != Default {
		flags.Set("runtime-config", "coordination.k8s.io/v1beta1=true")
	}
	if mode == GateOn {
		flags.Set("feature-gates", "CoordinatedLeaderElection=true")
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	if s.Admin, err = s.env.Start(); err != nil {
		return nil, err
	}
	if s.Client, err = NewClient(s.Admin); err != nil {
		return nil, err
	}
	for path, user := range map[string]**rest.Config{
		"ownership-operator/role.yaml": &s.Operator, "election-controller/role.yaml": &s.ElectionController, "election-controller/candidate-role.yaml": &s.Candidate,
	} {
		if *user, err = s.addUser(ctx, filepath.Join(checkout, "deploy", path)); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// StartPeer starts another server on the etcd of s, with further flags. Only its Admin and Client are set.
func (s *Server) StartPeer(flags map[string]string) (_ *Server, err error) {
	peer := &Server{env: &envtest.Environment{
		BinaryAssetsDirectory: s.env.BinaryAssetsDirectory, UseExistingCluster: new(false),
		ControlPlaneStartTimeout: s.env.ControlPlaneStartTimeout, ControlPlaneStopTimeout: s.env.ControlPlaneStopTimeout,
	}}
	arguments := peer.env.ControlPlane.GetAPIServer().Configure().Set("etcd-servers", "http://"+s.EtcdAddress())
	for name, value := range flags {
		arguments.Set(name, value)
	}
	if peer.Admin, err = peer.env.Start(); err == nil {
		peer.Client, err = NewClient(peer.Admin)
	}
	if err != nil {
		return nil, errors.Join(err, peer.Close())
	}
	return peer, nil
}

// ReplicaCommand returns the command line of another server that has the etcd and the keys of s, and so
// accepts the same users. Unlike a peer, it is for the caller to run, kill and run again.
func (s *Server) ReplicaCommand(port string) []string {
	server := s.env.ControlPlane.GetAPIServer()
	return append([]string{server.Path}, server.Configure().AsStrings(map[string][]string{
		"bind-address": {server.Address}, "secure-port": {port}, "cert-dir": {server.CertDir}, "etcd-servers": {"http://" + s.EtcdAddress()},
		"authorization-mode": {"RBAC"}, "service-cluster-ip-range": {"10.0.0.0/24"},
		"service-account-issuer":           {server.SecureServing.URL("https", "/").String()},
		"service-account-key-file":         {filepath.Join(server.CertDir, "sa-signer.crt")},
		"service-account-signing-key-file": {filepath.Join(server.CertDir, "sa-signer.key")},
	})...)
}

// EtcdAddress returns the host and port of the server's etcd.
func (s *Server) EtcdAddress() string { return s.env.ControlPlane.Etcd.URL.Host }

// Attach uses a running cluster that has the roles in deploy/. It grants them in one namespace.
func Attach(ctx context.Context, admin *rest.Config, namespace string) (_ *Server, err error) {
	s := &Server{Admin: admin}
	if s.Client, err = NewClient(admin); err != nil {
		return nil, err
	}
	for role, user := range map[string]**rest.Config{"ownership-operator": &s.Operator, "election-controller": &s.ElectionController, "lease-candidate": &s.Candidate} {
		*user = rest.CopyConfig(admin)
		(*user).Impersonate.UserName = role
		err = errors.Join(err, s.Client.Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: role},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role}},
		}))
	}
	return s, err
}

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(clientgoscheme.AddToScheme(scheme), disaggregated.AddToScheme(scheme), candidatev1.AddToScheme(scheme)))
	return scheme
}

// NewClient returns a client with no cache, that knows the types of Tenure and LeaderWorkerSet.
func NewClient(user *rest.Config) (client.WithWatch, error) {
	discardLogs()
	return client.NewWithWatch(user, client.Options{Scheme: newScheme()})
}

// addUser creates the ClusterRole in a file, and a user of the same name who has that role.
func (s *Server) addUser(ctx context.Context, path string) (*rest.Config, error) {
	var role rbacv1.ClusterRole
	text, err := os.ReadFile(path) //nolint:gosec // A file of the checkout.
	if err := cmp.Or(err, yaml.UnmarshalStrict(text, &role)); err != nil {
		return nil, err
	}
	user, err := s.env.AddUser(envtest.User{Name: role.Name}, s.Admin)
	if err != nil {
		return nil, err
	}
	return user.Config(), errors.Join(s.Client.Create(ctx, &role), s.Client.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role.Name}},
	}))
}

// Close stops the server and removes its data.
func (s *Server) Close() error { return s.env.Stop() }
