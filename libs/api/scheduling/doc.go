// Package scheduling is the client of Tenure's Scheduling service: a [Client] for look-ups and
// administration, and a [Reporter] for each store.
//
// # Guarantees
//
// Both find the primary from any instance, follow it through handovers, crashes and freezes, and
// only ever talk to the cluster that answered first.
//
// Once a store has heard from a primary, it obeys no command from an earlier primary. The reporter
// compares tokens and calls [Store.Obey] in one goroutine, so an accepted command always finishes
// before a command from the next primary begins.
//
// A store counts its replicas for a drain only after the primary has asked, so the count is never
// older than the drain.
//
// # Limits
//
// The newest token is kept in memory. To keep it across a restart, a store saves it together with
// the effect of each command, and passes it back as [ReporterConfig.Token].
//
// Tokens order primaries, not commands. A command can arrive late or twice, and a store that has
// not heard from the successor still obeys the former primary. The region's epoch guards against
// both, and only the store can compare it atomically with the change.
//
// A look-up returns what a region's leader last reported, which may be out of date.
package scheduling
