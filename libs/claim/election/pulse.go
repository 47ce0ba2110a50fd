package election

import (
	"encoding/json"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/tenure/tenure/libs/claim"
)

const pulseVersion = 1

type state string

const (
	// held: Holder is the primary, unless its deadline has passed.
	held state = "held"
	// released: Holder has stopped its work.
	released state = "released"
	// vacant: the key was missing, and a former primary may still be serving.
	vacant state = "vacant"
	// unreadable: something else, or a later format, is at the key. It is never stored.
	unreadable state = ""
)

// A pulse is the value of the election's key. It does not change within a term,
// so it is also what the term's guard compares.
type pulse struct {
	Version     int    `json:"v"`
	State       state  `json:"state"`
	TermMillis  int64  `json:"term_ms"`
	Holder      string `json:"holder,omitempty"`
	Address     string `json:"address,omitempty"`
	Incarnation string `json:"incarnation,omitempty"`
	// Token is the store's revision as the holder last saw it before it won.
	Token     claim.Token `json:"token,omitempty"`
	Successor string      `json:"successor,omitempty"`
	// Trace is a W3C traceparent, for the next term to link to: the term's once it is released,
	// and until then that of the campaign which won it. A crash loses the term's own span.
	Trace string `json:"trace,omitempty"`
}

func (p pulse) length() time.Duration { return time.Duration(p.TermMillis) * time.Millisecond }

func (p pulse) encode() string {
	p.Version = pulseVersion
	value, _ := json.Marshal(p) //nolint:errchkjson // Strings and integers always encode.
	return string(value)
}

// decodePulse keeps the term length even of a later format, which must leave
// term_ms as it is: that is all a standby needs to take over safely.
func decodePulse(kv *mvccpb.KeyValue) pulse {
	// By itself, since any other field may have another type by then.
	var length struct {
		Millis int64 `json:"term_ms"`
	}
	if kv == nil || json.Unmarshal(kv.Value, &length) != nil || length.Millis < MinTerm.Milliseconds() || length.Millis > MaxTerm.Milliseconds() {
		return pulse{}
	}
	var p pulse
	if json.Unmarshal(kv.Value, &p) != nil || p.Version != pulseVersion || (p.State != held && p.State != released && p.State != vacant) {
		return pulse{TermMillis: length.Millis}
	}
	return p
}
