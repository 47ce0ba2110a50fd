package explore

import (
	"encoding/binary"
	"hash/maphash"
	"slices"
)

// A Form is the canonical description of a state. Only its 128-bit hash is kept.
type Form struct {
	bytes            []byte
	revisions, ranks []int64
	names            []string
}

type sum [2]uint64

var hashSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func (f *Form) reset() { f.bytes, f.revisions, f.names = f.bytes[:0], f.revisions[:0], f.names[:0] }

// Int writes a number as it is.
func (f *Form) Int(n int) { f.bytes = binary.AppendVarint(f.bytes, int64(n)) }

// Bool writes some flags.
func (f *Form) Bool(flags ...bool) {
	n := 1
	for _, flag := range flags {
		if n *= 2; flag {
			n++
		}
	}
	f.Int(n)
}

// If writes a flag and returns it, for a part of the state that is not always there.
func (f *Form) If(flag bool) bool {
	f.Bool(flag)
	return flag
}

// Text writes a string as it is.
func (f *Form) Text(s string) {
	f.Int(len(s))
	f.bytes = append(f.bytes, s...)
}

// Name writes only which of the form's other names are equal to this one, and whether it is empty. So states
// that differ by a renaming have one form, if they describe their actors in an order that ignores names.
func (f *Form) Name(name string) {
	i := slices.Index(f.names, name)
	if i < 0 && name != "" {
		i, f.names = len(f.names), append(f.names, name)
	}
	f.Int(i)
}

// Revision writes only the revision's rank among the form's other revisions and zero.
func (f *Form) Revision(revision int64) { f.revisions = append(f.revisions, revision) }

// Current writes a revision that is only ever compared for equality with its key's: whether it is zero, the
// key's current one, or an old one. Old revisions are all alike, because none comes back.
func (f *Form) Current(revision, current int64) { f.Bool(revision == 0, revision == current) }

func (f *Form) sum() sum {
	f.ranks = append(append(f.ranks[:0], 0), f.revisions...)
	slices.Sort(f.ranks)
	f.ranks = slices.Compact(f.ranks)
	for _, revision := range f.revisions {
		f.Int(slices.Index(f.ranks, revision))
	}
	return sum{maphash.Bytes(hashSeeds[0], f.bytes), maphash.Bytes(hashSeeds[1], f.bytes)}
}
