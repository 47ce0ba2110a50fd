package soak

import (
	"context"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim"
)

const writerPrefix = "/soak/"

// A Writer writes new keys, and remembers which were acknowledged.
type Writer struct {
	scope        *harness.Scope
	stop         context.CancelFunc
	done         chan struct{}
	acknowledged []string
}

// StartWriter writes about fifty keys a second, until Stop is called or the scope closes.
func StartWriter(s *harness.Scope, client *clientv3.Client) *Writer {
	ctx, stop := context.WithCancel(s.Ctx)
	w := &Writer{scope: s, stop: stop, done: make(chan struct{})}
	s.Go(func() {
		defer close(w.done)
		for n, tick := 0, time.Tick(20*time.Millisecond); ctx.Err() == nil; n++ {
			key := fmt.Sprint(writerPrefix, n)
			putCtx, cancel := context.WithTimeout(ctx, time.Second)
			if _, err := client.Put(putCtx, key, ""); err == nil {
				w.acknowledged = append(w.acknowledged, key)
			}
			cancel()
			<-tick
		}
	})
	return w
}

// Stop returns the number of acknowledged writes. It may be called again.
func (w *Writer) Stop() int {
	w.stop()
	<-w.done
	return len(w.acknowledged)
}

// Verify stops the writer, and fails unless the member behind client has every acknowledged write.
func (w *Writer) Verify(client *clientv3.Client) {
	w.scope.Require(w.Stop() > 0, "no write was acknowledged")
	resp, err := claim.Retry(w.scope.Ctx, client, func(ctx context.Context) (*clientv3.GetResponse, error) {
		return client.Get(ctx, writerPrefix, clientv3.WithPrefix(), clientv3.WithKeysOnly())
	})
	w.scope.Must(err)
	stored := map[string]bool{}
	for _, kv := range resp.Kvs {
		stored[string(kv.Key)] = true
	}
	for _, key := range w.acknowledged {
		w.scope.Require(stored[key], "%v lacks the acknowledged write %s", client.Endpoints(), key)
	}
}
