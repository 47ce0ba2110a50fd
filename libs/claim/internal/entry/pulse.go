package entry

import (
	"encoding/json"
	"fmt"
	"time"
)

const pulseVersion = 1

// The limits of a term's length.
const (
	MinTerm = 100 * time.Millisecond
	MaxTerm = time.Hour
)

// CheckTerm refuses a term length that a pulse cannot have.
func CheckTerm(length time.Duration) error {
	if length < MinTerm || length > MaxTerm || length%time.Millisecond != 0 {
		return fmt.Errorf("term length %v must be whole milliseconds from %v to %v", length, MinTerm, MaxTerm)
	}
	return nil
}

// A State says whether an election has a primary.
type State string

const (
	// Held means that Holder is the primary, unless its deadline has passed.
	Held State = "held"
	// Released means that Holder has stopped its work.
	Released State = "released"
	// Vacant means that the key was missing, or that Holder's term was revoked. Either way a former
	// primary may still be serving.
	Vacant State = "vacant"
	// Unreadable means that the key's value is not a pulse, or is a pulse in a newer format. It is
	// never stored.
	Unreadable State = ""
)

// A Pulse is the value of an election's key. It does not change within a term,
// so it is also what the term's guard compares.
type Pulse struct {
	Version     int    `json:"v"`
	State       State  `json:"state"`
	TermMillis  int64  `json:"term_ms"`
	Holder      string `json:"holder,omitempty"`
	Address     string `json:"address,omitempty"`
	Incarnation string `json:"incarnation,omitempty"`
	// Token is the store's revision as the holder last saw it before it won.
	Token     int64  `json:"token,omitempty"`
	Successor string `json:"successor,omitempty"`
	// Began is when the holder sent its takeover, in Unix milliseconds on its clock. It is only for people.
	Began int64 `json:"began_ms,omitempty"`
	// Trace is a W3C traceparent that the next term links to. In a released pulse it is the term's
	// span. Before that it is the span of the campaign that won the term, because a crash would
	// lose the term's own span.
	Trace string `json:"trace,omitempty"`
}

// EncodePulse returns the value to store.
func EncodePulse(p Pulse) string {
	p.Version = pulseVersion
	value, _ := json.Marshal(p) //nolint:errchkjson // Strings and integers always encode.
	return string(value)
}

// DecodePulse returns the zero Pulse for a value that no election wrote. From a newer format it
// reads only the term length, which is all that a standby needs to take over safely. So newer
// formats must keep term_ms as it is.
func DecodePulse(value []byte) Pulse {
	// Decode the length separately: a newer format may have changed the type of any other field.
	var length struct {
		Millis int64 `json:"term_ms"`
	}
	if json.Unmarshal(value, &length) != nil || length.Millis < MinTerm.Milliseconds() || length.Millis > MaxTerm.Milliseconds() {
		return Pulse{}
	}
	var p Pulse
	if json.Unmarshal(value, &p) != nil || p.Version != pulseVersion || (p.State != Held && p.State != Released && p.State != Vacant) {
		return Pulse{TermMillis: length.Millis}
	}
	return p
}
