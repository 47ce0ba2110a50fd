// Package election is the controller of coordinated elections. Package ballot makes the decisions;
// this package feeds it from a controller-runtime cache and carries them out.
//
// # Guarantees
//
//  1. Every write is conditional on the resourceVersion that the decision was based on, and every
//     deletion also on the UID. So a stale cache or a second controller cannot overwrite a change
//     that it has not seen.
//  2. Ages are measured on this process's clock, from when it saw a change. No timestamp in an
//     object is compared with a clock, so a candidate's clock can be wrong by any amount.
//  3. A candidate that is invalid, or cannot be pinged, is left out. It delays the election by at
//     most one window, the time that a candidate has to answer a ping.
//
// # Limits
//
// A controller that has just started does not know how old anything is. It treats every Lease as
// just renewed, so a crashed holder is replaced up to one Lease duration later than usual.
//
// If the API server forbids a write of a Lease, the controller reports that once, and tries again at
// most once in each window.
//
// A native candidate is a coordination.k8s.io LeaseCandidate, as client-go creates. It gets no
// token, and is never asked to hand over. It starts work without waiting, even if it is not known
// whether the previous holder has stopped. It must not have the same name as a tenure.example.com
// candidate.
package election
