package races

import (
	"context"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

var staleRead = Race{
	Name:          "stale-read",
	Story:         "a reader moves to a lagging member",
	UnguardedCode: "a serializable read",
	etcdMembers:   3,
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
			resp, err := r.get(ctx, etcd, "/app/config", seen, clientv3.WithSerializable())
			if err != nil {
				return ""
			}
			seen = resp.Header.Revision
			return string(resp.Kvs[0].Value)
		}

		// A follower is cut off from its peers, and misses a write that the reader sees.
		r.put(lagging, "/app/config", "old")
		heal := r.etcd.Isolate(follower)
		r.put(current, "/app/config", "new")
		r.Require(read(current, time.Minute) == "new", "the leader lacks its own write")

		// The reader asks that follower. If it gets no answer, it asks again once the follower is back.
		r.noteStep("the reader moves to a member that is cut off")
		moved := read(lagging, time.Second)
		heal()
		if moved == "" {
			moved = read(lagging, time.Minute)
		}
		r.Require(moved != "", "the member never answered")
		r.damageIf(moved == "old", `the view went back from "new" to "old"`)
		r.otherwiseSafe("had no answer from that member until it caught up")
		r.expectEvent(inScript+"revision.get", "revision.refused", attrs{"floor": "", "revision": "", "member": ""})
	},
}
