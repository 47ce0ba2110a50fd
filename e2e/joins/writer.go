package joins

import (
	"context"
	"errors"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
)

const writerPrefix = "/soak/"

// A Writer writes new keys, and remembers which were acknowledged.
type Writer struct {
	stop         context.CancelFunc
	done         chan struct{}
	acknowledged []string
}

// StartWriter writes about fifty keys a second.
func StartWriter(ctx context.Context, client *clientv3.Client) *Writer {
	w := &Writer{done: make(chan struct{})}
	ctx, w.stop = context.WithCancel(ctx)
	go func() {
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
	}()
	return w
}

// Stop returns the number of acknowledged writes. It may be called again.
func (w *Writer) Stop() int {
	w.stop()
	<-w.done
	return len(w.acknowledged)
}

// Verify stops the writer, and fails unless the member behind client has every
// acknowledged write.
func (w *Writer) Verify(ctx context.Context, client *clientv3.Client) error {
	if w.Stop() == 0 {
		return errors.New("no write was acknowledged")
	}
	resp, err := claim.Retry(ctx, client, func(ctx context.Context) (*clientv3.GetResponse, error) {
		return client.Get(ctx, writerPrefix, clientv3.WithPrefix(), clientv3.WithKeysOnly())
	})
	if err != nil {
		return err
	}
	stored := map[string]bool{}
	for _, kv := range resp.Kvs {
		stored[string(kv.Key)] = true
	}
	for _, key := range w.acknowledged {
		if !stored[key] {
			return fmt.Errorf("%v lacks the acknowledged write %s", client.Endpoints(), key)
		}
	}
	return nil
}
