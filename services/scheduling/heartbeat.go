package scheduling

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/services/scheduling/placement"
)

// outboxSize is how many responses can be queued for a store. It exceeds the highest allowed
// MovesPerStore, so there is room for one command for each of the store's moves.
const outboxSize = 128

// A session is one store's stream.
type session struct {
	incarnation      uint64
	answersInventory bool
	store            *pb.Store // set under primary.mu
	outbox           chan *pb.HeartbeatResponse
	ctx              context.Context
	end              context.CancelCauseFunc
}

// tryEnqueue queues a response without blocking. It returns false if the queue is full.
func (s *session) tryEnqueue(resp *pb.HeartbeatResponse) bool {
	select {
	case s.outbox <- resp:
		return true
	default:
		return false
	}
}

// enqueue queues a response, and waits for room if necessary. A nil response ends the stream.
func (s *session) enqueue(resp *pb.HeartbeatResponse) {
	select {
	case s.outbox <- resp:
	case <-s.ctx.Done():
	}
}

func (s *service) Heartbeat(stream pb.SchedulingService_HeartbeatServer) error {
	first, err := nextHeartbeat(stream)
	if err != nil {
		return err
	}
	p, err := s.primaryFor(first.GetClusterId())
	if err != nil {
		return err
	}
	// Refuse zero: all stores that leave the field unset would look like the same process.
	if first.GetIncarnation() == 0 {
		return status.Error(codes.InvalidArgument, "the first request has no incarnation: choose a random one for each run of the store")
	}
	sess := &session{incarnation: first.GetIncarnation(), answersInventory: first.GetAnswersInventory(), outbox: make(chan *pb.HeartbeatResponse, outboxSize)}
	sess.ctx, sess.end = context.WithCancelCause(stream.Context())
	defer p.closeSession(sess)
	if err := cmp.Or(p.admit(sess, first.GetStore()), context.Cause(sess.ctx)); err != nil {
		return err
	}

	// Send and receive in goroutines, because only returning from the handler unblocks a stuck Send
	// or Recv.
	go func() { sess.end(p.send(sess, stream)) }()
	go func() { sess.end(p.receive(sess, stream, first)) }()
	select {
	case <-p.ctx.Done():
		return s.in.NotLeader()
	case <-sess.ctx.Done():
		if err := context.Cause(sess.ctx); !errors.Is(err, io.EOF) {
			return err
		}
		return nil
	}
}

// admit makes sess the holder of a store's id. If it is the holder already, admit updates the
// store's description.
func (p *primary) admit(sess *session, store *pb.Store) error {
	id := store.GetId()
	propose := func(now time.Time) (placement.Record, error) {
		if err := context.Cause(sess.ctx); err != nil {
			return placement.Record{}, err
		}
		if was := sess.store; was != nil && (id != was.GetId() || store.GetAddress() != was.GetAddress()) {
			return placement.Record{}, errors.New("a store's id and address cannot change within a stream")
		}
		record, err := p.cluster.Admit(store, now)
		// A restarted store and a duplicate look alike. So refuse the new process for now: if it is
		// a restart, the old stream will end or fall silent.
		if holder := p.sessions[id]; err == nil && holder != nil && holder.incarnation != sess.incarnation &&
			p.cluster.Store(id, now).GetSilentFor().AsDuration() < p.cluster.Settings().DisconnectAfter {
			err = status.Errorf(codes.Unavailable, "another process is reporting as store %d from %s", id, store.GetAddress())
		}
		return record, err
	}
	attach := func(record placement.Record, now time.Time) {
		if sess.ctx.Err() != nil {
			return // The stream ended during the write.
		}
		p.cluster.HearStore(id, store.GetCapacityBytes(), now)
		if holder := p.sessions[id]; holder != sess {
			if holder != nil {
				holder.end(status.Errorf(codes.Unavailable, "a newer stream reports as store %d", id))
			}
			p.in.Logger().InfoContext(p.ctx, "store connected", "store", id, "store_address", record.Address)
			p.cluster.Connect(id, sess.answersInventory, now)
			sess.tryEnqueue(p.response())
		}
		sess.store, p.sessions[id] = store, sess
	}

	// A store that only reconnects or changes its capacity needs no write to etcd, so it must not
	// wait behind another write. The exception is a write that may give its id to another address.
	stored := false
	if err := p.withCluster(func(now time.Time) error {
		record, err := propose(now)
		if stored = err == nil && p.admitting != id && p.cluster.IsStored(record); stored {
			attach(record, now)
		}
		return err
	}); stored || err != nil {
		return err
	}
	proposeWrite := func(now time.Time) (placement.Record, error) {
		record, err := propose(now)
		if err == nil {
			p.admitting = id
		}
		return record, err
	}
	return change(p, proposeWrite, p.storage.saveRecord, func(record placement.Record, now time.Time) {
		p.admitting = 0
		p.cluster.Apply(record, now)
		attach(record, now)
	})
}

func (p *primary) closeSession(sess *session) {
	sess.end(nil)
	p.mu.Lock()
	defer p.mu.Unlock()
	if id := sess.store.GetId(); p.sessions[id] == sess {
		delete(p.sessions, id)
	}
}

// response returns a response with the fields that are always set. The caller holds p.mu.
func (p *primary) response() *pb.HeartbeatResponse {
	return &pb.HeartbeatResponse{Token: int64(p.term.Token()), Interval: durationpb.New(p.cluster.Settings().Interval())}
}

func (p *primary) send(sess *session, stream pb.SchedulingService_HeartbeatServer) error {
	for {
		select {
		case resp := <-sess.outbox:
			if resp == nil {
				return io.EOF
			}
			if p.term.Check() != nil {
				return p.in.NotLeader()
			}
			if err := stream.Send(resp); err != nil {
				return err
			}
		case <-sess.ctx.Done():
			return nil
		}
	}
}

func (p *primary) receive(sess *session, stream pb.SchedulingService_HeartbeatServer, req *pb.HeartbeatRequest) (err error) {
	for ; err == nil; req, err = nextHeartbeat(stream) {
		if store := req.GetStore(); store != nil && !proto.Equal(store, sess.store) {
			if err := p.admit(sess, store); err != nil {
				return err
			}
		}
		if err := p.processHeartbeat(sess, req); err != nil {
			return err
		}
	}
	if errors.Is(err, io.EOF) {
		// The store has closed its side. Send the queued refusals before ending the stream.
		sess.enqueue(nil)
		<-sess.ctx.Done()
	}
	return err
}

func (p *primary) processHeartbeat(sess *session, req *pb.HeartbeatRequest) error {
	var refusals []*pb.HeartbeatResponse
	if err := p.withCluster(func(now time.Time) error {
		// This check keeps two streams from reporting under one id. A stream that was replaced may
		// still have requests in flight, but it was ended under this same lock, so they are dropped
		// here.
		if err := context.Cause(sess.ctx); err != nil {
			return err
		}
		id, stale, disputed := sess.store.GetId(), 0, 0
		p.cluster.HearStore(id, sess.store.GetCapacityBytes(), now)
		for _, region := range req.GetRegions() {
			if err := p.cluster.HearRegion(id, region, now); errors.Is(err, placement.ErrStale) {
				stale++
			} else if err != nil {
				if errors.Is(err, placement.ErrDisputed) {
					disputed++
				}
				resp := p.response()
				resp.Refusal = &pb.Refusal{RegionId: region.GetId(), Reason: err.Error()}
				refusals = append(refusals, resp)
				p.noteRefusal(id, resp.Refusal, now)
			}
		}
		if inventory := req.GetInventory(); inventory != nil {
			p.cluster.HearInventory(id, inventory)
		}
		countReports(len(req.GetRegions()), stale, disputed, len(refusals)-disputed)
		return nil
	}); err != nil {
		return err
	}
	// Refusals are never dropped. A store that does not read them blocks only its own stream.
	for _, resp := range refusals {
		sess.enqueue(resp)
	}
	return nil
}

// requestInventory sends a request to its store, if the store has a stream. The cluster repeats the
// request until it is answered. The caller holds p.mu.
func (p *primary) requestInventory(request *placement.InventoryRequest) {
	switch sess := p.sessions[request.Store]; {
	case sess == nil:
	case request.Reconnect:
		sess.end(status.Error(codes.Unavailable, "the primary needs this store to report all of its regions again: open a new stream"))
	default:
		resp := p.response()
		resp.InventoryRequest = request.Number
		sess.tryEnqueue(resp)
	}
}
