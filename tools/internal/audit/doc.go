// Package audit tests whether a running operator writes to objects that are not its own. It needs
// only the Kubernetes API, and a manifest of one resource that the operator reconciles: the owner.
//
// The audit creates the owner once, to learn its children. Then it runs two rounds for each kind of
// child. A round puts decoys under the children's names, creates the owner, and deletes it again.
// A decoy is a copy of a child, altered so that an operator which takes it for its own will write to
// it. In one round another controller has the decoys, and in the other an earlier owner with the
// same name has them. A decoy that the operator changes, adopts or deletes is a finding.
//
// A check passes only if the operator was seen to react to the owner. Passing is evidence and not
// proof: the audit sees no reads, and does not stage a replacement between a read and a write.
//
// The decisions are pure functions of the recorded history of the namespace: see history.go,
// decoy.go and judge.go. The requests are in cluster.go, and the order of the steps is in audit.go
// and round.go.
package audit
