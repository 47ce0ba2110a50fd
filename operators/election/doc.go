// Package election is the controller of coordinated elections: informers and a work queue
// around package ballot.
//
// # Guarantees
//
//  1. Every write names the version that it was decided on, and every deletion the UID too.
//     So a stale cache or a second controller changes nothing that it has not seen.
//  2. Ages are measured on this process's clock, from when it saw a change. No timestamp in
//     an object is compared with a clock, so a candidate's can be wrong by any amount.
//  3. A candidate that is unfit, or cannot be pinged, is left out and holds up nobody for
//     longer than the window.
//
// # Limits
//
// A new controller knows no ages. It takes every Lease as just renewed, so a crashed holder
// is replaced up to one Lease duration later than it would have been.
//
// A native candidate is client-go's. It gets no token, is never asked to make way, and does
// not wait for an unknown predecessor. Its name must not be that of one of ours.
package election
