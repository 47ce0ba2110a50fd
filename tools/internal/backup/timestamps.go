package backup

import (
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/lease"

	"github.com/tenure/tenure/libs/api/hostkeys"
	"github.com/tenure/tenure/libs/api/tso"
)

// A storedBound is the timestamp service's bound, as docs/reference/tso.md defines it.
type storedBound struct {
	Version int           `json:"v"`
	Bound   tso.Timestamp `json:"bound,string"`
}

// raiseTimestampBounds moves the bound of each timestamp service past any timestamp that it can have issued. The one
// under the target's prefix gets a bound even if it has none, or a damaged one: it may have first run after the backup.
func (db database) raiseTimestampBounds(ctx context.Context, to Target, skip skip) error {
	suffix := "/" + hostkeys.Key("tso", "bound")
	bounds := map[string]tso.Timestamp{strings.TrimRight(to.Prefix, "/") + suffix: 0}
	err := db.eachKey(ctx, func(kv *mvccpb.KeyValue) error {
		if !strings.HasSuffix(string(kv.Key), suffix) {
			return nil
		}
		var stored storedBound
		switch err := json.Unmarshal(kv.Value, &stored); {
		case stored.Version > 1:
			return refuse("%q has format %d: restore it with the release that wrote it", kv.Key, stored.Version)
		case err == nil && stored.Version == 1 && stored.Bound <= math.MaxInt64:
			bounds[string(kv.Key)] = stored.Bound
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(bounds)) {
		from, err := skip.past(bounds[key].Time())
		if err != nil {
			return err
		}
		raised := tso.At(from)
		value, _ := json.Marshal(storedBound{1, raised}) //nolint:errchkjson // Integers always encode.
		db.Put([]byte(key), value, lease.NoLease)
		to.Logger.InfoContext(ctx, "timestamps will continue from a later time", "key", key, "time", raised.Time())
	}
	return nil
}
