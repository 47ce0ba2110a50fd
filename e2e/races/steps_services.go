package races

import (
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/traces"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/api/tsopb"
)

// startInstanceNoWait starts an instance of the run's service, and does not wait for it.
func (r *run) startInstanceNoWait(name string, flags ...string) *harness.Process {
	return r.startVariant(name, r.service, "unguarded-"+r.service, r.InstanceFlags(name, flags...)...)
}

// startInstance starts an instance, and waits until it is a candidate in the election.
func (r *run) startInstance(name string, flags ...string) harness.Instance {
	p := r.startInstanceNoWait(name, flags...).AwaitLog("campaigning")
	if !r.guarded {
		r.Until(name+" is in the queue of concurrency.Election", func() bool {
			return slices.ContainsFunc(r.readKeys("primary/", clientv3.WithPrefix()), func(kv *mvccpb.KeyValue) bool { return string(kv.Value) == name })
		})
	}
	return p.AwaitServing()
}

// debugLog makes a standby log which primary it waits for.
const debugLog = "--log-level=debug"

// awaitStandby waits until a guarded instance that has debugLog has seen the primary. startInstance
// does not ensure that, because an instance logs "campaigning" before it first reads the election.
func (r *run) awaitStandby(standby, primary harness.Instance) {
	if r.guarded {
		standby.AwaitLog("held_by=" + primary.Name + " state=held")
	}
}

// killPrimary kills a primary once it has exported the span in which it won the election. Otherwise
// that span would be lost.
func (r *run) killPrimary(in harness.Instance) {
	r.Until(in.Name+" has sent its spans", func() bool {
		return slices.ContainsFunc(r.traces.Spans(), func(span traces.Span) bool {
			return span.Attrs.Include(attrs{"holder": in.Name, "outcome": "won"}) && span.Parent == in.SpanID()
		})
	})
	in.Kill()
}

// readKeys reads keys of the run's service from etcd.
func (r *run) readKeys(name string, opts ...clientv3.OpOption) []*mvccpb.KeyValue {
	resp, err := r.Client.Get(r.Ctx, harness.Key(r.service, name), opts...)
	r.Must(err)
	return resp.Kvs
}

// entryRevision returns the revision of the registry entry for an instance's address, or zero if
// there is none.
func (r *run) entryRevision(in harness.Instance) int64 {
	if kvs := r.readKeys("instances/" + in.Address); len(kvs) > 0 {
		return kvs[0].ModRevision
	}
	return 0
}

// requestTimestamp sends a request to one instance. The function that it returns waits for the
// answer, which is zero if the instance refused.
func (r *run) requestTimestamp(in harness.Instance) (await func() tso.Timestamp) {
	stream, err := tsopb.NewTimestampServiceClient(in.Conn).Allocate(r.Ctx)
	r.Must(err)
	r.Must(stream.Send(&tsopb.AllocateRequest{Count: 1}))
	r.Must(stream.CloseSend())
	return func() tso.Timestamp {
		resp, _ := stream.Recv()
		r.Must(r.Ctx.Err())
		return tso.Timestamp(resp.GetFirst())
	}
}

// tryTimestamp asks an instance once, and returns zero if it refused.
func (r *run) tryTimestamp(in harness.Instance) tso.Timestamp { return r.requestTimestamp(in)() }

// awaitTimestamp asks an instance until it serves.
func (r *run) awaitTimestamp(in harness.Instance) (ts tso.Timestamp) {
	r.Until(in.Name+" serves", func() bool {
		ts = r.tryTimestamp(in)
		return ts != 0
	})
	return ts
}

// awaitPrimary waits until an instance of either service answers as the primary.
func (r *run) awaitPrimary(in harness.Instance) {
	if r.service == "tso" {
		r.awaitTimestamp(in)
	} else {
		r.awaitSetReplicas(in, 3)
	}
}

// advanceOneHour waits until an instance serves, and then moves its timestamps an hour ahead.
func (r *run) advanceOneHour(in harness.Instance) {
	target := tso.At(r.awaitTimestamp(in).Time().Add(time.Hour))
	_, err := tsopb.NewTimestampServiceClient(in.Conn).Advance(r.Ctx, &tsopb.AdvanceRequest{Target: uint64(target)})
	r.Must(err)
}
