package races

import (
	"fmt"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/traces"
	"github.com/tenure/tenure/libs/claim/revision"
)

var sharedRevision = Race{
	Name:  "shared-revision",
	Story: "unrelated writers advance the store's revision",
	Usual: "expects the exact revision",
	script: func(s *stage) {
		etcd := s.lab.Client
		write, err := etcd.Put(s.ctx, "/app/config", "new")
		s.must(err)
		_, err = etcd.Put(s.ctx, "/another-app/config", "unrelated")
		s.must(err)

		var (
			read     *clientv3.GetResponse
			accepted bool
		)
		if s.guarded {
			reader := revision.NewReader(etcd)
			reader.Observe(write.Header.Revision)
			read, err = reader.Get(s.ctx, "/app/config")
			accepted = err == nil
		} else {
			read, err = plainGet(s.ctx, etcd, "/app/config")
			s.must(err)
			accepted = read.Header.Revision == write.Header.Revision
		}

		s.damageIf(!accepted, "a correct read was rejected")
		if accepted {
			s.require(string(read.Kvs[0].Value) == "new", "the read missed the write")
			s.instead("read its write of revision %d at revision %d", write.Header.Revision, read.Header.Revision)
			// Here the guard's part is to refuse nothing.
			want := facts{"floor": fmt.Sprint(write.Header.Revision), "revision": fmt.Sprint(read.Header.Revision)}
			s.expect(inScript+"revision.get", fmt.Sprint(want, " and no refusal"), func(_ traces.Spans, span traces.Span) bool {
				return span.Facts.Include(want) && len(span.Events) == 0
			})
		}
	},
}
