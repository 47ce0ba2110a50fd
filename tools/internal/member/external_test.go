package member

import (
	"bytes"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

const awkward = `a "b" 'c' $(d) ${e} $$ \f ` + "`g`" + ` #h: !i; é`

func render(t *testing.T, format Format) (*Settings, string) {
	t.Helper()
	files := transport.TLSInfo{CertFile: "/pki/a b.pem", KeyFile: "/pki/key.pem"}
	s := &Settings{Name: awkward, DataDir: "/data/" + awkward, Client: Side{TLS: files}, Peer: Side{TLS: files, Advertise: []string{"https://[::1]:2380"}}}
	var out bytes.Buffer
	if err := (&External{Settings: s, Format: format, Image: "etcd:v3", Out: &out}).Start(t.Context(), "a=b"); err != nil {
		t.Fatal(err)
	}
	return s, out.String()
}

func shell(t *testing.T, script string) []string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "sh", "-c", script).Output() //nolint:gosec // The test is how a shell parses it.
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
}

func TestTextSurvivesTheShell(t *testing.T) {
	s, env := render(t, Env)
	got := shell(t, env+`printf '%s\n' "$ETCD_NAME" "$ETCD_DATA_DIR" "$ETCD_INITIAL_ADVERTISE_PEER_URLS" "$ETCD_PEER_CERT_FILE"`)
	if want := []string{s.Name, s.DataDir, s.Peer.Advertise[0], s.Peer.TLS.CertFile}; !slices.Equal(got, want) {
		t.Errorf("the variables are %q, want %q", got, want)
	}
	s, flags := render(t, Flags)
	if got := shell(t, `printf '%s\n' `+flags); !slices.Equal(got, s.args("a=b")) {
		t.Errorf("the flags are %q", got)
	}
}

func TestPodKeepsTextAndMountsEachPathOnce(t *testing.T) {
	s, text := render(t, Pod)
	var p corev1.Pod
	if err := yaml.UnmarshalStrict([]byte(text), &p); err != nil {
		t.Fatal(err)
	}
	c := p.Spec.Containers[0]
	// The kubelet turns $$ into $, and expands a $( that is left.
	if arg := c.Command[1]; strings.Contains(strings.ReplaceAll(arg, "$$", ""), "$") || strings.ReplaceAll(arg, "$$", "$") != "--name="+awkward {
		t.Errorf("the first flag is %q", arg)
	}
	var mounted []string
	for i, m := range c.VolumeMounts {
		if v := p.Spec.Volumes[i]; v.Name != m.Name || v.HostPath.Path != m.MountPath || m.ReadOnly == (m.MountPath == s.DataDir) {
			t.Errorf("%+v is mounted as %+v", v, m)
		}
		mounted = append(mounted, m.MountPath)
	}
	if want := []string{s.DataDir, "/pki/a b.pem", "/pki/key.pem"}; !slices.Equal(mounted, want) {
		t.Errorf("mounts %q, want %q", mounted, want)
	}
}
