package audit

import (
	"strings"
	"testing"
)

const (
	app     = "apiVersion: example.com/v1\nkind: App\nmetadata: {name: shop}\nspec: {replicas: 2}\n"
	queue   = "apiVersion: example.com/v1\nkind: Queue\nmetadata: {name: shop}\n"
	support = "apiVersion: v1\nkind: Secret\nmetadata: {name: key}\n"
)

func TestManifestHasOneOwner(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split(support+"---\n"+app, ""), "\x00") + "\x00"
	for name, test := range map[string]struct{ text, owner, want string }{
		"one object":        {support, "", "Secret/key with "},
		"supporting object": {"# note\n---\n" + app + "---\n" + support + "---\n", "", "App/shop with Secret/key"},
		"chosen by kind":    {app + "---\n" + queue, "queue", "Queue/shop with App/shop"},
		"chosen by name":    {app + "---\n" + support, "Secret/key", "Secret/key with App/shop"},
		"CRLF":              {strings.ReplaceAll(support+"---\n"+app, "\n", "\r\n"), "", "App/shop with Secret/key"},
		"CR":                {strings.ReplaceAll(support+"---\n"+app, "\n", "\r"), "", "App/shop with Secret/key"},
		"byte order mark":   {"\ufeff" + app, "", "App/shop with "},
		"merge key":         {app + "a: &a {b: 1}\nc: {<<: *a, b: 2}", "", "App/shop with "},
		"JSON with tabs":    {"{\n\t\"apiVersion\": \"a/v1\",\n\t\"kind\": \"App\",\n\t\"metadata\": {\"name\": \"x\"}\n}", "", "App/x with "},
		"UTF-16":            {utf16, "", "App/shop with Secret/key"},
		"JSON List":         {`{"apiVersion":"v1","kind":"List","items":[{"apiVersion":"a/v1","kind":"App","metadata":{"name":"x"}}]}`, "", "App/x with "},
	} {
		m, err := ReadManifest(strings.NewReader(test.text), test.owner)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := describe(m.owner) + " with " + describeAll(m.supporting); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestBadManifestIsRefusedWithTheCause(t *testing.T) {
	for _, test := range []struct{ text, owner, want string }{
		{"# nothing\n", "", "no object"},
		{app + "---\nkind: [", "", "document 2"},
		{app + support, "", "already defined"}, // The separator is missing.
		{"{apiVersion: a/v1, kind: App, metadata: {name: a}}\n{kind: App}", "", "document 2"},
		{"just text", "", "needs apiVersion and kind"},
		{"apiVersion: v1\nkind: Secret\nmetadata: {name: 7}", "", "metadata.name"},
		{app + "---\n" + app, "", "App/shop appears twice"},
		{app + "---\n" + queue, "", "--owner KIND/NAME: it has App/shop, Queue/shop"},
		{app, "Queue", "matches none of App/shop"},
	} {
		if _, err := ReadManifest(strings.NewReader(test.text), test.owner); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q: got %v, want %q", test.text, err, test.want)
		}
	}
}

func TestExportedResourceCanBeCreatedAgain(t *testing.T) {
	m, err := ReadManifest(strings.NewReader(`{apiVersion: a/v1, kind: App, spec: {seed: 9007199254740993, a: yes, b: "no", day: 2020-01-01}, status: {ready: true},
  metadata: {name: x, namespace: prod, uid: u, resourceVersion: "7", finalizers: [f], ownerReferences: [{uid: o}], labels: {a: b}}}`), "")
	if err != nil {
		t.Fatal(err)
	}
	requireSame(t, m.owner, `{apiVersion: a/v1, kind: App, spec: {seed: 9007199254740993, a: true, b: "no", day: "2020-01-01"}, metadata: {name: x, labels: {a: b}}}`)
}

func TestGeneratedNameIsChosenOnce(t *testing.T) {
	m, err := ReadManifest(strings.NewReader(`{apiVersion: a/v1, kind: App, metadata: {generateName: x-}}`), "")
	if err != nil || len(m.owner.GetName()) != len("x-abcde") || m.owner.GetGenerateName() != "" {
		t.Errorf("got %v and %v", m.owner, err)
	}
}
