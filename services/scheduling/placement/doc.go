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
// # Cost
//
// No call looks at every region. [Cluster.Decide] patrols a fixed number for
// repairs, and samples each store's for balancing.
//
// # Limits
//
// A store that has just failed still counts as healthy until it is reported as
// lagging or falls silent for long enough. A region that has lost its quorum is
// left alone, and so is a peer that lags for good on a store that is up, unless it
// is in the way of a drain. Every learner is taken for part of a move.
package placement
