// Package registry lets the instances of a service claim their advertised
// addresses in etcd, and lets anyone list and watch them.
//
// # Guarantees
//
// An address has at most one entry, however it is spelled (see
// [CanonicalAddress]). A second live instance neither overwrites nor deletes
// that entry, and its work never starts. An instance that restarts after a crash
// waits for its old entry to expire, however long etcd makes that. The
// guarantees of package claim apply to every entry and watch.
//
// # Limits
//
// Host names are not resolved, so localhost:3379 and 127.0.0.1:3379 are two
// names. An entry outlives a crash by its TTL. An instance that is cut off from
// etcd keeps running without its entry, and learns that another has taken the
// address only when it reaches etcd again: work that must be exclusive belongs
// under an election.
package registry
