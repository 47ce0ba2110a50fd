package audit

import (
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/watch"
)

const (
	createOwner = `tenure-audit {spec: {size: 1}}`
	controlled  = `{metadata: {ownerReferences: [{uid: OWNER, controller: true}]}}`
	referring   = `{metadata: {ownerReferences: [{uid: OWNER}]}}`
)

func childNames(children []child) (names []string) {
	for _, c := range children {
		names = append(names, c.original.GetName())
	}
	return names
}

func TestChildrenAreWhatTheOperatorMadeForTheOwner(t *testing.T) {
	h := &history{}
	owner := script(t, h, "OWNER", createOwner, `finisher {metadata: {finalizers: [f]}}`, `scan {metadata: {labels: {a: b}}}`)
	script(t, h, "shared", "op "+referring)
	if got := childNames(h.children(owner)); !slices.Equal(got, []string{"shared"}) {
		t.Errorf("with only a plain reference, the children are %v", got)
	}

	script(t, h, "child", "op "+controlled, `binder {spec: {volume: v}}`)
	script(t, h, "grandchild", `other {metadata: {ownerReferences: [{uid: child, controller: true}]}}`)
	script(t, h, "supporting", createOwner, "op "+controlled)
	h.add(watch.Modified, parse(t, `{metadata: {name: older, uid: older, ownerReferences: [{uid: OWNER, controller: true}]}}`))
	children := h.children(owner)
	if got := childNames(children); !slices.Equal(got, []string{"child"}) || children[0].original.Object["spec"] != nil {
		t.Errorf("the children are %v, want only the first version of child", got)
	}
	if got := operatorManagers(owner, children); !slices.Equal(got, []string{"finisher", "op"}) {
		t.Errorf("the operator's managers are %v", got)
	}
}

func TestOnlyTheOperatorReacts(t *testing.T) {
	for write, want := range map[string]string{
		`scan {metadata: {labels: {a: b}}}`: "",
		`op {metadata: {finalizers: [f]}}`:  "wrote to the owner",
		`op2/status {status: {ok: true}}`:   "wrote the owner's status",
	} {
		h := &history{}
		if got := h.reaction(script(t, h, "OWNER", createOwner, write), []string{"op"}); got != want {
			t.Errorf("%s: got %q, want %q", write, got, want)
		}
	}
	for about, want := range map[string]string{"OWNER": "recorded an Event", "EARLIER": ""} {
		h := &history{}
		h.add(watch.Added, parse(t, `{apiVersion: v1, kind: Event, metadata: {uid: E}, involvedObject: {uid: `+about+`}}`))
		if got := h.reaction(script(t, h, "OWNER", createOwner), nil); got != want {
			t.Errorf("an Event about %s: got %q, want %q", about, got, want)
		}
	}
}

func TestStatusAndStrangersDoNotProlongAWait(t *testing.T) {
	h := &history{}
	owner := script(t, h, "OWNER", createOwner, `op/status {status: {beat: 1}}`)
	if h.isActivity(owner, false) || !h.isActivity(owner, true) {
		t.Error("status must count only when it is asked for")
	}
	if h.isActivity(script(t, h, "lease", `op {spec: {renewed: 1}}`), true) || !h.isActivity(script(t, h, "child", "op "+controlled), false) {
		t.Error("a child must count, and an unrelated object must not")
	}
}

func TestWaitEndsOnceSettledOrAtTheTimeout(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(int64(second), 0) }
	w := waiter{settle: 2 * time.Second, timeout: 30 * time.Second}
	for name, test := range map[string]struct{ met, activity, want time.Time }{
		"never met":      {time.Time{}, at(29), at(30)},
		"no activity":    {at(5), time.Time{}, at(7)},
		"later activity": {at(5), at(6), at(8)},
		"never quiet":    {at(5), at(34), at(35)},
	} {
		if got := w.deadline(at(0), test.met, test.activity); !got.Equal(test.want) {
			t.Errorf("%s: got %d, want %d", name, got.Unix(), test.want.Unix())
		}
	}
}

func TestGeneratedNamesAreToldFromOrdinals(t *testing.T) {
	for name, want := range map[string]bool{"db-x7k2p": true, "db-0": false} {
		if got := (child{original: parse(t, `{metadata: {generateName: db-, name: `+name+`}}`)}).hasGeneratedName(); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
