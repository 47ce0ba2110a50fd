package placement

import (
	"time"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// An InventoryRequest asks a store to report every region that it leads, and to count
// its replicas.
type InventoryRequest struct {
	Store, Number uint64
	// Reconnect means that the store does not understand the request. Ending its stream
	// makes it report every region on the next one.
	Reconnect bool
}

// An inventory tracks the inventory requests to one store, and its answers. Requests are numbered
// from one, which shows whether an answer is newer than the reason for asking.
type inventory struct {
	asked, answered uint64
	sent            time.Time // when request number asked was last sent; zero until then
	// forRegions and forCount are the lowest request numbers whose answers are recent enough for an
	// inquiry and for a drain. forCount is zero while no count is acceptable.
	forRegions, forCount uint64
	replicas             *uint64 // in the last answer; nil if the store could not count

	// These describe the store's current stream.
	unsupported bool
	opened      time.Time
	askedBefore uint64 // the last request before the stream opened
}

func (v *inventory) ask() uint64 {
	v.asked, v.sent = v.asked+1, time.Time{}
	return v.asked
}

func (v *inventory) askForRegions()     { v.forRegions = v.ask() }
func (v *inventory) regionsHeard() bool { return v.answered >= v.forRegions }
func (v *inventory) countHeard() bool   { return v.forCount != 0 && v.answered >= v.forCount }

// Connect records that a store has opened a new stream, and whether it answers inventory requests.
func (c *Cluster) Connect(id uint64, answersInventory bool, now time.Time) {
	v := &c.stores[id].inventory
	v.unsupported, v.opened, v.askedBefore, v.sent = !answersInventory, now, v.asked, time.Time{}
	v.forCount = 0 // The last count may be from another process.
}

// HearInventory records a store's answer to an inventory request. Call it after passing in the
// region reports that came with the answer.
func (c *Cluster) HearInventory(id uint64, answer *pb.Inventory) {
	if v := &c.stores[id].inventory; answer.GetRequest() > v.answered && answer.GetRequest() <= v.asked {
		v.answered, v.replicas = answer.GetRequest(), answer.Replicas
	}
}

// requestInventory sends s its unanswered inventory request, once every report interval.
func (c *Cluster) requestInventory(s *store) {
	v := &s.inventory
	// A store that does not support inventories never says when its new stream has carried every
	// region. Assume that it has after half of DisconnectAfter.
	if v.unsupported && v.answered < v.askedBefore && s.heard.Sub(v.opened) >= c.settings.DisconnectAfter/2 {
		v.answered, v.replicas = v.askedBefore, nil
	}
	if v.answered == v.asked || !c.up(s) || c.now.Sub(v.sent) < c.settings.Interval() || (v.unsupported && v.forRegions <= v.askedBefore) {
		return
	}
	v.sent = c.now
	c.events = append(c.events, Event{Request: &InventoryRequest{Store: s.ID, Number: v.asked, Reconnect: v.unsupported}})
}
