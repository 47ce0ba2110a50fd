//go:build kind

package kind_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness/kind"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

// In TLS 1.3 a client learns that it was refused only after the handshake, so its first write may
// find the connection closed before it has read the reason.
var refusal = regexp.MustCompile("certificate required|broken pipe|connection reset")

func TestMutualTLSRefusesAClientWithoutACertificate(t *testing.T) {
	const namespace = "tenure-mtls"
	home := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
	t.Cleanup(func() { _ = cluster.Client.Delete(suite, home) }) // Runs after the fixture has saved the logs.
	f := newFixture(t)
	f.Until("an earlier run's namespace is gone", func() bool { return apierrors.IsNotFound(f.Get(f.Ctx, client.ObjectKeyFromObject(home), home)) })
	programs := []string{"etcd", "tso", "scheduling"}
	names := []string{"*.etcd." + namespace + ".svc.cluster.local"}
	for _, name := range programs {
		names = append(names, "*."+name+"."+namespace+".svc")
	}
	certs, files := claimtest.NewCerts(t, names...), map[string][]byte{}
	for name, path := range map[string]string{"ca.crt": certs.CA, "tls.crt": certs.Cert, "tls.key": certs.Key} {
		content, err := os.ReadFile(path) //nolint:gosec // It is the test's own.
		f.Must(err)
		files[name] = content
	}

	objects, err := cluster.Render("overlays/mtls")
	f.Must(err)
	f.Must(cluster.Apply(f.Ctx, objects[:1]))
	for _, name := range programs {
		f.Must(f.Create(f.Ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name + "-tls"}, Type: corev1.SecretTypeTLS, Data: files}))
	}
	f.Must(cluster.Apply(f.Ctx, objects))
	for _, name := range programs {
		f.Must(cluster.AwaitRollout(f.Ctx, &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}))
	}

	t.Run("clients", func(t *testing.T) {
		for _, tc := range []struct{ name, command, change, address, prefix string }{
			{"etcd", "members", "", "--endpoints=etcd-0.etcd." + namespace + ".svc:2379", "--"},
			{"tso", "ts get", "", "--addr=tso-0.tso." + namespace + ".svc:3379", "--service-"},
			{"scheduling", "stores", "drain 1", "--addr=scheduling-0.scheduling." + namespace + ".svc:3479", "--service-"},
		} {
			t.Run(tc.name, func(t *testing.T) {
				t.Parallel()
				f := newSubtestFixture(t)
				run := func(command string, flags ...string) (status int, log string) {
					spec := kind.NewPod(namespace, "client", "tenure", slices.Concat(strings.Fields(command), []string{tc.address, tc.prefix + "cacert=/tls/ca.crt"}, flags)...)
					kind.Mount(spec, "/tls", corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: tc.name + "-tls"}})
					pod, err := kind.StartPod(f.Ctx, cluster.Kube, spec)
					f.Must(err)
					var output strings.Builder
					status, err = pod.Follow(f.Ctx, &output)
					f.Must(err)
					return status, output.String()
				}
				certificate := []string{tc.prefix + "cert=/tls/tls.crt", tc.prefix + "key=/tls/tls.key"}
				if status, log := run(tc.command, certificate...); status != 0 {
					t.Errorf("with a certificate, it exited with status %d: %s", status, log)
				}
				if tc.change != "" {
					if status, log := run(tc.change, certificate...); status != 3 || !strings.Contains(log, "--admins") {
						t.Errorf("a change by a client that is no admin exited with status %d: %s", status, log)
					}
				}
				if status, log := run(tc.command, "--timeout=4s"); status == 0 || !refusal.MatchString(log) {
					t.Errorf("without one, it exited with status %d: %s", status, log)
				}
			})
		}
	})
}
