package races

import (
	"fmt"

	"github.com/tenure/tenure/e2e/harness/traces"
)

var sharedRevision = Race{
	Name:          "shared-revision",
	Story:         "unrelated writers advance the store's revision",
	UnguardedCode: "expects the exact revision",
	script: func(r *run) {
		// An application writes its key, and then another application writes to the same etcd.
		written := r.put(r.Client, "/app/config", "new")
		r.put(r.Client, "/another-app/config", "unrelated")

		// The first reads its key back, and checks that the answer is not from before its write.
		read, err := r.get(r.Ctx, r.Client, "/app/config", written)
		accepted := err == nil
		if !r.guarded {
			r.Must(err)
			accepted = read.Header.Revision == written
		}

		r.damageIf(!accepted, "a correct read was rejected")
		if accepted {
			r.Require(string(read.Kvs[0].Value) == "new", "the read missed the write")
			r.otherwiseSafe("read its write of revision %d at revision %d", written, read.Header.Revision)
			// Unlike in the other races, the trace must show no refusal: the read is correct.
			want := attrs{"floor": fmt.Sprint(written), "revision": fmt.Sprint(read.Header.Revision)}
			r.expectSpan(inScript+"revision.get", fmt.Sprint(want, " and no refusal"), func(_ traces.Spans, span traces.Span) bool {
				return span.Attrs.Include(want) && len(span.Events) == 0
			})
		}
	},
}
