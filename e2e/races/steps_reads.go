package races

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim/revision"
)

// put writes a key, and returns the revision of that write.
func (r *run) put(etcd *clientv3.Client, key, value string) int64 {
	resp, err := etcd.Put(r.Ctx, key, value)
	r.Must(err)
	return resp.Header.Revision
}

// get reads a key for a reader that has seen a revision before. The guarded run uses a
// revision.Reader. The unguarded run uses etcd's own Get with the options, and ignores seen.
func (r *run) get(ctx context.Context, etcd *clientv3.Client, key string, seen int64, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	if r.guarded {
		reader := revision.NewReader(etcd)
		reader.Observe(seen)
		return reader.Get(ctx, key)
	}
	// The span makes the timeline show this reader too.
	ctx, span := tracer.Start(ctx, "get", trace.WithAttributes(attribute.String("key", key)))
	defer span.End()
	return etcd.Get(ctx, key, opts...)
}
