// Package explore visits every state that a small model can reach. Only tests use it. Their models run the
// shipped pure cores against [Etcd], and supply the loops around those cores, the network and the faults.
//
// # What a search checks
//
// No step may call [Story.Fail]. And from every state, steps that are not faults must be able to lead to a
// goal state that such steps never leave. So any scheduler that picks steps at random settles there in the end.
//
// A search visits all states with no fault, then all with one, and so on up to its bound, each breadth-first.
// So a counter-example has the fewest faults, and then the fewest steps.
//
// # Equal states
//
// Two states count as one if they write the same [Form]. A form leaves out what cannot affect the future:
// it has the order of revisions instead of their values, and the pattern of names instead of their text.
// The steps always run on real values, so a form that says too little can hide a state, but cannot invent one.
//
// # Time
//
// Any actor can be paused, so safety can depend on only one fact about time: when a wait is over, a hold has
// expired if it counts from before that wait began, and is shorter than the wait even on the slowest clock.
// The models assume that fact, with the durations that the cores return, and nothing else about time. That
// covers all clocks whose rates differ by at most 5%, even if they vary. See [Clock] and [Outlasts].
package explore
