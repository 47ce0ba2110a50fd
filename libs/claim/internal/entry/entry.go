// Package entry is the stored form of a claim: one line of JSON that names the holder, then the
// holder's data as it was given. It also has the stored form of an election, so that claims and
// elections can recognise each other's keys.
package entry

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const version = 1

// A Header identifies one acquisition.
type Header struct {
	Version     int    `json:"v"`
	Holder      string `json:"holder"`
	Incarnation string `json:"incarnation"`
	Attempt     uint64 `json:"attempt"`
	// Began is when the holder sent the write, in Unix milliseconds on its clock. It is only for people.
	Began int64 `json:"began_ms,omitempty"`
}

// QueueSuffix follows a claim's key in the keys of its queue. It does not begin with a slash,
// because users keep data under KEY/. It contains a slash, because a registry takes a key with no
// further slash for an address.
const QueueSuffix = "#waiters/"

// ServedMark is the data of a place in the queue whose waiter has won the key.
const ServedMark = "served"

// Encode returns the value to store.
func Encode(h Header, data []byte) string {
	h.Version = version
	line, _ := json.Marshal(h) //nolint:errchkjson // Strings and integers always encode.
	return string(line) + "\n" + string(data)
}

// Decode splits a stored value. If no claim wrote the value, the header is zero and the whole value
// is returned as data. Later versions may only add to the header.
func Decode(value []byte) (Header, []byte) {
	var h Header
	line, data, found := bytes.Cut(value, []byte("\n"))
	if !found || json.Unmarshal(line, &h) != nil || h.Version < version || h.Incarnation == "" {
		return Header{}, value
	}
	return h, data
}

// MaxText is the longest name, address or version, in bytes.
const MaxText = 512

// CheckText refuses text that would not survive JSON or a log line unchanged.
func CheckText(what, text string) error {
	if len(text) > MaxText {
		return fmt.Errorf("%s is %d bytes long; the limit is %d", what, len(text), MaxText)
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return fmt.Errorf("%s %q must be UTF-8 without control characters", what, text)
	}
	return nil
}

// CheckName is CheckText for text that must not be empty.
func CheckName(what, name string) error {
	if name == "" {
		return fmt.Errorf("%s must not be empty", what)
	}
	return CheckText(what, name)
}

// MaxKeySize is in bytes.
const MaxKeySize = 4 << 10

// CheckKey refuses a key that a claim or an election cannot have.
func CheckKey(key string) error {
	if key == "" || len(key) > MaxKeySize {
		return fmt.Errorf("the key has %d bytes; it must have 1 to %d", len(key), MaxKeySize)
	}
	return nil
}
