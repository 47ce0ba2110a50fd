// Package scheduling is the Scheduling service: a thin loop around package placement, and the
// example to copy for a stateful control loop.
//
// # Guarantees
//
//  1. A term starts from what is stored and from fresh reports. Nothing in memory outlives it.
//  2. A change to the settings or to a store's record is made in etcd first, with a guarded write,
//     and only then in memory. The write also compares the key's revision, so a delayed earlier
//     write of the same term cannot undo a later one.
//  3. Every message to a store carries the term's token, and is sent after the term's deadline was
//     checked. Every command carries the region's epoch.
//  4. Only one stream at a time can report under a store's id. The store's address is kept in etcd,
//     so a failover does not let another address take the id.
//  5. The primary never blocks on a slow store. Commands that do not fit in its queue are dropped,
//     and sent again later.
//  6. A stored value that is damaged or has a newer format stops the service.
//  7. A heartbeat is checked against the limits before it is decoded.
//  8. Reports do not wait for etcd, except those of a store that is new or has a new address or new
//     labels.
//  9. No request waits for a silent etcd member. A primary that cannot load or save says why, and
//     hands over if there is another instance.
//
// # Limits
//
// A primary can be frozen between checking its deadline and sending a message. So a store must
// refuse tokens older than the newest it has seen, as the client in libs/api does. Stored values
// are read once in a term: a change made to them from outside is not seen until the next term.
package scheduling
