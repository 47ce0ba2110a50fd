package claim_test

import (
	"context"
	"errors"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

const dataKey = "/test/data"

func TestLateWriteDoesNotLand(t *testing.T) {
	for _, successor := range []string{"another holder", "the same holder"} {
		t.Run(successor, func(t *testing.T) {
			ctx, etcd := start(t, claimtest.Config{})
			link, client := etcd.Link(t)
			h := newHolder(t, client, "first", longTTL)
			old := acquire(t, h, key)

			late := link.Hold(claimtest.Writes(dataKey))
			Go(t, func() error {
				_, err := old.Txn(ctx).Then(clientv3.OpPut(dataKey, "stale")).Commit()
				return err
			})
			OK(t, late.Wait(ctx))
			OK(t, old.Release(ctx))

			if successor == "another holder" {
				h = newHolder(t, etcd.Client(), "second", longTTL)
			}
			_, err := acquire(t, h, key).Txn(ctx).Then(clientv3.OpPut(dataKey, "fresh")).Commit()
			OK(t, err)
			OK(t, late.Deliver(ctx))
			if got := Value(t, etcd.Client(), dataKey); got != "fresh" {
				t.Fatalf("etcd has %q, want the successor's write", got)
			}
		})
	}
}

// deaf returns a client whose watches never report.
func deaf(client *clientv3.Client) *clientv3.Client {
	client.Watcher = deafWatcher{client.Watcher}
	return client
}

type deafWatcher struct{ clientv3.Watcher }

func (deafWatcher) Watch(context.Context, string, ...clientv3.OpOption) clientv3.WatchChan {
	return nil
}

func TestFailedGuardRunsNeitherBranchAndEndsTheClaim(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	_, client := etcd.Link(t)
	c := acquire(t, newHolder(t, deaf(client), "deaf", longTTL), key)
	Delete(t, etcd.Client(), key)

	_, err := c.Txn(ctx).Then(clientv3.OpPut(dataKey, "then")).Else(clientv3.OpPut(dataKey, "else")).Commit()
	Is(t, err, claim.ErrRevoked)
	Is(t, context.Cause(c.Context()), claim.ErrRevoked)
	if got := Value(t, etcd.Client(), dataKey); got != "" {
		t.Fatalf("the %s branch ran", got)
	}
}

func TestCallersComparisonsDecideTheBranch(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	c := acquire(t, newHolder(t, etcd.Client(), "writer", longTTL), key)
	create := func() *clientv3.TxnResponse {
		resp, err := c.Txn(ctx).If(clientv3.Compare(clientv3.CreateRevision(dataKey), "=", 0)).
			Then(clientv3.OpPut(dataKey, "v")).Else(clientv3.OpGet(dataKey)).Commit()
		OK(t, err)
		return resp
	}
	first, second := create(), create()
	if !first.Succeeded || second.Succeeded {
		t.Fatalf("succeeded: %v, then %v; want true, then false", first.Succeeded, second.Succeeded)
	}
	if got := second.Responses[0].GetResponseRange().Kvs[0].ModRevision; got != first.Header.Revision {
		t.Errorf("written at %d, but the header said %d", got, first.Header.Revision)
	}
	OK(t, c.Check())
}

func TestReleaseSparesTheSuccessor(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	old := acquire(t, newHolder(t, etcd.Client(), "first", longTTL), key)
	Delete(t, etcd.Client(), key)
	next := acquire(t, newHolder(t, etcd.Client(), "second", longTTL), key)
	OK(t, old.Release(ctx))
	if e := current(t, etcd.Client()); e.Token != next.Token() {
		t.Fatalf("etcd has %+v, want the successor's entry", e)
	}
}

func TestFenceRefusesOlderTokens(t *testing.T) {
	t.Parallel()
	fence := claim.NewFence(5)
	failed := errors.New("the effect failed")
	for _, step := range []struct {
		token claim.Token
		want  error
	}{{4, claim.ErrLost}, {5, failed}, {9, failed}, {5, claim.ErrLost}, {9, failed}} {
		Is(t, fence.Do(step.token, func() error { return failed }), step.want)
	}
	if err := new(claim.Fence).Do(0, func() error { return nil }); err == nil {
		t.Error("a missing token was admitted")
	}
}

func TestGuardedWriteMayNotTouchTheClaimsKey(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	c := acquire(t, newHolder(t, etcd.Client(), "holder", longTTL), key)
	put := clientv3.OpPut(key, "mine")
	for name, op := range map[string]clientv3.Op{
		"a put":              put,
		"a nested put":       clientv3.OpTxn(nil, nil, []clientv3.Op{clientv3.OpTxn(nil, []clientv3.Op{put}, nil)}),
		"a delete":           clientv3.OpDelete(key),
		"a prefix":           clientv3.OpDelete("/test/", clientv3.WithPrefix()),
		"a range from it":    clientv3.OpDelete(key, clientv3.WithRange("/u")),
		"a range to the end": clientv3.OpDelete("/a", clientv3.WithFromKey()),
		"everything":         clientv3.OpDelete("", clientv3.WithPrefix()),
	} {
		_, inThen := c.Txn(ctx).Then(clientv3.OpPut("/!", "v"), op).Commit()
		_, inElse := c.Txn(ctx).Else(op).Commit()
		if !errors.Is(inThen, claim.ErrOwnKey) || !errors.Is(inElse, claim.ErrOwnKey) || errors.Is(inThen, claim.ErrLost) {
			t.Fatalf("%s gave %v in Then and %v in Else", name, inThen, inElse)
		}
	}
	if got := Value(t, etcd.Client(), "/!"); got != "" {
		t.Errorf("part of a refused transaction wrote %q", got)
	}

	_, err := claim.Retry(ctx, etcd.Client(), func(ctx context.Context) (*clientv3.TxnResponse, error) { return c.Txn(ctx).Then(put).Commit() })
	if !errors.Is(err, claim.ErrOwnKey) || ctx.Err() != nil {
		t.Fatalf("Retry gave %v, want the first try's error", err)
	}

	// The claim goes on, and its key's neighbours are free to use.
	_, err = c.Txn(ctx).Then(
		clientv3.OpGet("/test/", clientv3.WithPrefix()), clientv3.OpPut(key+"s", "v"),
		clientv3.OpDelete("/test/", clientv3.WithRange(key)), clientv3.OpDelete(key+"/", clientv3.WithPrefix()),
	).Commit()
	OK(t, err)
	if e := current(t, etcd.Client()); e.Token != c.Token() {
		t.Errorf("etcd has %+v, want the claim", e)
	}
}
