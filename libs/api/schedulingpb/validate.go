// Package schedulingpb is the protocol of Tenure's Scheduling service, and the validation of
// reports.
package schedulingpb

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

// The limits of one report.
const (
	MaxKeyBytes         = 16 << 10
	MaxPeers            = 16
	MaxRegionBytes      = 1 << 40
	MaxRegionsInRequest = 1024
	MaxLabels           = 32
	// MaxTextBytes limits an address, a label's name and a label's value.
	MaxTextBytes = 320
)

// Validate says why the service would refuse x as malformed.
func (x *Store) Validate() error {
	fits := func(text string) bool { return len(text) <= MaxTextBytes && utf8.ValidString(text) }
	switch {
	case x.GetId() == 0:
		return errors.New("the store has no id")
	case x.GetAddress() == "" || !fits(x.GetAddress()):
		return fmt.Errorf("the store's address must be 1 to %d bytes of UTF-8", MaxTextBytes)
	case x.GetCapacityBytes() == 0:
		return errors.New("the store has no capacity")
	case len(x.GetLabels()) > MaxLabels:
		return fmt.Errorf("the store has %d labels, and the limit is %d", len(x.GetLabels()), MaxLabels)
	}
	for name, value := range x.GetLabels() {
		if name == "" || !fits(name) || !fits(value) {
			return fmt.Errorf("label %.40q needs a name, and a name and value of at most %d bytes of UTF-8", name, MaxTextBytes)
		}
	}
	return nil
}

// Validate says why the service would refuse x as malformed.
func (x *Region) Validate() error {
	start, end, peers := x.GetStartKey(), x.GetEndKey(), x.GetPeers()
	switch {
	case x.GetId() == 0:
		return errors.New("the region has no id")
	case max(len(start), len(end)) > MaxKeyBytes:
		return fmt.Errorf("a key has %d bytes, and the limit is %d", max(len(start), len(end)), MaxKeyBytes)
	case len(end) > 0 && bytes.Compare(start, end) >= 0:
		return fmt.Errorf("the range is inverted or empty: %.40q is not before %.40q", start, end)
	case x.GetEpoch() == nil:
		return errors.New("the region has no epoch")
	case x.GetSizeBytes() > MaxRegionBytes:
		return fmt.Errorf("the region has %d bytes, and the limit is 1 TiB", x.GetSizeBytes())
	case len(peers) == 0:
		return errors.New("the region has no peers")
	case len(peers) > MaxPeers:
		return fmt.Errorf("the region has %d peers, and the limit is %d", len(peers), MaxPeers)
	}
	for i, p := range peers {
		if p.GetStoreId() == 0 {
			return errors.New("a peer has no store id")
		}
		if slices.ContainsFunc(peers[:i], func(q *Peer) bool { return q.GetStoreId() == p.GetStoreId() }) {
			return fmt.Errorf("store %d has two peers", p.GetStoreId())
		}
	}
	switch leader := x.Peer(x.GetLeaderStoreId()); {
	case leader == nil:
		return fmt.Errorf("the leader, store %d, is not a peer", x.GetLeaderStoreId())
	case leader.GetLearner() || leader.GetLagging():
		return fmt.Errorf("the leader, store %d, is a learner or lagging", x.GetLeaderStoreId())
	default:
		return nil
	}
}

// Peer returns the region's peer on a store, or nil.
func (x *Region) Peer(storeID uint64) *Peer {
	for _, p := range x.GetPeers() {
		if p.GetStoreId() == storeID {
			return p
		}
	}
	return nil
}
