package placement

import (
	"iter"

	"github.com/google/btree"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// An index is the region map: it finds regions by id and by key. Its regions never overlap.
type index struct {
	byID  map[uint64]*region
	byKey *btree.BTreeG[*region]
	// unmatchedEnds holds the keys at which a region starts or ends without a neighbour. The empty
	// key stands for both ends of the key space, so the set is empty when the regions leave no gap.
	unmatchedEnds map[string]struct{}
	// keyBytesLeft is maxKeyBytes minus the total size of the regions' start and end keys.
	keyBytesLeft int
}

func newIndex() index {
	return index{
		byID:          map[uint64]*region{},
		byKey:         btree.NewG(32, func(a, b *region) bool { return a.start < b.start }),
		unmatchedEnds: map[string]struct{}{},
		keyBytesLeft:  maxKeyBytes,
	}
}

func (x *index) add(r *region) {
	x.byID[r.id] = r
	x.byKey.ReplaceOrInsert(r)
	x.keyBytesLeft -= r.keyBytes()
	x.toggleEnds(r)
}

func (x *index) remove(r *region) {
	delete(x.byID, r.id)
	x.byKey.Delete(r)
	x.keyBytesLeft += r.keyBytes()
	x.toggleEnds(r)
}

func (x *index) toggleEnds(r *region) {
	for _, key := range [...]string{r.start, r.end} {
		if _, ok := x.unmatchedEnds[key]; ok {
			delete(x.unmatchedEnds, key)
		} else {
			x.unmatchedEnds[key] = struct{}{}
		}
	}
}

// complete reports whether every key is in a region.
func (x *index) complete() bool { return len(x.byID) > 0 && len(x.unmatchedEnds) == 0 }

// replacedBy yields the regions that a report would replace: the one with its id, and those that it
// overlaps.
func (x *index) replacedBy(report *pb.Region) iter.Seq[*region] {
	return func(yield func(*region) bool) {
		same, end := x.byID[report.GetId()], string(report.GetEndKey())
		if same != nil && !yield(same) {
			return
		}
		for r := range x.from(string(report.GetStartKey())) {
			if (end != "" && r.start >= end) || (r != same && !yield(r)) {
				return
			}
		}
	}
}

// from yields regions in key order. It starts at the region that contains key or, if there is none,
// at the first region after key.
func (x *index) from(key string) iter.Seq[*region] {
	return func(yield func(*region) bool) {
		first := &region{start: key}
		x.byKey.DescendLessOrEqual(first, func(r *region) bool {
			if r.end == "" || key < r.end {
				first = r
			}
			return false
		})
		x.byKey.AscendGreaterOrEqual(first, yield)
	}
}
