package registry_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/claimtest"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
	"github.com/tenure/tenure/libs/claim/registry"
)

// A view applies a watch's updates, and checks that their revisions grow.
type view struct {
	mu        sync.Mutex
	addresses map[string]bool
	revision  int64
	last      []registry.Change
}

func watch(t *testing.T, client *clientv3.Client) *view {
	ctx, v := Context(t), &view{addresses: map[string]bool{}}
	Go(t, func() error {
		return registry.New(client, prefix).Watch(ctx, func(u registry.Update) {
			v.mu.Lock()
			defer v.mu.Unlock()
			if u.Revision <= v.revision {
				t.Errorf("the view went from revision %d to %d", v.revision, u.Revision)
			}
			v.revision, v.last = u.Revision, u.Changes
			for _, c := range u.Changes {
				v.addresses[c.Instance.Address] = true
				if c.Removed {
					delete(v.addresses, c.Instance.Address)
				}
			}
		})
	})
	return v
}

// await returns the changes that brought the view to the wanted addresses.
func (v *view) await(t *testing.T, want ...string) (last []registry.Change) {
	t.Helper()
	Eventually(t, fmt.Sprint("the view is ", want), func() bool {
		v.mu.Lock()
		defer v.mu.Unlock()
		last = v.last
		return v.revision > 0 && slices.Equal(slices.Sorted(maps.Keys(v.addresses)), want)
	})
	return last
}

func TestWatchReportsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	etcd := claimtest.Start(t, claimtest.Config{})
	v := watch(t, etcd.Client())
	v.await(t)
	a := run(t, etcd.Client(), "a", "a:1")
	v.await(t, "a:1")
	run(t, etcd.Client(), "b", "b:1")
	if last := v.await(t, "a:1", "b:1"); len(last) != 1 || last[0].Instance.Name != "b" {
		t.Errorf("the changes were %+v", last)
	}
	a.stop()
	v.await(t, "b:1")
}

// A gatedWatcher opens each watch only when the test lets it.
type gatedWatcher struct {
	clientv3.Watcher
	asked chan struct{}
	open  chan struct{}
}

func (w gatedWatcher) Watch(ctx context.Context, key string, opts ...clientv3.OpOption) clientv3.WatchChan {
	select {
	case w.asked <- struct{}{}:
		<-w.open
	case <-w.open:
	}
	return w.Watcher.Watch(ctx, key, opts...)
}

func TestWatchSurvivesCompaction(t *testing.T) {
	t.Parallel()
	etcd := claimtest.Start(t, claimtest.Config{})
	Put(t, etcd.Client(), prefix+"/old:1", "")
	Put(t, etcd.Client(), prefix+"/same:1", "")
	_, client := etcd.Link(t)
	gate := gatedWatcher{client.Watcher, make(chan struct{}), make(chan struct{})}
	client.Watcher = gate
	v := watch(t, client)
	Next(t, gate.asked)

	Delete(t, etcd.Client(), prefix+"/old:1")
	Put(t, etcd.Client(), prefix+"/new:1", "")
	Put(t, etcd.Client(), "/elsewhere", "")
	OK(t, etcd.Compact(Context(t)))
	close(gate.open)

	if last := v.await(t, "new:1", "same:1"); len(last) != 2 {
		t.Errorf("the changes were %+v, want the two that were missed", last)
	}
	Delete(t, etcd.Client(), prefix+"/new:1")
	v.await(t, "same:1")
}

func TestWatchLeavesAPartitionedMember(t *testing.T) {
	for name, partition := range map[string]func(*claimtest.Cluster, int) func(){
		"from its peers":   (*claimtest.Cluster).Isolate,
		"from its clients": (*claimtest.Cluster).Silence,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{Members: 3})
			leader, err := etcd.Leader(ctx)
			OK(t, err)
			healthy, err := etcd.NewClient(ctx, leader)
			OK(t, err)
			defer healthy.Close()

			// The watch starts on the member that is then partitioned. This client has no gRPC
			// keep-alive that would close the connection.
			victim := (leader + 1) % 3
			client := DialPlain(t, etcd.ClientConfig(victim))
			v := watch(t, client)
			v.await(t)
			Put(t, healthy, prefix+"/a:1", "")
			v.await(t, "a:1")
			client.SetEndpoints(etcd.Endpoints()...)

			defer partition(etcd, victim)()
			Put(t, healthy, prefix+"/b:1", "")
			v.await(t, "a:1", "b:1")
			Delete(t, healthy, prefix+"/a:1")
			v.await(t, "b:1")
		})
	}
}

func TestWatchStopsWhenTheRevisionGoesBack(t *testing.T) {
	t.Parallel()
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{})
	restore, err := etcd.Backup(ctx)
	OK(t, err)
	Advance(t, etcd.Client())
	updates := make(chan registry.Update, 2)
	result := Go(t, func() error {
		return registry.New(etcd.Client(), prefix).Watch(ctx, func(u registry.Update) { updates <- u })
	})
	Next(t, updates)
	OK(t, restore(ctx))
	if err := Next(t, result); !strings.Contains(err.Error(), "revision went back") || len(updates) > 0 {
		t.Fatalf("got error %v and %d more updates", err, len(updates))
	}
}
