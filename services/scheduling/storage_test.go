package scheduling

import (
	"context"
	"sync/atomic"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/services/scheduling/placement"
)

func TestStorageDoesNotWaitForARequestThatGetsNoAnswer(t *testing.T) {
	f, in, _ := borrowTerm(t)
	for name, call := range map[string]func(*storage) error{
		"load":             func(s *storage) error { _, _, err := s.load(f.Ctx); return err },
		"save of settings": func(s *storage) error { return s.saveSettings(f.Ctx, placement.Defaults()) },
		"save of a store":  func(s *storage) error { return s.saveRecord(f.Ctx, placement.Record{ID: 1, Phase: placement.Serving}) },
	} {
		// Each call has a link of its own, or a late copy from the call before could fill the trap.
		link, etcd := f.Etcd.Link(t)
		link.Hold(func(r claimtest.Request) bool { return r.Method == "/etcdserverpb.KV/Txn" })
		var (
			first      atomic.Pointer[context.Context]
			overlapped atomic.Bool
		)
		f.OK(call(newStorage(in, func(ctx context.Context) clientv3.Txn {
			if !first.CompareAndSwap(nil, &ctx) && (*first.Load()).Err() == nil {
				overlapped.Store(true)
			}
			return etcd.Txn(ctx)
		})))
		if !overlapped.Load() {
			t.Errorf("the %s was sent again only after the first request had timed out", name)
		}
	}
}
