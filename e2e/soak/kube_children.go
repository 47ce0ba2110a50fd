package soak

import (
	"cmp"
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"
)

// bystander is the UID of an owner that no program works for, so its children must never change.
const bystander = types.UID("bystander")

// A childHistory is every change to the sets' children. No set of the soak ever needs to adopt or
// delete a child, and no two sets ask for the same replicas. So each change shows whom it was made for.
type childHistory struct {
	mu        sync.Mutex
	changes   []childChange
	wantedBy  map[int32]types.UID // the set that asked for a number of replicas
	collected map[types.UID]bool  // the children that the soak has deleted itself
}

type childChange struct {
	event           watch.EventType
	name            string
	uid, controller types.UID
	replicas        *int32 // nil for a Service
}

func newChildHistory() *childHistory {
	return &childHistory{wantedBy: map[int32]types.UID{}, collected: map[types.UID]bool{}}
}

func (h *childHistory) want(set types.UID, replicas int32) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.wantedBy[replicas] = set
}

func (h *childHistory) expectDeletion(child types.UID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.collected[child] = true
}

func (h *childHistory) add(event watch.EventType, obj client.Object) {
	change := childChange{event: event, name: obj.GetName(), uid: obj.GetUID(), controller: cmp.Or(metav1.GetControllerOf(obj), &metav1.OwnerReference{}).UID}
	if child, ok := obj.(*lwsv1.LeaderWorkerSet); ok {
		change.replicas = child.Spec.Replicas
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.changes = append(h.changes, change)
}

func (h *childHistory) count() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.changes)
}

func (h *childHistory) violations() (problems []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	controllers := map[types.UID]types.UID{}
	for _, c := range h.changes {
		var how string
		switch {
		case c.event != watch.Added && c.controller != controllers[c.uid]:
			how = "taken over"
		case c.event == watch.Deleted && !h.collected[c.uid]:
			how = "deleted"
		case c.event == watch.Modified && c.controller == bystander:
			how = "changed"
		case c.replicas != nil && h.wantedBy[*c.replicas] != c.controller:
			how = fmt.Sprintf("scaled to %d", *c.replicas)
		}
		if controllers[c.uid] = c.controller; how != "" {
			problems = append(problems, fmt.Sprintf("another owner's child was touched: %s was %s", c.name, how))
		}
	}
	return problems
}
