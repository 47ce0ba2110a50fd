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
// from one, and an answer carries its request's number. So an answer to an earlier request, which
// may be out of date, is not mistaken for the one that is needed.
type inventory struct {
	asked, answered uint64    // the numbers of the newest request, and of the newest one answered
	sent            time.Time // when the newest request was last sent; zero until it is sent
	// regionsRequest is the number of the request whose answer an inquiry needs, for the store's
	// regions. countRequest is the number of the request whose answer a drain needs, for the
	// store's replica count. In both cases, an answer to a later request will also do. countRequest
	// is zero when earlier counts are invalid and a new one has not been asked for.
	regionsRequest, countRequest uint64
	replicas                     *uint64 // in the last answer; nil if the store could not count

	// These describe the store's current stream.
	unsupported       bool
	streamOpened      time.Time
	askedBeforeStream uint64 // the last request before the stream opened
}

func (v *inventory) ask() uint64 {
	v.asked, v.sent = v.asked+1, time.Time{}
	return v.asked
}

func (v *inventory) askForRegions()        { v.regionsRequest = v.ask() }
func (v *inventory) regionsAnswered() bool { return v.answered >= v.regionsRequest }
func (v *inventory) countAnswered() bool   { return v.countRequest != 0 && v.answered >= v.countRequest }

// Connect records that a store has opened a new stream, and whether it answers inventory requests.
func (c *Cluster) Connect(id uint64, answersInventory bool, now time.Time) {
	v := &c.stores[id].inventory
	v.unsupported, v.streamOpened, v.askedBeforeStream, v.sent = !answersInventory, now, v.asked, time.Time{}
	v.countRequest = 0 // The last count may be from another process.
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
	// A store that does not support inventory requests reports all of its regions on each new
	// stream, but does not say when it has finished. Treat the requests from before the stream as
	// answered once the store has reported on it for half of DisconnectAfter.
	if v.unsupported && v.answered < v.askedBeforeStream && s.heard.Sub(v.streamOpened) >= c.settings.DisconnectAfter/2 {
		v.answered, v.replicas = v.askedBeforeStream, nil
	}
	if v.answered == v.asked || !c.up(s) || c.now.Sub(v.sent) < c.settings.Interval() || (v.unsupported && v.regionsRequest <= v.askedBeforeStream) {
		return
	}
	v.sent = c.now
	c.events = append(c.events, Event{Request: &InventoryRequest{Store: s.ID, Number: v.asked, Reconnect: v.unsupported}})
}
