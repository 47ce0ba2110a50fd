package races

import (
	"slices"
	"strconv"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/traces"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

var pausedShardOwner = Race{
	Name:          "paused-shard-owner",
	Story:         "a worker is frozen past its term with a write on its way; its shards move, and it resumes",
	UnguardedCode: "a hash ring over leased registrations, and plain writes",
	script: func(r *run) {
		const data = "/tenure/data/0"
		start := func(name string, flags ...string) *harness.Process {
			return r.startVariant(name, "tenure-demo shard-worker", "unguarded-shard-worker", r.InstanceFlags(name, flags...)...)
		}
		// lastWorked returns when a worker last believed that it owned shard 0.
		lastWorked := func(worker *harness.Process) int64 {
			_, text, _ := strings.Cut(worker.Logged("msg=working shard=0"), " at=")
			text, _, _ = strings.Cut(text, " ")
			at, _ := strconv.ParseInt(text, 10, 64)
			return at
		}
		writer := func() string {
			resp, err := r.Client.Get(r.Ctx, data)
			r.Must(err)
			return string(resp.Kvs[0].Value)
		}

		// worker-a keeps shard 0, and worker-b gets shard 1.
		link := r.Link()
		paused := start("worker-a", "--endpoints="+link.Endpoint()).AwaitLog("msg=working shard=0")
		successor := start("worker-b").AwaitLog("msg=working shard=1")

		// worker-a is frozen with a write on its way, and worker-b takes its shard.
		write := link.Hold(claimtest.Writes(data))
		r.Must(write.Wait(r.Ctx))
		r.Must(paused.Freeze())
		r.noteStep("worker-a is frozen with a write on its way")
		moved := lastWorked(successor.AwaitLog("msg=working shard=0"))
		r.Until("worker-b has written", func() bool { return writer() == successor.Name })

		// The write arrives. A watch shows it, even if worker-b overwrites it at once.
		now, err := r.Client.Get(r.Ctx, data)
		r.Must(err)
		changes := r.Client.Watch(r.Ctx, data, clientv3.WithRev(now.Header.Revision))
		r.Must(write.Deliver(r.Ctx))
		marker, err := r.Client.Put(r.Ctx, data, "marker")
		r.Must(err)
		landed := false
		for seen := int64(0); seen < marker.Header.Revision; r.Must(r.Ctx.Err()) {
			for _, event := range (<-changes).Events {
				landed, seen = landed || string(event.Kv.Value) == paused.Name, event.Kv.ModRevision
			}
		}
		r.recordLateWrite(landed, harness.Instance{Process: paused}, "replaced the new owner's data")

		// worker-a wakes up before it can reach etcd again.
		link.Cut()
		r.Must(paused.Resume())
		r.Until("worker-a has stopped, or worked again", func() bool { return paused.Logged("msg=stopped shard=0") != "" || lastWorked(paused) > moved })
		r.damageIf(lastWorked(paused) > moved, "two workers worked on one shard")
		r.otherwiseSafe("the stale write was refused, and worker-a did nothing more")
		link.Heal()
		r.expectSpan(inProgram+"shard.tenure", "worker-a's shard expiring before worker-b had it", func(all traces.Spans, old traces.Span) bool {
			return old.Attrs.Include(attrs{"holder": paused.Name, "cause": "expired"}) && slices.ContainsFunc(all, func(next traces.Span) bool {
				return next.Attrs.Include(attrs{"holder": successor.Name, "key": old.Attrs["key"]}) && strings.HasPrefix(all.Path(next), inProgram) && next.Start.After(old.End)
			})
		})
	},
}
