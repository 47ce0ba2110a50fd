package bench

import (
	"github.com/tenure/tenure/e2e/soak"
)

// etcdWaitSeconds is how long etcd itself makes joiners wait. It admits the third member, and
// later the fourth, only after the existing members have been connected for five seconds.
const etcdWaitSeconds = 10

// joining compares four guarded joins at once with four unguarded joins in a row.
func joining(r run) {
	type contender struct {
		method           soak.JoinMethod
		elapsed, minimum sample
	}
	atOnce, oneByOne := &contender{method: soak.AtOnce(nil)}, &contender{method: soak.OneByOne}
	// There are fewer rounds, because each takes half a minute and they vary little.
	interleave(max(r.Rounds/4, 3), func(c *contender) {
		growth, err := soak.Grow(r.Ctx, r.Programs, c.method)
		r.Must(err)
		c.elapsed.add(growth.Elapsed.Seconds())
		c.minimum.add(etcdWaitSeconds + growth.Booting.Seconds())
	}, atOnce, oneByOne)

	const measure = "growing etcd from 1 to 5 members at once, against "
	elapsed, minimum := atOnce.elapsed.median(), atOnce.minimum.median()
	r.compare(measure+"one at a time", atOnce.elapsed, oneByOne.elapsed, inSeconds, atMost(1))
	r.check(measure+"etcd's minimum", inSeconds(elapsed), inSeconds(minimum), "≤ minimum + 2 s", elapsed <= minimum+2)
}
