package tso

import "testing"

func TestAbandonedBatchesAreDropped(t *testing.T) {
	q := newQueue()
	sent, _ := q.join(1)
	q.take()
	queued, _ := q.join(1)
	q.leave(sent)
	q.leave(queued)
	q.putBack([]*batch{sent})
	if !q.empty() {
		t.Fatal("a batch that every call has left is still queued")
	}
	// A call that joined a dropped batch would never be answered.
	if b, _ := q.join(1); q.take() != b {
		t.Fatal("a later call is in no queued batch")
	}
}
