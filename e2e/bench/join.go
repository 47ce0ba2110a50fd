package bench

import (
	"context"

	"github.com/tenure/tenure/e2e/joins"
)

// healthWaits is etcd's own floor in seconds: it admits the third member and the
// fourth only once those before have been connected for five.
const healthWaits = 10

func joining(ctx context.Context, cfg Config, r *report) error {
	var atOnce, oneByOne, floor sample
	// A round takes half a minute, and varies little.
	if err := interleave(max(cfg.Rounds/4, 3), func() error {
		g, err := joins.Grow(ctx, cfg.Programs, joins.AtOnce(nil))
		atOnce, floor = append(atOnce, g.Elapsed.Seconds()), append(floor, healthWaits+g.Booting.Seconds())
		return err
	}, func() error {
		g, err := joins.Grow(ctx, cfg.Programs, joins.OneByOne)
		oneByOne = append(oneByOne, g.Elapsed.Seconds())
		return err
	}); err != nil {
		return err
	}
	r.compare("growing etcd from 1 to 5 at once, beside one at a time", atOnce, oneByOne, inSeconds, noMore)
	r.row("the same, beside etcd's floor", inSeconds(atOnce.median()), inSeconds(floor.median()), "", "≤ floor + 2 s", atOnce.median() <= floor.median()+2)
	return nil
}
