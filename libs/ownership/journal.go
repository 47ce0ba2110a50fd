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

// A write is remembered for between one and two retention periods.
const retention = 5 * time.Minute

// older reports whether version a is known to be before b.
func older(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order < 0
}

// An outcome is the state in which a write left its object.
type outcome int

const (
	stored     outcome = iota
	finalizing         // deleted, and waiting for a finalizer
	deleted            // deleted, but it may still be terminating
	gone               // no longer stored
	unanswered         // no reply or a 5xx error, so it may or may not have been applied
)

// A write is an owner's most recent write to one name.
type write struct {
	// identity has the resourceVersion that the write produced. If the server's reply had none, it
	// has the one from before the write.
	identity
	outcome outcome

	at     time.Time
	seenIn map[view]bool
}

// writeFromReply describes a write from the object that the server returned for it.
func writeFromReply(obj client.Object) *write {
	w := &write{identity: identityOf(obj)}
	// Removing the last finalizer deletes the object, and the server replies with its last version.
	if obj.GetDeletionTimestamp() != nil && len(obj.GetFinalizers()) == 0 && ptr.Deref(obj.GetDeletionGracePeriodSeconds(), 0) == 0 {
		w.outcome = gone
	}
	return w
}

// visibleIn reports whether obj is at least as new as the write.
func (w *write) visibleIn(obj client.Object) bool {
	switch {
	case w.outcome == unanswered, older(obj.GetResourceVersion(), w.version):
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
	if w.at.Sub(j.swept) > retention {
		j.swept = w.at
		maps.DeleteFunc(j.owners, func(_ types.UID, writes map[name]*write) bool {
			maps.DeleteFunc(writes, func(_ name, old *write) bool { return w.at.Sub(old.at) > retention })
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

// writtenNames returns the names of a kind that the owner has written.
func (j *journal) writtenNames(owner types.UID, v view) (names []name) {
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
	case w == nil || time.Since(w.at) > retention:
		return true
	case obj == nil:
		// The object may not have reached the cache yet, or may have been deleted since. If this
		// cache has already shown the write, the object was deleted: a cache never goes back in
		// time.
		return w.outcome == deleted || w.outcome == gone || w.seenIn[t.view]
	case !w.visibleIn(obj):
		return false
	}
	if w.seenIn == nil {
		w.seenIn = map[view]bool{}
	}
	w.seenIn[t.view] = true
	return true
}

// deleted reports whether the owner itself was deleted through a Client for that owner. n is the
// owner's name.
func (j *journal) deleted(owner types.UID, n name) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	w := j.owners[owner][n]
	return w != nil && w.uid == owner && w.outcome != stored && w.outcome != unanswered
}

// unanswered reports whether only the server knows the outcome of the last write.
func (j *journal) unanswered(owner types.UID, n name) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	w := j.owners[owner][n]
	return w != nil && w.outcome == unanswered
}

// confirm corrects the journal with what a read from the server found: obj, or nil for nothing.
// since is when that read began. A write that was recorded after it is kept as it is.
func (j *journal) confirm(owner types.UID, n name, obj client.Object, since time.Time) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch w := j.owners[owner][n]; {
	case w == nil || !w.at.Before(since):
	case obj == nil:
		w.outcome = gone
	case !w.visibleIn(obj):
		w.identity, w.outcome = identityOf(obj), stored
	}
}
