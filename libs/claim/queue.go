package claim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// placesOf returns the prefix of one incarnation's places in the queue of claimKey.
func placesOf(claimKey, incarnation string) string {
	return claimKey + entry.QueueSuffix + incarnation + "-"
}

func placeKey(claimKey string, h entry.Header) string {
	return fmt.Sprint(placesOf(claimKey, h.Incarnation), h.Attempt)
}

var errForeignKey = errors.New("something other than a waiter has a key in the queue")

// A waiter carries out the steps that its [turn] decides.
type waiter struct {
	*attempt
	queue string // the prefix of the places
	found Entry  // what was at the claim's key in the last reply

	foreignHead bool // the last head that was read is not a place

	mu      sync.Mutex // the watch also changes turn
	turn    turn
	changed chan struct{}

	watching  string
	stopWatch context.CancelFunc
	watches   sync.WaitGroup
}

// waitInQueue claims the key once the waiters ahead have had it.
func (a *attempt) waitInQueue(ctx context.Context) (Entry, error) {
	w := &waiter{
		attempt: a, queue: a.key + entry.QueueSuffix,
		turn: newTurn(a.holder.cfg.TTL), changed: make(chan struct{}, 1), stopWatch: func() {},
	}
	defer w.watches.Wait()
	defer func() { w.stopWatch() }()
	for {
		next, known := w.decide()
		var err error
		switch next {
		case stepJoin:
			err = w.join(ctx)
		case stepTake:
			err = w.take(ctx, known)
		case stepLook, stepLookAtHead:
			err = w.look(ctx, next, known)
			w.testWatchIfLate(next)
		case stepPassOver:
			err = w.passOver(ctx, known.idleHead)
		case stepWait:
			if err = w.await(ctx, known); err == nil {
				continue
			}
		}
		switch {
		case err != nil:
			return Entry{}, err
		case a.owns(w.found):
			return w.found, nil
		case w.found.election:
			return Entry{}, a.refusal
		case !a.holder.abandoned(w.found):
		case w.found.Lease != a.lease.ID:
			// The holder lost this claim with its former lease, and etcd still has the entry. It
			// resumes the claim, and need not queue for that.
			own, err := a.try(ctx)
			if !errors.As(err, new(*HeldError)) {
				a.leaveQueue()
				return own, err
			}
			w.found = a.refusal.Entry
		default:
			// Another call on this holder has released the entry or given up on it.
			if err := a.holder.remove(ctx, a.key, guardOf(a.key, int64(w.found.Token), w.found.Lease), ""); err != nil {
				return Entry{}, err
			}
			w.found = Entry{}
		}
	}
}

// decide returns the next step, and a copy of the turn as it was then.
func (w *waiter) decide() (step, turn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	next, known := w.turn.decide(time.Now()), w.turn
	w.turn.begin(next)
	return next, known
}

func (w *waiter) join(ctx context.Context) error {
	w.place = placeKey(w.key, w.header())
	resp, err := w.writeRecorded(ctx,
		[]clientv3.Cmp{w.entryIs(0), clientv3.Compare(clientv3.CreateRevision(w.queue).WithPrefix(), "=", 0)},
		[]clientv3.Op{w.put(w.key, w.data)},
		// Putting the place again, as a second copy of this write does, keeps its create revision.
		w.put(w.place, nil),
		clientv3.OpGet(w.key), clientv3.OpGet(w.place), w.getLastPlaces(2))
	switch {
	case err != nil:
		return err
	case resp.Succeeded:
		if w.found = w.written(resp); !w.resent { // Otherwise another copy may have put the place.
			w.place = ""
		}
	default:
		resp.Responses = resp.Responses[1:]
		w.observe(ctx, stepJoin, resp)
	}
	return nil
}

func (w *waiter) take(ctx context.Context, known turn) error {
	cmps := []clientv3.Cmp{w.entryIs(0), clientv3.Compare(clientv3.CreateRevision(w.place), "=", known.own)}
	then := []clientv3.Op{w.put(w.key, w.data), w.put(w.place, []byte(entry.ServedMark))}
	if !known.first {
		// This makes etcd read the whole queue, but is rarely needed: see [turn.sawDeletion].
		cmps = append(cmps, clientv3.Compare(clientv3.CreateRevision(w.queue).WithPrefix(), ">", known.own-1))
	} else if known.ahead != (place{}) {
		// That is the last holder's place. It remains if the claim was deleted rather than released.
		then = append(then, clientv3.OpDelete(known.ahead.key))
	}
	resp, err := w.writeRecorded(ctx, cmps, then,
		clientv3.OpGet(w.key), clientv3.OpGet(w.place), w.getLastPlaces(1, clientv3.WithMaxCreateRev(known.own-1)))
	switch {
	case err != nil:
		return err
	case resp.Succeeded:
		w.found = w.written(resp)
	default:
		w.observe(ctx, stepTake, resp)
	}
	return nil
}

// look reads a few keys. Only the search for the head makes etcd read the whole queue.
func (w *waiter) look(ctx context.Context, s step, known turn) error {
	if w.asked = time.Now(); known.first { // It waits for nothing but the key.
		resp, err := w.holder.store.Read(ctx, w.key)
		if err == nil {
			w.record(ctx, s, store.First(resp.Kvs), queueView{rev: resp.Header.Revision, own: known.own, ahead: known.ahead})
		}
		return err
	}
	gets := []clientv3.Op{clientv3.OpGet(w.key), clientv3.OpGet(w.place), clientv3.OpGet(known.ahead.key)}
	ifFree := gets
	if s == stepLookAtHead {
		ifFree = append(slices.Clone(gets), clientv3.OpGet(w.queue, clientv3.WithFirstCreate()...))
	}
	resp, err := w.holder.store.ReadTxn(ctx, []clientv3.Cmp{w.entryIs(0)}, ifFree, gets...)
	if err == nil {
		w.observe(ctx, s, resp)
	}
	return err
}

func (w *waiter) getLastPlaces(n int64, opts ...clientv3.OpOption) clientv3.Op {
	return clientv3.OpGet(w.queue, append(opts, clientv3.WithPrefix(), clientv3.WithLimit(n),
		clientv3.WithSort(clientv3.SortByCreateRevision, clientv3.SortDescend))...)
}

// observe reads a reply that has, in this order: the claim's key, the waiter's place, the places
// that may be just ahead of it (the newest first), and perhaps the head of the queue.
func (w *waiter) observe(ctx context.Context, s step, resp *clientv3.TxnResponse) {
	kvs := func(i int) []*mvccpb.KeyValue { return resp.Responses[i].GetResponseRange().Kvs }
	v := queueView{rev: resp.Header.Revision, own: placeOf(store.First(kvs(1))).created}
	if i := slices.IndexFunc(kvs(2), func(kv *mvccpb.KeyValue) bool { return kv.CreateRevision < v.own }); i >= 0 {
		v.ahead = placeOf(kvs(2)[i])
	} else if s == stepJoin || s == stepTake {
		v.noneAhead = !resp.Responses[2].GetResponseRange().More
	}
	if len(resp.Responses) > 3 && len(kvs(3)) > 0 {
		header, _ := entry.Decode(kvs(3)[0].Value)
		v.head = placeOf(kvs(3)[0])
		w.foreignHead = v.head.key != placeKey(w.key, header)
	}
	w.record(ctx, s, store.First(kvs(0)), v)
}

// record adds what is at the claim's key to v, and passes that to the turn.
func (w *waiter) record(ctx context.Context, s step, atKey *mvccpb.KeyValue, v queueView) {
	w.found = decodeEntry(w.key, atKey)
	v.held = w.found.Held()
	// While the key is between two holders, go on naming the last one.
	if (w.found.Held() || w.found.election || w.refusal == nil) && !w.owns(w.found) {
		_ = w.refuse(ctx, w.found)
	}
	w.update(func(t *turn) { t.observe(s, v, time.Now()) })
}

func placeOf(kv *mvccpb.KeyValue) place {
	if kv == nil {
		return place{}
	}
	_, data := entry.Decode(kv.Value)
	return place{string(kv.Key), kv.CreateRevision, string(data) == entry.ServedMark}
}

// testWatchIfLate is called after a look. If a timed one found what the watch should have reported,
// the watch's member may be silent, and the client's other waiters would be as late.
func (w *waiter) testWatchIfLate(s step) {
	w.mu.Lock()
	late := s == stepLookAtHead && w.turn.mayTake() && !w.turn.deleted
	w.mu.Unlock()
	if late {
		w.holder.spawn(func() { w.holder.store.TestWatches(w.lease.Context(), w.key) })
	}
}

// passOver deletes the place of a waiter that does not take its turn. If that waiter ever
// resumes, it joins again at the back.
func (w *waiter) passOver(ctx context.Context, head place) error {
	if w.foreignHead {
		return fmt.Errorf("%w: %q", errForeignKey, head.key)
	}
	s := w.holder.store
	resp, err := store.HedgeWrite(ctx, s, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return s.Txn(ctx, []clientv3.Cmp{w.entryIs(0), clientv3.Compare(clientv3.CreateRevision(head.key), "=", head.created)},
			[]clientv3.Op{clientv3.OpDelete(head.key)})
	})
	if err == nil && resp.Succeeded {
		w.recordPassOver(ctx, head.key)
	}
	return err
}

// await returns when the watch has news, or when it is time to look.
func (w *waiter) await(ctx context.Context, known turn) error {
	if key := known.watched(w.key); key != w.watching {
		w.stopWatch()
		watchCtx, stop := context.WithCancel(ctx)
		w.watching, w.stopWatch = key, stop
		w.watches.Go(func() {
			w.holder.store.WatchDeletions(watchCtx, key,
				func(rev int64) { w.update(func(t *turn) { t.watchBegan(rev) }) },
				func(rev int64, last *mvccpb.KeyValue) { w.update(func(t *turn) { t.sawDeletion(rev, placeOf(last)) }) })
		})
	}
	select {
	case <-w.changed:
	case <-time.After(time.Until(known.nextLook)):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

func (w *waiter) update(change func(*turn)) {
	w.mu.Lock()
	change(&w.turn)
	w.mu.Unlock()
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (a *attempt) leaveQueue() {
	a.holder.removePlace(a.lease, a.place)
	a.place = ""
}

// removePlace deletes place, unless that is empty. It works in the background, because the caller's
// context may have ended, and keeps trying for as long as the lease lasts.
func (h *Holder) removePlace(l *sharedLease, place string) {
	if place == "" {
		return
	}
	h.spawn(func() {
		if err := h.remove(l.Context(), place, nil, ""); err != nil && l.Check() == nil {
			h.cfg.Logger.DebugContext(l.Context(), "place in a queue not removed", "key", place, "error", err)
		}
	})
}
