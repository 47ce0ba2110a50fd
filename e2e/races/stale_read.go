package races

import (
	"context"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/revision"
)

var staleRead = Race{
	Name:    "stale-read",
	Story:   "a reader moves to a lagging member",
	Usual:   "a serializable read",
	members: 3,
	script: func(s *stage) {
		leader, err := s.members.Leader(s.ctx)
		s.must(err)
		follower := (leader + 1) % 3
		current, lagging := s.clientOf(leader), s.clientOf(follower)

		// read returns the value, or "" if there is no answer in time.
		var seen int64
		read := func(etcd *clientv3.Client, patience time.Duration) string {
			ctx, cancel := context.WithTimeout(s.ctx, patience)
			defer cancel()
			var resp *clientv3.GetResponse
			if s.guarded {
				reader := revision.NewReader(etcd)
				reader.Observe(seen)
				resp, err = reader.Get(ctx, "/app/config")
			} else {
				resp, err = plainGet(ctx, etcd, "/app/config", clientv3.WithSerializable())
			}
			if err != nil {
				return ""
			}
			seen = resp.Header.Revision
			return string(resp.Kvs[0].Value)
		}

		_, err = lagging.Put(s.ctx, "/app/config", "old")
		s.must(err)
		heal := s.members.Isolate(follower)
		_, err = current.Put(s.ctx, "/app/config", "new")
		s.must(err)
		s.require(read(current, time.Minute) == "new", "the leader lacks its own write")

		s.note("step", "the reader moves to a member that is cut off")
		moved := read(lagging, time.Second)
		if heal(); moved == "" {
			moved = read(lagging, time.Minute)
		}
		s.require(moved != "", "the member never answered")
		s.damageIf(moved == "old", `the view went back from "new" to "old"`)
		s.instead("had no answer from that member until it caught up")
		s.traced(inScript+"revision.get", "revision.refused", facts{"floor": "", "revision": "", "member": ""})
	},
}
