package ownership

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// memory is how long a write is remembered at least, and half of how long at most.
const memory = 5 * time.Minute

// older reports whether version a is known to be before b.
func older(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order < 0
}

// A write is the last that an owner made to a name.
type write struct {
	// version is the one written, or if deleted, the last one before that.
	version            string
	deleted, mayBeGone bool

	at     time.Time
	seenIn map[view]bool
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
	if last := j.owners[owner][n]; last == nil || !older(w.version, last.version) {
		j.owners[owner][n] = w
	}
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
		return w.mayBeGone || w.seenIn[t.view]
	case older(obj.GetResourceVersion(), w.version), w.deleted && obj.GetResourceVersion() == w.version:
		return false
	}
	if w.seenIn == nil {
		w.seenIn = map[view]bool{}
	}
	w.seenIn[t.view] = true
	return true
}

// gone notes that the server has nothing at a name, as of a read that began at since.
func (j *journal) gone(owner types.UID, n name, since time.Time) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if w := j.owners[owner][n]; w != nil && w.at.Before(since) {
		w.deleted, w.mayBeGone = true, true
	}
}
