package tso

import (
	"encoding/json"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/api/hostpb"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/api/tsopb"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/services/internal/hosttest"
)

const boundKey = "/tenure/tso/bound"

type fixture struct {
	*hosttest.Fixture
	newest tso.Timestamp
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	return &fixture{Fixture: hosttest.New(t, claimtest.Config{QuotaBytes: 4 << 20})}
}

// An instance has a clock that moves only when the test steps it. So the test decides when the
// instance saves its bound.
type instance struct {
	*hosttest.Host
	rpc    tsopb.TimestampServiceClient
	client *tso.Client
	offset atomic.Int64
}

func (in *instance) step(d time.Duration) { in.offset.Add(int64(d)) }

func (f *fixture) start(name string, flags ...string) *instance {
	f.Helper()
	in := new(instance)
	in.Host = f.Start(SpecWithClock(func() time.Time { return noon.Add(time.Duration(in.offset.Load())) }), name, flags...)
	in.Await("campaigning")
	in.rpc = tsopb.NewTimestampServiceClient(in.Dial())
	in.client = f.newClient(in)
	return in
}

func (f *fixture) newClient(in *instance) *tso.Client {
	f.Helper()
	client, err := tso.New(tso.Config{Endpoints: []string{in.Address()}})
	f.OK(err)
	f.Cleanup(client.Close)
	return client
}

// get returns a timestamp. It checks that the timestamp is above all earlier ones, and not above
// the stored bound.
func (f *fixture) get(in *instance) tso.Timestamp {
	f.Helper()
	ts, err := in.client.Get(f.Ctx)
	f.OK(err)
	if bound := f.bound(); ts <= f.newest || ts > bound {
		f.Fatalf("got %d after %d, with %d stored", ts, f.newest, bound)
	}
	f.newest = ts
	return ts
}

func (f *fixture) bound() tso.Timestamp {
	f.Helper()
	resp, err := f.Etcd.Client().Get(f.Ctx, boundKey)
	f.OK(err)
	var record boundRecord
	f.OK(json.Unmarshal(resp.Kvs[0].Value, &record))
	return record.Bound
}

// tamper overwrites the bound, or deletes it if value is empty.
func (f *fixture) tamper(value string) {
	f.Helper()
	op := clientv3.OpPut(boundKey, value)
	if value == "" {
		op = clientv3.OpDelete(boundKey, clientv3.WithPrefix())
	}
	_, err := f.Etcd.Client().Do(f.Ctx, op)
	f.OK(err)
}

func TestTimestampsFollowAClockForwardButNeverBack(t *testing.T) {
	f := newFixture(t)
	a := f.start("a")
	f.get(a)
	a.step(time.Hour)
	if got := f.get(a).Time(); !got.Equal(noon.Add(time.Hour)) {
		t.Errorf("the timestamp is of %v", got)
	}
	a.step(-48 * time.Hour)
	for range 300 { // more than the headroom holds
		_, err := a.client.GetRange(f.Ctx, tso.MaxCount)
		f.OK(err)
		a.step(-time.Second)
		f.get(a)
	}
}

func TestSuccessorOfACrashStartsAboveTheBound(t *testing.T) {
	f := newFixture(t)
	link, viaLink := f.Link()
	a := f.start("a", viaLink)
	a.step(time.Hour)
	f.get(a)
	b := f.start("b") // Its clock is an hour behind.
	bound := f.bound()
	link.Cut()
	defer link.Heal()
	b.Await("term began")
	if ts := f.get(b); ts <= bound {
		t.Errorf("got %d, not above %d", ts, bound)
	}
}

func TestHandoversDoNotPushTimestampsAhead(t *testing.T) {
	f := newFixture(t)
	a := f.start("a")
	first := f.get(a)
	instances := []*instance{a, f.start("b")}
	for i := range 6 {
		_, err := hostpb.NewHostServiceClient(instances[i%2].Dial()).Handover(f.Ctx, &hostpb.HandoverRequest{})
		f.OK(err)
		if got, want := f.get(a), first+tso.Timestamp(i+1); got != want {
			t.Fatalf("after handover %d got %d, want %d", i+1, got, want)
		}
	}
}

func TestDelayedEarlierSaveCannotLowerTheBound(t *testing.T) {
	f := newFixture(t)
	link, viaLink := f.Link()
	a := f.start("a", viaLink)
	f.get(a)
	delayed := link.Hold(claimtest.Writes(boundKey))
	a.step(time.Minute)
	f.get(a) // served once the save has been sent again
	a.step(time.Hour)
	f.get(a)

	f.OK(delayed.Deliver(f.Ctx))
	if bound := f.bound(); bound < f.newest {
		t.Fatalf("the bound fell to %d, below %d", bound, f.newest)
	}
}

func TestSaveWhoseReplyIsLostIsRecognised(t *testing.T) {
	f := newFixture(t)
	link, viaLink := f.Link()
	first := link.LoseReply(claimtest.Writes(boundKey))
	a := f.start("a", viaLink)
	f.get(a)
	later := link.LoseReply(claimtest.Writes(boundKey))
	a.step(time.Minute)
	last := f.get(a)
	f.OK(first.Wait(f.Ctx))
	f.OK(later.Wait(f.Ctx))

	a.Stop()
	f.OK(a.Wait())
	if bound := f.bound(); bound != last {
		t.Errorf("the release left the bound at %d, want %d", bound, last)
	}
}

func TestUnusableBoundStopsPrimaryStandbyAndRestart(t *testing.T) {
	for i, tc := range []struct{ value, want string }{
		{"", "has vanished"},
		{"garbage", "is damaged"},
		{`{"v":1}`, "is damaged"},
		{`{"v":1,"bound":"-5"}`, "is damaged"},
		{`{"v":2,"bound":{"ms":5}}`, "has format 2"},
	} {
		t.Run(tc.want, func(t *testing.T) {
			f := newFixture(t)
			a := f.start("a")
			f.get(a)
			b := f.start("b")
			f.tamper(tc.value)
			if i%2 == 0 { // Half the cases are detected by a save, and half by the periodic read.
				a.step(time.Minute)
			}
			f.Fails(a.Wait(), tc.want)
			f.Fails(b.Wait(), tc.want)
			f.Fails(f.Start(Spec(), "c").Wait(), tc.want)

			// The documented repair.
			f.newest = tso.At(noon.Add(time.Hour))
			f.tamper(fmt.Sprintf(`{"v":1,"bound":"%d"}`, f.newest))
			f.get(f.start("d"))
		})
	}
}

func TestLoweredBoundStopsThePrimaryWhichPutsItBack(t *testing.T) {
	f := newFixture(t)
	a := f.start("a")
	a.step(time.Hour)
	f.get(a)
	b := f.start("b")
	f.tamper(`{"v":1,"bound":"1"}`)
	a.step(time.Minute)
	f.Fails(a.Wait(), "went back")
	f.get(b)
}

func TestRestoredSnapshotStopsTheService(t *testing.T) {
	f := newFixture(t)
	a := f.start("a")
	f.get(a)
	restore, err := f.Etcd.Backup(f.Ctx)
	f.OK(err)
	a.step(time.Hour)
	f.get(a)
	f.OK(restore(f.Ctx))
	a.step(time.Minute)
	// The error is about etcd's revision or about the bound, whichever the instance notices first.
	f.Fails(a.Wait(), "went back")
}

func TestFullEtcdInterruptsTheServiceButDoesNotEndIt(t *testing.T) {
	f := newFixture(t)
	a := f.start("a")
	f.get(a)
	f.OK(f.Etcd.Fill(f.Ctx))
	a.step(time.Minute)
	a.Await("cause=no_space")
	f.OK(f.Etcd.Free(f.Ctx))
	f.get(a)
}

func TestAdvanceMovesOnlyForwardAndLasts(t *testing.T) {
	f := newFixture(t)
	a := f.start("a")
	f.get(a)
	for _, step := range []struct {
		to    time.Time
		force bool
		want  codes.Code
	}{
		{noon.Add(-time.Second), true, codes.OutOfRange},
		{noon.Add(25 * time.Hour), false, codes.InvalidArgument},
		{noon.AddDate(1000, 0, 0), true, codes.InvalidArgument},
		{noon.Add(23 * time.Hour), false, codes.OK},
		{noon.Add(22 * time.Hour), false, codes.OutOfRange},
		{noon.AddDate(1, 0, 0), true, codes.OK},
	} {
		target, before := tso.At(step.to), f.newest
		if err := a.client.Advance(f.Ctx, target, step.force); status.Code(err) != step.want {
			t.Fatalf("to %v: got %v, want %v", step.to, err, step.want)
		}
		if step.want == codes.OK && f.bound() <= target {
			t.Errorf("the move to %v was acknowledged before it was saved", step.to)
		}
		if ts := f.get(a); step.want == codes.OK && ts <= target || step.want != codes.OK && ts.Physical() != before.Physical() {
			t.Errorf("to %v: the next timestamp is of %v", step.to, ts.Time())
		}
	}
	a.Stop()
	f.OK(a.Wait())
	f.get(f.start("b"))
}

func TestBadRequestsAreRefused(t *testing.T) {
	f := newFixture(t)
	a := f.start("a")
	f.get(a)
	for _, tc := range []struct {
		to   *instance
		req  *tsopb.AllocateRequest
		want string
	}{
		{a, &tsopb.AllocateRequest{}, "InvalidArgument desc = count 0 must be from 1 to 262144"},
		{a, &tsopb.AllocateRequest{Count: tso.MaxCount + 1}, "InvalidArgument"},
		{a, &tsopb.AllocateRequest{Count: 1, ClusterId: 1}, "FailedPrecondition"},
		{f.start("b"), &tsopb.AllocateRequest{Count: 1}, "Unavailable desc = not leader"},
	} {
		stream, err := tc.to.rpc.Allocate(f.Ctx)
		f.OK(err)
		f.OK(stream.Send(tc.req))
		_, err = stream.Recv()
		f.Fails(err, tc.want)
	}
}
