// Package ownership is a controller-runtime client that touches only what one owner
// controls.
//
// If you delete a custom resource and create another with the same name, the old one's children
// remain for a while, under the names that the new one wants. A reconciler that finds children by
// name will scale, adopt or delete them. To prevent that, make one [Guard] for the controller, and
// a [Client] in each reconcile:
//
//	c := r.guard.For(&owner)
//
// # Guarantees
//
//  1. Get and List return only the owner's children: objects whose controller reference has its UID,
//     and with [Config.OwnerLabel], objects outside its namespace that have no controller and are
//     marked with its UID. Get also returns the owner itself, but never a later object with its name.
//  2. Every write to an existing object carries the UID and the resourceVersion at which this
//     package itself saw that the owner controls it. So the API server refuses the write if the
//     object has since been replaced or given another owner. The ownerReferences in the caller's
//     copy are never trusted.
//  3. Create and Apply never succeed on, or take over, someone else's object.
//  4. A refused write is an [*Error] that is neither NotFound nor AlreadyExists.
//  5. Once the client sees that the owner was deleted or replaced, it creates and adopts nothing.
//     A client from [Guard.ForFinalizing] creates children until the owner is gone.
//  6. A read reflects the guard's own earlier writes, with the exceptions under Limits.
//  7. A write to the owner never lands on a later object with the owner's name.
//
// # Limits
//
// A Kubernetes write cannot be conditional on another object. So an owner can be
// deleted after it was last seen, and still create a child or change its own. Such a
// child carries the old UID, and the garbage collector removes it. Nothing removes a labeled child
// but [Client.DeleteLabeledChildren], so its owner needs a finalizer before the child is created.
//
// If the object has changed since the client saw it, a write costs a read and is sent again, up to
// ten times. It is not sent again if the resourceVersion that failed was the caller's own.
//
// The creation of an owner's subresource, such as a service account's token, takes no preconditions.
// The client checks the owner's UID just before it.
//
// Before a write, the client reads the child, unless it has read it already. Before a create, it
// reads the owner. These reads cost no request if those kinds are cached. A manager's client does
// not cache unstructured objects by default, and needs permission to list and watch every other
// kind that it reads. A cache's selectors must not exclude children, and its transforms must
// keep their ownerReferences, and the label and annotation of labeled ones.
//
// A guard remembers its writes for five minutes, and only in memory. After a write that got no
// reply, the next read goes to the API server, but the write can still be applied later. The
// exception is a create with GenerateName: without the reply its name is unknown, so List misses
// that child until the cache has it. A child that had no finalizer and was deleted can read as
// absent while it is still terminating.
package ownership
