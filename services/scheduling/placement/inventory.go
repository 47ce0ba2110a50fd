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

// An inventory is what one store has been asked, and has answered. Requests are numbered
// from one, so that an answer is known to be newer than the reason for asking.
type inventory struct {
	asked, answered uint64
	sent            time.Time // when asked was last sent; zero until then
	// The first requests whose answers will do for an inquiry, and for a drain. forCount
	// is zero while no count will do.
	forRegions, forCount uint64
	replicas             *uint64 // in the last answer; nil if the store could not count

	// Of the store's present stream.
	unsupported bool
	opened      time.Time
	askedBefore uint64 // the last request before it opened
}

func (v *inventory) ask() uint64 {
	v.asked, v.sent = v.asked+1, time.Time{}
	return v.asked
}

func (v *inventory) askForRegions()     { v.forRegions = v.ask() }
func (v *inventory) regionsHeard() bool { return v.answered >= v.forRegions }
func (v *inventory) countHeard() bool   { return v.forCount != 0 && v.answered >= v.forCount }

// Connect takes note of a store's new stream, and of whether it answers requests for
// an inventory.
func (c *Cluster) Connect(id uint64, answersInventory bool, now time.Time) {
	v := &c.stores[id].inventory
	v.unsupported, v.opened, v.askedBefore, v.sent = !answersInventory, now, v.asked, time.Time{}
	v.forCount = 0 // The last count may be another process's.
}

// HearInventory takes a store's answer, after the reports that were part of it.
func (c *Cluster) HearInventory(id uint64, answer *pb.Inventory) {
	if v := &c.stores[id].inventory; answer.GetRequest() > v.answered && answer.GetRequest() <= v.asked {
		v.answered, v.replicas = answer.GetRequest(), answer.Replicas
	}
}

// requestInventory sends the request that s has yet to answer, once in each interval.
func (c *Cluster) requestInventory(s *store) {
	v := &s.inventory
	// Such a store does not say when its new stream has carried every region, so it
	// is given time.
	if v.unsupported && v.answered < v.askedBefore && s.heard.Sub(v.opened) >= c.settings.DisconnectAfter/2 {
		v.answered, v.replicas = v.askedBefore, nil
	}
	if v.answered == v.asked || !c.up(s) || c.now.Sub(v.sent) < c.settings.Interval() || (v.unsupported && v.forRegions <= v.askedBefore) {
		return
	}
	v.sent = c.now
	c.events = append(c.events, Event{Request: &InventoryRequest{Store: s.ID, Number: v.asked, Reconnect: v.unsupported}})
}
