package ownership

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// cacheWait is how long to wait for the cache to show our own write before asking the server: 254
// ms in all. A cache is usually only a few milliseconds behind.
var cacheWait = wait.Backoff{Duration: 2 * time.Millisecond, Factor: 2, Steps: 8}

// Get reads a child, or the owner. For any other object, including a later one with the owner's
// name, it leaves obj unchanged and returns an [*Error] that is NotFound and says who holds the
// name. If the cache does not catch up with one of the guard's own writes, Get asks the server.
func (c *Client) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	return c.do(ctx, "get", obj, key, func(ctx context.Context, k *call) error {
		found, s, err := k.read(ctx, k.target, opts...)
		if err == nil && k.isOwner() && s.uid != c.ref.UID {
			found, s, err = k.readLive(ctx, k.target) // The cache may be older than the caller's copy.
		}
		switch {
		case err != nil:
			return err
		case k.isOwner() && s.uid != c.ref.UID:
			return k.ownerReplaced(s.uid)
		case !k.isOwner() && !k.ours(s):
			return k.foreign(s)
		}
		fill(obj, found)
		return nil
	})
}

// readLive reads from the server. The object is nil if there is an error.
func (c *Client) readLive(ctx context.Context, t target) (client.Object, observation, error) {
	obj := t.blank()
	err := c.guard.live.Get(ctx, t.key, obj)
	if err == nil {
		return obj, c.observe(t.name, obj), nil
	}
	if apierrors.IsNotFound(err) {
		c.observe(t.name, nil)
	}
	return nil, observation{}, err
}

// confirm reads from the server and corrects the journal. It is used when the cache does not show
// the owner's last write to t.
func (c *Client) confirm(ctx context.Context, t target) (client.Object, observation, error) {
	since := time.Now()
	obj, s, err := c.readLive(ctx, t)
	if client.IgnoreNotFound(err) == nil {
		c.guard.writes.confirm(c.ref.UID, t.name, obj, since)
	}
	return obj, s, err
}

// readCache reads from the cache. The object is nil if there is an error. current reports whether
// the result is at least as new as the owner's last write to t.
func (c *Client) readCache(ctx context.Context, t target, opts ...client.GetOption) (obj client.Object, current bool, err error) {
	obj = t.blank()
	if err = c.guard.client.Get(ctx, t.key, obj, opts...); err != nil {
		obj = nil
	}
	return obj, c.guard.writes.current(c.ref.UID, t, obj), err
}

// awaitCache polls done for the length of cacheWait, and reports whether it became true.
func awaitCache(ctx context.Context, done func() bool) bool {
	return wait.ExponentialBackoffWithContext(ctx, cacheWait, func(context.Context) (bool, error) { return done(), nil }) == nil
}

// read returns the object that has a name, as of the owner's last write to it or later.
func (c *Client) read(ctx context.Context, t target, opts ...client.GetOption) (client.Object, observation, error) {
	var (
		obj     client.Object
		current bool
		err     error
	)
	if !c.guard.writes.unanswered(c.ref.UID, t.name) {
		// Poll only while the object is outdated, which can only come from a cache. A NotFound may come
		// from the server, if this kind is not cached, and then each poll would cost a request.
		awaitCache(ctx, func() bool {
			obj, current, err = c.readCache(ctx, t, opts...)
			return current || obj == nil
		})
	}
	switch {
	case client.IgnoreNotFound(err) != nil:
		return nil, observation{}, err
	case current:
		return obj, c.observe(t.name, obj), err
	default:
		return c.confirm(ctx, t)
	}
}
