// Package placement decides where replicas go. It has no clock, goroutine or
// storage: its caller passes in reports and the time, and takes out [Event]s. It is
// here to be read and copied, and its API is not promised.
//
// # Guarantees
//
// Each rule is checked again before every command, on the latest reports:
//
//  1. Only a region with a healthy quorum is changed, and no step takes it away.
//     A healthy peer is on a store that is up, and is not lagging.
//  2. A voter is removed only when enough others remain, so a move adds first.
//  3. A region has one move at a time, and a store a limited number.
//  4. A balancing move never leaves its target fuller than its source, counting
//     the moves in flight. So balancing ends.
//  5. Nothing is decided from memory of earlier moves. A region that one left half
//     changed is finished or undone from its report alone.
//
// And whatever the stores report:
//
//  6. A store is removed only after it has itself counted no replicas, or an
//     administrator has said that it is gone. Silence removes no store.
//  7. A report that changes implausibly much is held back, and the leaders of the
//     regions that it would replace are asked whether they still report them.
//  8. A region gives way to a report that contradicts it, whatever their epochs, if
//     its leader no longer reports it, or if several stores report many regions in
//     its place. So a wrong report lasts no longer than its store repeats it.
//
// # Cost
//
// No call looks at every region, except to settle a dispute over all of them.
// [Cluster.Decide] patrols a fixed number for repairs, and samples each store's for
// balancing.
//
// # Limits
//
// A store that has just failed still counts as healthy until it is reported as
// lagging or falls silent for long enough. A region that has lost its quorum is
// left alone, and so is a peer that lags for good on a store that is up, unless it
// is in the way of a drain. Every learner is taken for part of a move. Stores are
// taken to be mistaken at worst: one that sets out to deceive can get a report in.
package placement
