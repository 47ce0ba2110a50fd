// Package ownership is a controller-runtime client that touches only what one owner
// controls.
//
// Delete a custom resource and create another of the same name, and the old one's
// children are still there for a while, under the names that the new one wants. A
// reconciler that finds children by name will scale, adopt or delete them. Make one
// [Guard] for the controller, and a [Client] in each reconcile:
//
//	c := r.guard.For(&owner)
//
// # Guarantees
//
//  1. Get and List return only objects whose controller reference has the owner's UID.
//     Get also returns the owner, and never a later one of its name.
//  2. Every write to an existing object carries the UID and the resourceVersion at
//     which this package itself saw the owner control it. So the API server refuses
//     it if the object has since been replaced or re-parented. What the caller's copy
//     says of its owner counts for nothing.
//  3. Create and Apply never succeed on, or take over, someone else's object.
//  4. A refused write is an [*Error] that is neither NotFound nor AlreadyExists.
//  5. An owner that is seen to be deleted or replaced creates and adopts nothing.
//  6. A read reflects the guard's own earlier writes, with the exceptions under Limits.
//
// # Limits
//
// A Kubernetes write cannot be conditional on another object. So an owner can be
// deleted after it was last seen, and still create a child or change its own. Such a
// child carries the old UID, and the garbage collector removes it.
//
// A write is refused after any change to the child, even of its status by another
// controller. Return the error, and the next reconcile sees the change.
//
// Writes to the owner itself pass through, with no guard but the caller's own.
//
// Before a write, the client reads the child unless it has already, and before a
// create, the owner. That costs no request if those kinds are cached. A manager's
// client does not cache unstructured objects by default, and needs the right to list
// and watch any other kind. A cache's selectors must not exclude children.
//
// A guard remembers its writes for five minutes, and only in memory. After one that got no
// answer, the next read asks the server; the write can still land later. A deleted child
// that had no finalizer can read as absent while it is still terminating.
package ownership
