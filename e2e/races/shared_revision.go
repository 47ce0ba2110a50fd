package races

import (
	"fmt"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/harness/traces"
	"github.com/tenure/tenure/libs/claim/revision"
)

var sharedRevision = Race{
	Name:  "shared-revision",
	Story: "unrelated writers advance the store's revision",
	Usual: "expects the exact revision",
	script: func(r *run) {
		// An application writes its key, and then another application writes to the same etcd.
		etcd := r.Client
		write, err := etcd.Put(r.Ctx, "/app/config", "new")
		r.Must(err)
		_, err = etcd.Put(r.Ctx, "/another-app/config", "unrelated")
		r.Must(err)

		// The first reads its key back, and checks that the answer is not from before its write.
		var (
			read     *clientv3.GetResponse
			accepted bool
		)
		if r.guarded {
			reader := revision.NewReader(etcd)
			reader.Observe(write.Header.Revision)
			read, err = reader.Get(r.Ctx, "/app/config")
			accepted = err == nil
		} else {
			read, err = plainGet(r.Ctx, etcd, "/app/config")
			r.Must(err)
			accepted = read.Header.Revision == write.Header.Revision
		}

		r.damageIf(!accepted, "a correct read was rejected")
		if accepted {
			r.Require(string(read.Kvs[0].Value) == "new", "the read missed the write")
			r.instead("read its write of revision %d at revision %d", write.Header.Revision, read.Header.Revision)
			// Unlike in the other races, the trace must show no refusal: the read is correct.
			want := attrs{"floor": fmt.Sprint(write.Header.Revision), "revision": fmt.Sprint(read.Header.Revision)}
			r.expectSpan(inScript+"revision.get", fmt.Sprint(want, " and no refusal"), func(_ traces.Spans, span traces.Span) bool {
				return span.Attrs.Include(want) && len(span.Events) == 0
			})
		}
	},
}
