package store

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// watchesPerReceiver is a compromise: each response costs its receiver time for every watch.
const watchesPerReceiver = 32

// A fanIn receives from many watches with few goroutines. A goroutine for each would add half to
// the memory that a claim takes.
type fanIn struct {
	receivers []*receiver
	running   sync.WaitGroup
}

type receiver struct {
	added   chan subscription
	watches atomic.Int32
}

// A subscription is a watch with the function that handles what it sends. open is false if its
// channel was closed. The subscription ends when handle returns false.
type subscription struct {
	responses clientv3.WatchChan
	handle    func(resp *clientv3.WatchResponse, open bool) bool
}

// add must not be called concurrently, and always with the same ctx, which ends all the receivers.
func (f *fanIn) add(ctx context.Context, s subscription) {
	i := slices.IndexFunc(f.receivers, func(r *receiver) bool { return r.watches.Load() < watchesPerReceiver })
	if i < 0 {
		r := &receiver{added: make(chan subscription)}
		i, f.receivers = len(f.receivers), append(f.receivers, r)
		f.running.Go(func() { r.run(ctx) })
	}
	f.receivers[i].watches.Add(1)
	select {
	case f.receivers[i].added <- s:
	case <-ctx.Done():
	}
}

func (r *receiver) run(ctx context.Context) {
	receive := func(channel reflect.Value) reflect.SelectCase {
		return reflect.SelectCase{Dir: reflect.SelectRecv, Chan: channel}
	}
	var (
		subscriptions []subscription
		cases         []reflect.SelectCase
	)
	for ctx.Err() == nil {
		cases = cases[:0]
		for _, s := range subscriptions {
			cases = append(cases, receive(reflect.ValueOf(s.responses)))
		}
		cases = append(cases, receive(reflect.ValueOf(r.added)), receive(reflect.ValueOf(ctx.Done())))
		chosen, value, open := reflect.Select(cases)
		if s, ok := reflect.TypeAssert[subscription](value); ok {
			subscriptions = append(subscriptions, s)
		} else if resp, ok := reflect.TypeAssert[clientv3.WatchResponse](value); ok && !subscriptions[chosen].handle(&resp, open) {
			subscriptions = slices.Delete(subscriptions, chosen, chosen+1)
			r.watches.Add(-1)
		}
	}
}
