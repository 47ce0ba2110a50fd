// Package placement decides where replicas go. It has no clock, goroutine or storage: its caller
// passes in reports and the time, and reads back [Event]s. It is meant to be read and copied, and
// its API may change between releases.
//
// # Guarantees
//
// Each rule is checked again before every command, on the latest reports:
//
//  1. Only a region with a healthy quorum is changed, and no step breaks that quorum. A healthy
//     peer is on a store that is up, and is not lagging.
//  2. A voter is removed only when enough others remain, so a move adds first.
//  3. A region has one move at a time, and a store takes part in a limited number.
//  4. A balancing move never leaves its target fuller than its source, counting the moves in
//     flight. So balancing always terminates.
//  5. No decision needs a record of earlier moves. An interrupted move is finished or undone based
//     on the region's report alone.
//
// These rules hold even if stores send wrong reports:
//
//  6. A store is removed only after it has reported that it holds no replicas, or an administrator
//     has declared it gone. A store is never removed just for being silent.
//  7. A report that would change too much at once is held back. The leaders of the regions that it
//     would replace are then asked to report again, to see if those regions still exist.
//  8. A report replaces a known region that it contradicts, whichever has the newer epoch, in two
//     cases: the region's leader no longer reports the region, or several stores report many other
//     regions in its key range. So a wrong report stays in the region map only while its store
//     keeps sending it.
//
// # Cost
//
// No call looks at every region, except to resolve a dispute that covers all of them.
// [Cluster.Decide] scans a fixed number of regions for repairs, and samples each store's regions
// for balancing.
//
// # Limits
//
// A store that has just failed still counts as healthy until it is reported as lagging or falls
// silent for long enough. A region that has lost its quorum is not repaired. A peer that lags
// permanently on a store that is up is replaced only if it blocks a drain. Every learner is assumed
// to come from a move, so it is either promoted or removed. Stores are assumed to be faulty at
// worst, not malicious: a malicious store can get a false report accepted.
package placement
