package election

import (
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/tenure/tenure/libs/claim/internal/entry"
)

// A pulse is the value of the election's key. Its format is in package entry, because
// package claim must recognise it too.
type (
	pulse entry.Pulse
	state = entry.State
)

const (
	held       = entry.Held
	released   = entry.Released
	vacant     = entry.Vacant
	unreadable = entry.Unreadable
)

func (p pulse) length() time.Duration { return time.Duration(p.TermMillis) * time.Millisecond }

func (p pulse) encode() string { return entry.EncodePulse(entry.Pulse(p)) }

func decodePulse(kv *mvccpb.KeyValue) pulse {
	if kv == nil {
		return pulse{}
	}
	return pulse(entry.DecodePulse(kv.Value))
}

// claimant returns the holder of the claim at the election's key, or "" if there is none.
func claimant(kv *mvccpb.KeyValue) string {
	if kv == nil || kv.Lease == 0 {
		return ""
	}
	header, _ := entry.Decode(kv.Value)
	return header.Holder
}
