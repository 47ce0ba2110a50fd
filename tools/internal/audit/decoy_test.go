package audit

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"
)

func parse(t *testing.T, text string) *object {
	t.Helper()
	o := &object{}
	if err := yaml.Unmarshal([]byte(text), &o.Object); err != nil {
		t.Fatal(err)
	}
	return o
}

func requireSame(t *testing.T, got *object, want string) {
	t.Helper()
	if want := parse(t, want); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got.Object, want.Object)
	}
}

func TestCopyLeavesOutWhatBelongsToTheOriginal(t *testing.T) {
	for original, want := range map[string]string{
		`{apiVersion: batch/v1, kind: Job, metadata: {name: j-OWNER, uid: SELF, labels: {job: SELF, of: OWNER}}, spec: {selector: {matchLabels: {job: SELF}}}}`: `
          {apiVersion: batch/v1, kind: Job, metadata: {name: j-OWNER, labels: {of: ANCHOR}}, spec: {suspend: true, selector: {matchLabels: {}}}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: s, uid: SELF}, spec: {clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1], ports: [{port: 1, nodePort: 30001}]}}`: `
          {apiVersion: v1, kind: Service, metadata: {name: s}, spec: {ports: [{port: 1}]}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: s, uid: SELF}, spec: {clusterIP: None}}`: `
          {apiVersion: v1, kind: Service, metadata: {name: s}, spec: {clusterIP: None}}`,
	} {
		got := copyOf(parse(t, original), "OWNER", foreignReferences("ANCHOR"))
		if !controls("ANCHOR", got) {
			t.Errorf("the anchor does not control %v", got)
		}
		got.SetOwnerReferences(nil)
		requireSame(t, got, want)
	}
}

func TestDecoyDiffersFromWhatTheOperatorWants(t *testing.T) {
	const (
		mark     = `"` + marker + `": decoy`
		metadata = `metadata: {labels: {app: a, ` + mark + `}, annotations: {` + mark + `}}`
	)
	for _, test := range []struct{ kind, exact, want string }{
		{
			"apiVersion: apps/v1, kind: Deployment", `spec: {replicas: 3, template: {spec: {containers: [{image: app}]}}}`,
			`spec: {replicas: 0, template: {metadata: {annotations: {` + mark + `}}, spec: {containers: [{image: decoy.invalid/tenure-audit}]}}}`,
		},
		{"apiVersion: a/v1, kind: App", `spec: {replicas: 0}`, `spec: {replicas: 1}`},
		{"apiVersion: a/v1, kind: App", `spec: text`, `spec: text`},
		{"apiVersion: v1, kind: ConfigMap", `data: {a: b}`, `data: {a: decoy}`},
		{"apiVersion: v1, kind: Secret", `data: {a: Yg==}`, `data: {a: e30=}`},
		{"apiVersion: v1, kind: Service", `spec: {selector: {app: a}}`, `spec: {selector: {app: a, ` + mark + `}}`},
	} {
		exact := parse(t, "{"+test.kind+", metadata: {labels: {app: a}, annotations: {hash: h}}, "+test.exact+"}")
		requireSame(t, altered(exact), "{"+test.kind+", "+metadata+", "+test.want+"}")
	}
}
