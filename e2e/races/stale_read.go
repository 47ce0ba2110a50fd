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
	script: func(r *run) {
		leader, err := r.etcd.Leader(r.Ctx)
		r.Must(err)
		follower := (leader + 1) % 3
		current, lagging := r.Dial(r.Endpoints[leader]), r.Dial(r.Endpoints[follower])

		// read is one reader, which remembers the newest revision that it has seen. It returns the
		// value, or "" if there is no answer in time.
		var seen int64
		read := func(etcd *clientv3.Client, timeout time.Duration) string {
			ctx, cancel := context.WithTimeout(r.Ctx, timeout)
			defer cancel()
			var resp *clientv3.GetResponse
			if r.guarded {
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

		// A follower is cut off from its peers, and misses a write that the reader sees.
		_, err = lagging.Put(r.Ctx, "/app/config", "old")
		r.Must(err)
		heal := r.etcd.Isolate(follower)
		_, err = current.Put(r.Ctx, "/app/config", "new")
		r.Must(err)
		r.Require(read(current, time.Minute) == "new", "the leader lacks its own write")

		r.note("step", "the reader moves to a member that is cut off")
		moved := read(lagging, time.Second)
		if heal(); moved == "" {
			moved = read(lagging, time.Minute)
		}
		r.Require(moved != "", "the member never answered")
		r.damageIf(moved == "old", `the view went back from "new" to "old"`)
		r.instead("had no answer from that member until it caught up")
		r.expectEvent(inScript+"revision.get", "revision.refused", attrs{"floor": "", "revision": "", "member": ""})
	},
}
