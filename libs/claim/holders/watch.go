package holders

import (
	"context"
	"fmt"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// An Event is what happened to a tenure.
type Event string

// The events.
const (
	// Present means that the tenure had begun before the watch.
	Present Event = "present"
	// Began means that a holder took the name.
	Began Event = "began"
	// Released means that a primary gave its term up.
	Released Event = "released"
	// Revoked means that [Revoke] ended a term.
	Revoked Event = "revoked"
	// Replaced means that the next tenure began without a release, as after a crash.
	Replaced Event = "replaced"
	// Removed means that the key was deleted. A claim ends this way whether it is released, expires or is revoked.
	Removed Event = "removed"
)

// Watch calls fn for each name under a prefix that is held, and then for each tenure that begins or
// ends, however short, until ctx ends or etcd returns a permanent error. After it has lost its connection
// it reports only the net change. It reads all keys under the prefix at once. It always returns an error.
func Watch(ctx context.Context, client *clientv3.Client, prefix string, fn func(Event, Holding)) error {
	held, begins := map[string]Holding{}, Present
	err := store.New(client).FollowPrefix(ctx, prefix, 2*time.Second, func(events []store.Event, _ int64) error {
		for _, ev := range events {
			was, now := held[ev.Key], decode(ev.Key, ev.KV)
			if was.Token == now.Token || strings.Contains(ev.Key, entry.QueueSuffix) {
				continue
			}
			if was.Token != 0 {
				delete(held, ev.Key)
				fn(howEnded(was, now), was)
			}
			if now.Token != 0 {
				held[ev.Key] = now
				fn(begins, now)
			}
		}
		begins = Began
		return nil
	})
	return fmt.Errorf("watch %.200q: %w", prefix, err)
}

func howEnded(was, now Holding) Event {
	switch ownPulse := now.pulse.Token == int64(was.Token); {
	case now.revision == 0:
		return Removed
	case ownPulse && now.pulse.State == entry.Released:
		return Released
	case ownPulse:
		return Revoked
	default:
		return Replaced
	}
}
