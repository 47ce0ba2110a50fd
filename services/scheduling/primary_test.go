package scheduling

import (
	"context"
	"strings"
	"testing"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/services/host"
	"github.com/tenure/tenure/services/internal/hosttest"
)

// A termLender is a service that hands its terms to the test.
type termLender struct {
	*service
	terms chan *election.Term
}

func (l *termLender) Lead(ctx context.Context, term *election.Term) error {
	l.terms <- term
	<-ctx.Done()
	return nil
}

// borrowTerm starts a host whose service does nothing with its term.
func borrowTerm(t *testing.T) (*hosttest.Fixture, *host.Instance, *election.Term) {
	f, l, spec := hosttest.New(t, claimtest.Config{}), &termLender{terms: make(chan *election.Term, 9)}, Spec()
	spec.New = func(_ context.Context, in *host.Instance) (host.Service, error) {
		l.service = &service{in: in}
		return l, nil
	}
	f.Start(spec, "a")
	term := <-l.terms
	return f, l.in, term
}

// pausedPrimary returns a primary that does not notice the end of its term, as just after a pause.
// It also returns the session of its store 1.
func pausedPrimary(t *testing.T) (_ *primary, _ *session, endTerm func()) {
	f, in, term := borrowTerm(t)
	p, err := newPrimary(f.Ctx, in, term)
	f.OK(err)
	sess := &session{outbox: make(chan *pb.HeartbeatResponse, outboxSize)}
	sess.ctx, sess.end = context.WithCancelCause(f.Ctx)
	f.OK(p.admit(sess, &pb.Store{Id: 1, Address: "store", CapacityBytes: 1 << 40}))
	return p, sess, func() {
		_, err := f.Etcd.Client().Delete(f.Ctx, in.Key("primary"))
		f.OK(err)
		f.Until("the term is over", func() bool { return term.Check() != nil })
	}
}

type countingStream struct {
	pb.SchedulingService_HeartbeatServer
	sent int
}

func (s *countingStream) Send(*pb.HeartbeatResponse) error {
	s.sent++
	return nil
}

func TestFormerPrimaryNeitherAnswersNorSendsWhatItHadQueued(t *testing.T) {
	p, sess, endTerm := pausedPrimary(t)
	sess.enqueue(p.response())
	sess.enqueue(nil)
	endTerm()

	var stream countingStream
	if err := p.send(sess, &stream); stream.sent > 0 || !strings.Contains(err.Error(), "not leader") {
		t.Errorf("it sent %d responses, and ended with %v", stream.sent, err)
	}
	if err := p.processHeartbeat(sess, nil); err == nil || !strings.Contains(err.Error(), "not leader") {
		t.Errorf("a report got %v", err)
	}
}

func TestReportOnAReplacedStreamIsDropped(t *testing.T) {
	p, replaced, _ := pausedPrimary(t)
	newer := &session{outbox: make(chan *pb.HeartbeatResponse, outboxSize), ctx: t.Context()}
	if err := p.admit(newer, replaced.store); err != nil {
		t.Fatal(err)
	}
	req := &pb.HeartbeatRequest{Regions: []*pb.Region{{Id: 1, Epoch: &pb.Epoch{Version: 1, ConfVersion: 1}, LeaderStoreId: 1, Peers: []*pb.Peer{{StoreId: 1}}}}}
	if err := p.processHeartbeat(replaced, req); err == nil || p.cluster.RegionCount() != 0 {
		t.Errorf("the replaced stream's report got %v, and left %d regions", err, p.cluster.RegionCount())
	}
	if err := p.processHeartbeat(newer, req); err != nil || p.cluster.RegionCount() != 1 {
		t.Errorf("the newer stream's report got %v, and left %d regions", err, p.cluster.RegionCount())
	}
}
