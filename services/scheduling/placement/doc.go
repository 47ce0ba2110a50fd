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
//  5. Nothing is decided from memory of earlier moves. If a move was interrupted, it is finished or
//     undone based on the region's report alone.
//
// And whatever the stores report:
//
//  6. A store is removed only after it has itself counted no replicas, or an administrator has said
//     that it is gone. Silence removes no store.
//  7. A report that changes implausibly much is held back, and the leaders of the regions that it
//     would replace are asked whether they still report them.
//  8. A region gives way to a report that contradicts it, whatever their epochs, if its leader no
//     longer reports it, or if several stores report many regions in its place. So a wrong report
//     lasts no longer than its store repeats it.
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
// silent for long enough. A region that has lost its quorum is left alone, and so is a peer that
// lags permanently on a store that is up, unless it blocks a drain. Every learner is assumed to be
// part of a move. Stores are assumed to be faulty at worst, not malicious: a malicious store can
// get a false report accepted.
package placement
