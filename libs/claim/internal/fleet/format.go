package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/record"
)

const version = 1

// Keys is a fleet's prefix, without a trailing slash. It gives the layout of the fleet's keys.
type Keys string

// The folders under the prefix.
const (
	workersFolder = "workers"
	leavingFolder = "leaving"
	shardsFolder  = "shards"
)

// Prefix is what every worker watches.
func (k Keys) Prefix() string { return string(k) + "/" }

// Set has the names of the shards.
func (k Keys) Set() string { return k.Prefix() + "set" }

// Epoch is rewritten after shards have been marked vacant. Every pulse compares its revision.
func (k Keys) Epoch() string { return k.Prefix() + "epoch" }

// Worker has the pulse of one term of one worker. No other term ever uses that key.
func (k Keys) Worker(term string) string { return k.Prefix() + workersFolder + "/" + term }

// Leaving exists once that worker wants no shards.
func (k Keys) Leaving(term string) string { return k.Prefix() + leavingFolder + "/" + term }

// Shard has a shard's [Slot].
func (k Keys) Shard(name string) string { return k.Prefix() + shardsFolder + "/" + name }

// History is outside the prefix, so that workers do not watch it. It is short, because there are many shards.
func (k Keys) History(name string) record.History {
	return record.History{Prefix: string(k) + record.Suffix + shardsFolder + "/" + name + "/", Kept: 10}
}

// ParseShardKey undoes [Keys.Shard].
func ParseShardKey(key string) (k Keys, name string, ok bool) {
	i := strings.LastIndexByte(key, '/')
	prefix, ok := strings.CutSuffix(key[:max(i, 0)], "/"+shardsFolder)
	return Keys(prefix), key[i+1:], ok
}

// A Slot is the value of a shard's key. While it is held, the key's mod revision is the token.
type Slot struct {
	Version int `json:"v"`
	// State is not stored as "state", so that nothing takes a slot for a pulse.
	State      entry.State `json:"shard"`
	TermMillis int64       `json:"term_ms"`
	Holder     string      `json:"holder,omitempty"`
	// Worker is the term of the worker that holds or held it.
	Worker string `json:"worker,omitempty"`
	// Token is set once that tenure has been released or revoked.
	Token int64 `json:"token,omitempty"`
	// Began and Previous are only for the history.
	Began    int64           `json:"began_ms,omitempty"`
	Previous record.Previous `json:"previous,omitzero"`
}

// Encode returns the value to store.
func (s Slot) Encode() string {
	s.Version = version
	value, _ := json.Marshal(s) //nolint:errchkjson // Only a year past 9999 does not encode.
	return string(value)
}

// DecodeSlot returns the zero Slot for a value that no worker of this release wrote.
func DecodeSlot(value []byte) (s Slot) {
	if json.Unmarshal(value, &s) != nil || s.Version != version || s.TermMillis > entry.MaxTerm.Milliseconds() ||
		(s.State != entry.Released && s.State != entry.Vacant && (s.State != entry.Held || s.Worker == "")) {
		return Slot{}
	}
	return s
}

// The limits of a set. The whole of it must fit in one request to etcd.
const (
	MaxShards     = 50_000
	MaxNameSize   = 128
	maxEncodedSet = 1 << 20
)

type storedSet struct {
	Version int      `json:"v"`
	Shards  []string `json:"shards"`
}

// EncodeSet checks the names of a set, and returns the value to store. That does not depend on their order.
func EncodeSet(names []string) (string, error) {
	if len(names) == 0 || len(names) > MaxShards {
		return "", fmt.Errorf("there are %d shards; there must be 1 to %d", len(names), MaxShards)
	}
	names = slices.Sorted(slices.Values(names))
	for i, name := range names {
		switch err := entry.CheckName("a shard's name", name); {
		case err != nil:
			return "", err
		case len(name) > MaxNameSize || strings.ContainsAny(name, "/#"):
			return "", fmt.Errorf("the shard's name %q must have at most %d bytes, and no / or #", name, MaxNameSize)
		case i > 0 && name == names[i-1]:
			return "", fmt.Errorf("the shard %q is named twice", name)
		}
	}
	value, err := json.Marshal(storedSet{version, names})
	if err == nil && len(value) > maxEncodedSet {
		err = fmt.Errorf("the shards' names take %d bytes; the limit is %d", len(value), maxEncodedSet)
	}
	return string(value), err
}

// DecodeSet returns the names in order.
func DecodeSet(value []byte) ([]string, error) {
	var set storedSet
	if json.Unmarshal(value, &set) != nil || set.Version != version || len(set.Shards) == 0 {
		return nil, errors.New("it is not a set of shards, or is in a newer format")
	}
	return set.Shards, nil
}
