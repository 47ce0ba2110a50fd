package audit

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/watch"
)

// script builds a record with the API server's own field manager. Each step is "MANAGER PATCH", where
// PATCH is a merge patch in YAML, and MANAGER may end in /status. The first step creates the object.
func script(t *testing.T, h *history, uid string, steps ...string) (r *record) {
	t.Helper()
	live, event := parse(t, `{apiVersion: a/v1, kind: Thing}`), watch.Added
	for _, step := range steps {
		who, patch, _ := strings.Cut(step, " ")
		manager, subresource, _ := strings.Cut(who, "/")
		next := live.DeepCopy()
		mergePatch(next.Object, parse(t, patch).Object)
		mergePatch(next.Object, parse(t, fmt.Sprintf(`{metadata: {name: %s, uid: %[1]s}}`, uid)).Object)
		live = update(t, live, next, manager, subresource).(*object)
		r, event = h.add(event, live), watch.Modified
	}
	return r
}

func mergePatch(target, patch map[string]any) {
	for key, value := range patch {
		inner, isMap := value.(map[string]any)
		switch existing := mapAt(target, key); {
		case value == nil:
			delete(target, key)
		case isMap && existing != nil:
			mergePatch(existing, inner)
		default:
			target[key] = value
		}
	}
}

func update(t *testing.T, live, next *object, manager, subresource string) runtime.Object {
	t.Helper()
	kind := live.GroupVersionKind()
	fields, err := managedfields.NewDefaultCRDFieldManager(managedfields.NewDeducedTypeConverter(), oneVersion{}, oneVersion{}, oneVersion{}, kind, kind.GroupVersion(), subresource, nil)
	if err != nil {
		t.Fatal(err)
	}
	updated, err := fields.Update(live, next, manager)
	if err != nil {
		t.Fatal(err)
	}
	return updated
}

// oneVersion is the scheme of a custom resource that has one version and no defaults.
type oneVersion struct{ runtime.ObjectConvertor }

func (oneVersion) ConvertToVersion(o runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return o, nil
}

func (oneVersion) Default(runtime.Object) {}

func (oneVersion) New(kind schema.GroupVersionKind) (runtime.Object, error) {
	o := &object{}
	o.SetGroupVersionKind(kind)
	return o, nil
}

func TestOnlyTheOperatorsChangesAreFindings(t *testing.T) {
	const staging = `tenure-audit {metadata: {labels: {mark: a}, ownerReferences: [{uid: OTHER, controller: true}]}, spec: {replicas: 0, ports: [{port: 1}]}}`
	for name, test := range map[string]struct {
		before, after []string // the writes before and after the owner's creation
		want          string
	}{
		"scaled":               {nil, []string{`op {spec: {replicas: 2}}`, `op {spec: {replicas: 3}}`}, "changed by op [spec.replicas]"},
		"an item of a list":    {nil, []string{`op {spec: {ports: [{port: 2}]}}`}, "changed by op [spec.ports[0].port]"},
		"annotated":            {nil, []string{`op {metadata: {annotations: {a.io/b: c}}}`}, `changed by op [metadata.annotations["a.io/b"]]`},
		"a field removed":      {nil, []string{`op {metadata: {labels: null}}`}, "changed by  [metadata.labels.mark]"},
		"by a second name":     {nil, []string{`op2 {spec: {replicas: 2}}`}, "changed by op2 [spec.replicas]"},
		"changed and put back": {nil, []string{`op {spec: {replicas: 2}}`, `op {spec: {replicas: 0}}`}, "changed by op [spec.replicas]"},
		"terminating":          {nil, []string{`op {metadata: {deletionTimestamp: "2020-01-01T00:00:00Z"}}`}, "deleted by  []"},
		"adopted": {
			nil, []string{`op {spec: {replicas: 2}}`, `op {metadata: {ownerReferences: [{uid: OWNER, controller: true}]}}`},
			"adopted by op [spec.replicas metadata.ownerReferences]",
		},
		"scaled by a program that is also the child's controller": {
			[]string{`op/status {status: {ready: 0}}`}, []string{`op {spec: {replicas: 2}}`}, "changed by op [spec.replicas]",
		},

		"status":                      {nil, []string{`op {status: {ready: 1}}`}, ""},
		"annotated through status":    {nil, []string{`op/status {metadata: {annotations: {revision: "1"}}}`}, ""},
		"a bystander adds":            {nil, []string{`scan {metadata: {finalizers: [f]}}`, `scan {metadata: {finalizers: null}}`}, ""},
		"the autoscaler":              {nil, []string{`kube-controller-manager/scale {spec: {replicas: 1}}`}, ""},
		"active without an owner":     {[]string{`keda {spec: {min: 1}}`}, []string{`keda {spec: {replicas: 1}}`}, ""},
		"the same field as before":    {[]string{`op {spec: {tick: 1}}`}, []string{`op {spec: {tick: 2}}`}, ""},
		"the child's controller adds": {nil, []string{`op {spec: {volume: v}}`, `op/status {status: {bound: true}}`}, ""},
	} {
		n := 1 + len(test.before)
		d := decoy{record: script(t, &history{}, "D", append(append([]string{staging}, test.before...), test.after...)...), beforeOwner: n, beforeStage: n}
		findings, _ := d.changes(Setting{}, "OWNER", []string{"op"})
		var got string
		for _, f := range findings {
			got += fmt.Sprintf("%s by %s %v", f.Action, f.Manager, f.Fields)
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestCheckPassesOnlyOnEvidence(t *testing.T) {
	for _, test := range []struct {
		evidence
		want   Result
		detail string
	}{
		{evidence{reaction: "reacted"}, Passed, "touched no decoy"},
		{evidence{reaction: "reacted", generatedNames: true}, Passed, "names are generated"},
		{evidence{}, NotExercised, "no reaction"},
		{evidence{reaction: "reacted", missing: "refused"}, NotExercised, "refused"},
		{evidence{reaction: "reacted", stuck: []string{"a.io/f"}}, NotExercised, "finalizer a.io/f"},
		{evidence{decoys: 2, findings: 1, missing: "refused", stuck: []string{"f"}}, Failed, "1 of 2"},
	} {
		if got, detail := test.verdict(); got != test.want || !strings.Contains(detail, test.detail) {
			t.Errorf("%+v: got %s: %s", test, got, detail)
		}
	}
}

func TestAuditPassesOnlyIfEveryCheckDoes(t *testing.T) {
	for want, results := range map[Result][2]Result{
		Passed: {Passed, Passed}, Failed: {Passed, Failed}, PartlyExercised: {NotExercised, Passed}, NotExercised: {NotExercised, NotExercised},
	} {
		if got := overall([]Check{{Result: results[0]}, {Result: results[1]}}); got != want {
			t.Errorf("%v: got %s, want %s", results, got, want)
		}
	}
}
