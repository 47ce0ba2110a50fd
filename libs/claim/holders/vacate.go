package holders

import (
	"errors"

	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/fleet"
)

// Vacate is for a program that restores etcd from a snapshot. If value is that of an election, a worker
// or a shard, it returns the value to store in its place before etcd serves anyone. Then no guard
// from before the restore passes, and a successor waits one term length.
//
// That is needed even for a name that the snapshot shows as free, because someone may have taken it since. For
// the same reason the new value names no holder, so the history says that it does not know what came between.
//
// For any other value it returns nil, with an error if that may be one of those in a newer format.
func Vacate(value []byte) ([]byte, error) {
	if slot := fleet.DecodeSlot(value); slot.State != entry.Unreadable {
		return []byte(fleet.Slot{State: entry.Vacant, TermMillis: slot.TermMillis}.Encode()), nil
	}
	switch pulse := entry.DecodePulse(value); {
	case pulse.State != entry.Unreadable:
		return []byte(entry.EncodePulse(entry.Pulse{State: entry.Vacant, TermMillis: pulse.TermMillis})), nil
	case pulse.TermMillis != 0:
		return nil, errors.New("the value has a term length, but is in no format that this release knows")
	default:
		return nil, nil
	}
}
