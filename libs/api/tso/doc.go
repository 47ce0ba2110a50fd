// Package tso is the client of Tenure's timestamp service.
//
// # Guarantees
//
// Timestamps are unique, and increase in real-time order: a call that begins after another has
// returned, in any process, gets a larger one. The client never hands out a timestamp that was
// fetched before the call began, so it keeps none in reserve. It is fast because concurrent callers
// share one request, called a batch. On a long link it keeps up to 16 batches in flight, so that a
// call takes little more than one round trip.
//
// [Client.GetAsync] starts a call without waiting for it. Such a call lasts from GetAsync until
// [Future.Wait] returns its timestamp, and the same order holds. The futures of one client also get
// increasing timestamps in the order in which they were started.
//
// The client finds the primary from any instance, follows it through handovers, crashes and
// freezes, and retries for as long as the caller's context allows. It only ever talks to the
// cluster that answered first, even if another takes its address.
//
// # Limits
//
// A timestamp's time is close to the primary's clock, but may be ahead of it: by up to three
// seconds after a crash, and by any amount after the clock stepped back or [Client.Advance] was
// called. Use timestamps to order events, not to measure time.
//
// All clients together can get [MaxCount] timestamps per millisecond. Beyond that, large requests
// wait their turn.
//
// A future's timestamp may have been issued at any moment since GetAsync. So it can be smaller than
// one that another call returned before Wait was called. To order an event after another, call
// GetAsync after that other event.
//
// If the service's data is rewound, a client that has seen later timestamps fails with
// [ErrWentBack]. A new client cannot detect it.
package tso
