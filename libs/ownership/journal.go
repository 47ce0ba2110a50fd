package ownership

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// memory is how long a write is remembered at least, and half of how long at most.
const memory = 5 * time.Minute

// older reports whether version a is known to be before b.
func older(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order < 0
}

// An outcome is what a write left of its object.
type outcome int

const (
	stored  outcome = iota
	held            // deleted, and waiting for a finalizer
	deleted         // gone, or soon to be
	gone
	unsure // no answer came
)

// A write is the last that an owner made to a name.
type write struct {
	// identity has the version that was written or, where the server tells none, the one before.
	identity
	outcome outcome

	at     time.Time
	seenIn map[view]bool
}

// leftBy returns the write that the server answered with obj.
func leftBy(obj client.Object) *write {
	w := &write{identity: identityOf(obj)}
	// Removing the last finalizer deletes the object, and the answer is its last version.
	if obj.GetDeletionTimestamp() != nil && len(obj.GetFinalizers()) == 0 && ptr.Deref(obj.GetDeletionGracePeriodSeconds(), 0) == 0 {
		w.outcome = gone
	}
	return w
}

// shownBy reports whether obj is from after the write.
func (w *write) shownBy(obj client.Object) bool {
	switch {
	case w.outcome == unsure, older(obj.GetResourceVersion(), w.version):
		return false
	case w.outcome == stored, obj.GetUID() != w.uid:
		return true
	default:
		return w.outcome != gone && obj.GetDeletionTimestamp() != nil
	}
}

// A journal holds recent writes, by owner.
type journal struct {
	mu     sync.Mutex
	owners map[types.UID]map[name]*write
	swept  time.Time
}

func (j *journal) add(owner types.UID, n name, w *write) {
	j.mu.Lock()
	defer j.mu.Unlock()
	w.at = time.Now()
	if w.at.Sub(j.swept) > memory {
		j.swept = w.at
		maps.DeleteFunc(j.owners, func(_ types.UID, writes map[name]*write) bool {
			maps.DeleteFunc(writes, func(_ name, old *write) bool { return w.at.Sub(old.at) > memory })
			return len(writes) == 0
		})
	}
	if j.owners == nil {
		j.owners = map[types.UID]map[name]*write{}
	}
	if j.owners[owner] == nil {
		j.owners[owner] = map[name]*write{}
	}
	// Concurrent writes can be answered out of order.
	if last := j.owners[owner][n]; last != nil && older(w.version, last.version) {
		if w.outcome == stored {
			return
		}
		w.version = last.version
	}
	j.owners[owner][n] = w
}

// written returns the names of a kind that the owner has written.
func (j *journal) written(owner types.UID, v view) (names []name) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for n := range j.owners[owner] {
		if n.kind == v.gvk.GroupKind() {
			names = append(names, n)
		}
	}
	return names
}

// current reports whether obj, which may be nil, is at least as new as the owner's
// last write to t.
func (j *journal) current(owner types.UID, t target, obj client.Object) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	w := j.owners[owner][t.name]
	switch {
	case w == nil || time.Since(w.at) > memory:
		return true
	case obj == nil:
		// Not there yet, or no longer? A cache that has shown it does not go back.
		return w.outcome == deleted || w.outcome == gone || w.seenIn[t.view]
	case !w.shownBy(obj):
		return false
	}
	if w.seenIn == nil {
		w.seenIn = map[view]bool{}
	}
	w.seenIn[t.view] = true
	return true
}

// deleted reports whether the owner at n has deleted itself.
func (j *journal) deleted(owner types.UID, n name) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	w := j.owners[owner][n]
	return w != nil && w.uid == owner && w.outcome != stored && w.outcome != unsure
}

// unsure reports whether only the server can tell what came of the last write.
func (j *journal) unsure(owner types.UID, n name) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	w := j.owners[owner][n]
	return w != nil && w.outcome == unsure
}

// confirm takes what the server has at a name, which may be nil, from a read that began at since.
func (j *journal) confirm(owner types.UID, n name, obj client.Object, since time.Time) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch w := j.owners[owner][n]; {
	case w == nil || !w.at.Before(since):
	case obj == nil:
		w.outcome = gone
	case !w.shownBy(obj):
		w.identity, w.outcome = identityOf(obj), stored
	}
}
