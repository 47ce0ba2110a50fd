package holders

import (
	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/fleet"
)

// Vacate is for a program that restores etcd from a snapshot. If value is that of an election, a worker
// or a shard, it returns the value to store in its place before etcd serves anyone. Then no guard
// from before the restore passes, and a successor waits one term length.
//
// That is needed even for a name that the snapshot shows as free, because someone may have taken it since. For
// the same reason the new value names no holder, so the history says that it does not know what came between.
func Vacate(value []byte) (vacant []byte, ok bool) {
	if slot := fleet.DecodeSlot(value); slot.State != entry.Unreadable {
		return []byte(fleet.Slot{State: entry.Vacant, TermMillis: slot.TermMillis}.Encode()), true
	}
	if pulse := entry.DecodePulse(value); pulse.State != entry.Unreadable {
		return []byte(entry.EncodePulse(entry.Pulse{State: entry.Vacant, TermMillis: pulse.TermMillis})), true
	}
	return nil, false
}
